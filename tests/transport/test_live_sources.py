import ssl
import subprocess
import threading
from contextlib import closing, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import certifi
import numpy as np
import pytest
import soundfile
from fixtures.programs import program

from earmark import audio
from earmark.common.errors import EarmarkError
from earmark.transport import live_sources, network_stream
from earmark.transport.outage import Outage, Unreachable
from earmark.transport.source_address import opener
from earmark.transport.uplink import open_uplink

RATE = 16000
NOISE = np.random.default_rng(0).integers(-9000, 9000, 3 * RATE, np.int16)


def stretches(url, count=None):
    heard, stopping = [], threading.Event()

    def hear(blocks):
        if blocks := list(blocks):
            heard.append(np.concatenate(blocks))
        if len(heard) == count:
            stopping.set()

    live_sources.keep_hearing(opener(url), RATE, hear, Outage("camera"), stopping)
    return heard


def test_a_stream_is_heard_again_after_a_stall_and_a_drop(camera, monkeypatch, caplog):
    monkeypatch.setattr(network_stream, "STALL_SECONDS", 2.0)
    camera.takes += [(NOISE, "stall"), (-NOISE, "drop"), (NOISE, "drop")]
    for heard, sent in zip(stretches(camera.url, 3), [NOISE, -NOISE, NOISE], strict=True):
        np.testing.assert_array_equal(heard, sent / 2**15)
    assert "camera: no sound for" in caplog.text and "the stream ended" in caplog.text
    assert "s3cret" not in caplog.text
    assert camera.played == [["sound"]] * 3


@pytest.mark.parametrize("answer", ["455 Method Not Valid in This State", "500 Internal Error", "200 OK"])
def test_a_camera_that_gives_no_sound_without_its_video(camera, monkeypatch, answer):
    monkeypatch.setattr(network_stream, "STALL_SECONDS", 2.0)
    camera.without_video = answer
    camera.takes += [(NOISE, "drop")] * 3
    np.testing.assert_array_equal(stretches(camera.url, 1), [NOISE / 2**15])
    assert camera.played == [["video", "sound"]]


@pytest.mark.parametrize("tracks", [["talkback", "sound"], ["video", "sound", "talkback"]])
def test_a_talkback_track_is_passed_over(camera, tracks):
    camera.tracks = tracks
    camera.takes.append((NOISE, "drop"))
    np.testing.assert_array_equal(stretches(camera.url, 1), [NOISE / 2**15])


def test_a_wrong_password_is_an_error_that_does_not_hold_it(camera):
    with pytest.raises(EarmarkError, match="401") as caught:
        stretches(camera.url.replace("s3cret", "wr0ng"))
    assert "wr0ng" not in str(caught.value)


class Site(SimpleHTTPRequestHandler):
    def do_GET(self):
        if not self.path.startswith("/to/"):
            return super().do_GET()
        self.send_response(302)
        self.send_header("Location", self.path.removeprefix("/to/"))
        return self.end_headers()


@contextmanager
def serving(folder, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Site, directory=folder)) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True) if tls else server.socket
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def site(tmp_path, self_signed):
    """The URL of `tmp_path`."""
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(*self_signed)
    with serving(tmp_path, tls) as url:
        yield url


@pytest.fixture
def plain_site(tmp_path):
    with serving(tmp_path) as url:
        yield url


def test_a_file_on_a_trusted_server_is_heard_once_and_as_if_it_were_here(
    tmp_path, site, self_signed, monkeypatch
):
    soundfile.write(path := tmp_path / "a.wav", np.stack([NOISE, -NOISE], 1), 48000)
    with pytest.raises(Unreachable):
        next(network_stream.stream_pieces(f"{site}/a.wav"))
    with closing(open_uplink(site)) as uplink, pytest.raises(EarmarkError, match="not trusted"):
        uplink.exchange(b"")
    monkeypatch.setenv("SSL_CERT_FILE", str(self_signed[0]))
    (heard,) = stretches(f"{site}/a.wav", 2)
    np.testing.assert_allclose(heard, audio.read(path, RATE), atol=1e-6)


def test_certifi_is_trusted_where_python_knows_of_no_certificates(tmp_path, site, self_signed, monkeypatch):
    soundfile.write(tmp_path / "a.mp3", NOISE, RATE)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    monkeypatch.setattr(certifi, "where", lambda: str(self_signed[0]))
    assert stretches(f"{site}/a.mp3", 1)


@pytest.mark.parametrize("options", ["", "-hls_segment_type fmp4", "-hls_key_info_file key.info"])
def test_a_playlist_over_https_is_trusted_as_a_file_is(tmp_path, site, self_signed, monkeypatch, options):
    (tmp_path / "key").write_bytes(bytes(range(16)))
    (tmp_path / "key.info").write_text("key\nkey\n")
    made = f"-v error -f lavfi -i sine=500:d=3 -hls_time 1 {options} list.m3u8"
    subprocess.run([program("ffmpeg"), *made.split()], check=True, cwd=tmp_path)
    with pytest.raises(Unreachable, match="certificate is trusted"):
        next(network_stream.stream_pieces(f"{site}/list.m3u8"))
    monkeypatch.setenv("SSL_CERT_FILE", str(self_signed[0]))
    (heard,) = stretches(f"{site}/to//list.m3u8", 1)
    assert len(heard) > 2.9 * RATE and abs(np.fft.rfft(heard[RATE : 2 * RATE])).argmax() == 500
    (tmp_path / "local.m3u8").write_text(PLAYLIST.format(f"file://{tmp_path}/list0.ts"))
    for name in ("local.m3u8", "absent.m3u8"):
        with pytest.raises(Unreachable):
            next(network_stream.stream_pieces(f"{site}/{name}"))


PLAYLIST = "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{}\n#EXT-X-ENDLIST"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.m3u8", PLAYLIST.format("file://PATH")),
        ("list.m3u8", PLAYLIST.format("crypto+file://PATH")),
        ("list.ffconcat", "ffconcat version 1.0\nfile 'file://PATH'\n"),
        ("to/file://PATH", ""),
    ],
)
def test_a_server_cannot_have_a_file_here_opened(tmp_path, plain_site, name, text):
    soundfile.write(private := tmp_path / "private.mp3", NOISE, RATE)
    if text:
        (tmp_path / name).write_text(text.replace("PATH", str(private)))
    with pytest.raises(Unreachable):
        next(network_stream.stream_pieces(f"{plain_site}/{name.replace('PATH', str(private))}"))


def test_a_playlist_is_heard_by_its_first_sound_track(tmp_path, plain_site):
    tracks = [word for hz in (500, 2000) for word in ("-f", "lavfi", "-i", f"sine={hz}:d=3")]
    made = [program("ffmpeg"), "-v", "error", *tracks, "-map", "0", "-map", "1", tmp_path / "list.m3u8"]
    subprocess.run(made, check=True)
    (heard,) = stretches(f"{plain_site}/list.m3u8", 1)
    assert abs(np.fft.rfft(heard[RATE : 2 * RATE])).argmax() == 500
