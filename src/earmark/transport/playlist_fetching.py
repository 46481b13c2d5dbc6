"""Fetches an HLS playlist and its segments over HTTPS, on FFmpeg's behalf.

FFmpeg does not pass its `ca_file` on to segments. It checks them only against /etc/pki/tls/cert.pem, which
most systems lack.
"""

import io
import re
from collections.abc import Mapping
from urllib.parse import urljoin

import httpx
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from earmark.transport.live_sources import BadSourceError, LoginRefusedError
from earmark.transport.outage import Unreachable
from earmark.transport.uplink import may_pass

MAX_BYTES = 64 * 2**20  # of a playlist or a segment
_ADDRESS = re.compile(r'^[^#\s].*|(?<=URI=")[^"]+', re.MULTILINE)


class PlaylistFetcher:
    """PyAV's `io_open`. What cannot be fetched is empty, so FFmpeg skips it, and `fault` has the cause."""

    def __init__(self, client: httpx.Client) -> None:
        self._client = client
        self.fault: Unreachable | None = None

    def __call__(self, url: str, flags: int, options: Mapping[str, str]) -> io.BytesIO:
        self.fault = None
        try:
            content = self._fetch(url.removeprefix("crypto+"), options)
            return io.BytesIO(_decrypted(content, options) if url.startswith("crypto+") else content)
        except Unreachable as error:
            self.fault = error
        except (httpx.HTTPError, httpx.InvalidURL, ValueError):  # Their messages may hold the URL.
            self.fault = Unreachable(
                "the connection failed; check the host's name, and that its certificate is trusted"
            )
        return io.BytesIO()

    def _fetch(self, url: str, options: Mapping[str, str]) -> bytes:
        headers = {"accept-encoding": "identity"}
        if end := int(options.get("end_offset", 0)):
            headers["range"] = f"bytes={options.get('offset', 0)}-{end - 1}"
        with self._client.stream("GET", url, headers=headers, follow_redirects=True) as response:
            _check(response.status_code)
            content = next(response.iter_raw(MAX_BYTES + 1), b"")
        if len(content) > MAX_BYTES:
            raise BadSourceError(f"a segment is larger than {MAX_BYTES // 2**20} MiB")
        if response.history and content.startswith(b"#EXTM3U"):  # FFmpeg does not see the redirection.
            return _ADDRESS.sub(lambda name: urljoin(str(response.url), name[0]), content.decode()).encode()
        return content


def _check(status: int) -> None:
    if status == httpx.codes.UNAUTHORIZED:
        raise LoginRefusedError
    if not httpx.codes.is_success(status):
        kind = Unreachable if may_pass(status) else BadSourceError
        raise kind(f"the server answers with status {status}")


def _decrypted(segment: bytes, options: Mapping[str, str]) -> bytes:
    """Undo HLS's AES-128, whose last byte gives the length of the padding."""
    key, start = (bytes.fromhex(options[name]) for name in ("key", "iv"))
    plain = Cipher(algorithms.AES(key), modes.CBC(start)).decryptor().update(segment)
    return plain and plain[: -plain[-1]]
