"""Reads the sound of a camera or another network stream, through FFmpeg."""

import errno
import ssl
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from itertools import chain
from urllib.parse import SplitResult

import av
import certifi
from av.container import InputContainer

from earmark.audio.ffmpeg import interleave
from earmark.transport import urls
from earmark.transport.live_sources import (
    STALL_SECONDS,
    BadSourceError,
    LoginRefusedError,
    Piece,
    Pieces,
    checked_rate,
    stalled,
)
from earmark.transport.outage import Unreachable
from earmark.transport.playlist_fetching import PlaylistFetcher
from earmark.transport.uplink import web_client

RTSP = ("rtsp", "rtsps")
CHOOSING_SECONDS = 1  # A sound track that has given nothing while another gave this much is passed over.


class NoConnectionError(Unreachable):
    """The server itself cannot be reached, so asking it in another way would not help."""


def stream_pieces(url: str) -> Pieces:
    """Yield a stream's sound.

    A stream ends normally only if it states its length, so a file on a web server is heard once. Any other
    end raises Unreachable.
    """
    parts, heard = urls.split(url, urls.STREAMS), False
    try:
        with closing(_pieces(parts, video=False)) as pieces:
            for piece in pieces:
                heard = True
                yield piece
        return
    except Unreachable as error:
        if heard or parts.scheme not in RTSP or isinstance(error, NoConnectionError | LoginRefusedError):
            raise
    # Video takes most of a camera's bandwidth, but some cameras refuse or stay silent unless it is asked for.
    yield from _pieces(parts, video=True)


def _pieces(parts: SplitResult, *, video: bool) -> Pieces:
    seconds = 0.0
    try:
        with _opened(parts, video) as container:
            frames = _frames(container)
            if (first := next(frames, None)) is not None:
                rate = checked_rate(first.rate)
                for pcm in interleave(chain([first], frames), first.layout, rate):
                    seconds += len(pcm) / rate
                    yield Piece(pcm, rate)
            if not 0 < 0.95 * (container.duration or 0) / av.time_base <= seconds:
                raise Unreachable("the stream ended")
    except av.FFmpegError as error:
        raise _explained(error, parts) from None


@contextmanager
def _opened(parts: SplitResult, video: bool) -> Iterator[InputContainer]:
    # FFmpeg's own store is at Red Hat's path, and on some systems Python knows of no file either.
    trusted = ssl.get_default_verify_paths().cafile or certifi.where()
    options = {
        # This list stops a playlist or a redirection from naming local files.
        "protocol_whitelist": ",".join([*urls.STREAMS, "tls", "crypto", "srtp"]),
        "codec_whitelist": _sound_decoders(),  # FFmpeg would decode some video, only to describe it.
        "rtsp_flags": "prefer_tcp",
        "allowed_media_types": "audio+video" if video else "audio",
        "tls_verify": "1",
        "ca_file": trusted,
        # A camera describes its tracks, so there is no need to wait 5 s for one that stays silent.
        **({"analyzeduration": str(av.time_base)} if parts.scheme in RTSP else {}),
    }
    if parts.scheme != "https" or not parts.path.lower().endswith(".m3u8"):
        with av.open(parts.geturl(), "r", container_options=options, timeout=STALL_SECONDS) as container:
            yield container
        return
    options |= {"http_persistent": "0", "http_multiple": "0"}  # These need FFmpeg's own connections.
    with web_client(STALL_SECONDS, trusted) as client:
        fetcher = PlaylistFetcher(client)
        try:
            with av.open(
                parts.geturl(), "r", container_options=options, timeout=STALL_SECONDS, io_open=fetcher
            ) as container:
                yield container
        except (av.FFmpegError, Unreachable) as error:
            raise fetcher.fault or error from None


def _frames(container: InputContainer) -> Iterator[av.AudioFrame]:
    """Yield the frames of the first track that gives sound. A camera may list its talkback track first."""
    tracks = {track.index: track for track in container.streams.audio if track.codec_context is not None}
    if not tracks:
        raise BadSourceError("the stream has no sound in a known codec; is the camera's microphone on?")
    early, heard = defaultdict[int, list[av.AudioFrame]](list), time.monotonic()
    # All tracks are read, in order to notice when video goes on but the sound has stopped.
    for packet in container.demux():
        with suppress(av.InvalidDataError):  # A lost datagram spoils only one frame.
            for frame in tracks[index].decode(packet) if (index := packet.stream_index) in tracks else ():
                early[index].append(frame)
                heard = time.monotonic()
        if early and (min(tracks) in early or max(map(_seconds, early.values())) >= CHOOSING_SECONDS):
            tracks = {min(early): tracks[min(early)]}
            yield from early[min(early)]
            early.clear()
        if time.monotonic() - heard > STALL_SECONDS:
            raise stalled()


def _seconds(frames: list[av.AudioFrame]) -> float:
    return sum(frame.samples / frame.rate for frame in frames)


@cache
def _sound_decoders() -> str:
    names = []
    for name in av.codecs_available:
        with suppress(ValueError):  # Some names have only an encoder.
            names += [name] * (av.Codec(name).type == "audio")
    return ",".join(names)


def _explained(error: av.FFmpegError, parts: SplitResult) -> Unreachable:
    """Say what went wrong. The error's own full message is never used, because it holds the URL."""
    cause, scheme = str(error.strerror).lower(), parts.scheme
    match error:
        case av.ExitError():
            return stalled()
        case av.HTTPUnauthorizedError():
            return LoginRefusedError()
        case av.HTTPNotFoundError():
            return BadSourceError("there is no stream at that path (404)")
        case av.HTTPForbiddenError() | av.ProtocolNotFoundError():
            return BadSourceError(cause)
        # From a camera, invalid data may only mean that it is slow to answer.
        case av.InvalidDataError() if scheme in urls.WEB:
            return BadSourceError("this address gives no sound in a known format")
        case OSError(errno=errno.EIO):  # FFmpeg reports an unknown host and a failed TLS handshake alike.
            certificate = ", and that its certificate is trusted" * scheme.endswith("s")
            return NoConnectionError(f"the connection failed; check the host's name{certificate}")
        case OSError(errno=errno.ECONNREFUSED | errno.EHOSTUNREACH | errno.ENETUNREACH):
            return NoConnectionError(cause)
    return Unreachable(cause)
