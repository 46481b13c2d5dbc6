"""An RTSP camera on loopback that sends 16-bit sound at full speed, and then stalls or hangs up."""

import base64
import re
import struct
import threading
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest

SDP = "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=-\r\nt=0 0\r\nm=audio 0 RTP/AVP 96\r\na=rtpmap:96 L16/16000/1\r\n"
LOGIN = "admin:s3cret"
FRAME = 640


class Session(StreamRequestHandler):
    def handle(self):
        with suppress(ConnectionError):
            while request := self._request():
                if base64.b64encode(LOGIN.encode()).decode() not in request:
                    self._answer(request, 'WWW-Authenticate: Basic realm="camera"', status="401 Unauthorized")
                elif request.startswith("DESCRIBE") and not self.server.takes:
                    self._answer(request, status="503 Service Unavailable")
                elif request.startswith("DESCRIBE"):
                    self._answer(request, "Content-Type: application/sdp", body=SDP)
                else:
                    self._answer(request, "Session: 1", "Transport: RTP/AVP/TCP;unicast;interleaved=0-1")
                    if request.startswith("PLAY"):
                        self._play(*self.server.takes.pop(0))
                        return

    def _request(self):
        return b"".join(iter(lambda: self.rfile.readline().removeprefix(b"\r\n"), b"")).decode()

    def _answer(self, request, *headers, status="200 OK", body=""):
        number = re.search(r"CSeq: \d+", request)[0]
        lines = [f"RTSP/1.0 {status}", number, *headers, f"Content-Length: {len(body)}", "", body]
        self.wfile.write("\r\n".join(lines).encode())

    def _play(self, pcm, ending):
        for number, at in enumerate(range(0, len(pcm), FRAME)):
            rtp = (
                struct.pack(">BBHII", 0x80, 96, number, at, 1) + pcm[at : at + FRAME].astype(">i2").tobytes()
            )
            self.wfile.write(b"$\0" + len(rtp).to_bytes(2) + rtp)
        if ending == "stall":
            self.rfile.read()


@pytest.fixture
def camera():
    """Each connection plays the next of its `takes`: (samples, "stall" or "drop")."""
    with ThreadingTCPServer(("127.0.0.1", 0), Session) as server:
        server.daemon_threads, server.takes = True, []
        server.url = f"rtsp://{LOGIN}@127.0.0.1:{server.server_address[1]}/live"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()
