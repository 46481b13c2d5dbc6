"""Microphones and network streams as mono blocks, through the same mixing and resampling as files."""

import ssl
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, count
from queue import Empty, Full, Queue

import av
import numpy as np

from earmark.audio.convert import Samples, _mix, _resample
from earmark.audio.ffmpeg import _interleave
from earmark.errors import EarmarkError, printable
from earmark.link import urls
from earmark.link.outage import Outage, Unreachable

STALL_SECONDS = 15.0  # longer than a playlist's segment
SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "tcp", "udp", "rtp")
LASTING = (
    av.HTTPUnauthorizedError,
    av.HTTPForbiddenError,
    av.HTTPNotFoundError,
    av.ProtocolNotFoundError,
)


class Mistaken(Unreachable):
    """A mistake in the source's name or login, unless the source has worked before."""


def keep_hearing(
    name: str,
    connect: Callable[[], Iterator[Samples]],
    hear: Callable[[Iterable[Samples]], None],
    stopping: threading.Event,
) -> None:
    """Call `hear` with each unbroken stretch of sound, until the source comes to a proper end."""
    outage, worked, fault = Outage(name), False, None

    def stretch() -> Iterator[Samples]:
        nonlocal worked, fault
        fault = None
        try:
            for block in connect():
                worked = True
                outage.over()
                yield block
                if stopping.is_set():
                    return
        except Unreachable as error:  # caught here, so that `hear` finishes its last window
            fault = error

    while True:
        hear(stretch())
        if not fault:
            return
        if isinstance(fault, Mistaken) and not worked:
            raise EarmarkError(printable(f"{name}: {fault}"))
        if stopping.wait(outage.failed(fault)):
            return


def stream_blocks(url: str, rate: int) -> Iterator[Samples]:
    """A stream has a proper end only if it states its length: a file on a web server is heard once."""
    parts, trusted = urls.split(url, SCHEMES), ssl.get_default_verify_paths().cafile
    options = {
        "protocol_whitelist": ",".join([*SCHEMES, "tls", "crypto", "srtp"]),  # a playlist may not name files
        "rtsp_flags": "prefer_tcp",
        "allowed_media_types": "audio",
        "tls_verify": "1",
        **({"ca_file": trusted} if trusted else {}),
    }
    heard = 0
    try:
        with av.open(
            parts.geturl(), container_options=options, timeout=STALL_SECONDS, metadata_errors="ignore"
        ) as container:
            if not container.streams.audio or container.streams.audio[0].codec_context is None:
                raise Mistaken("the stream has no sound in a known codec")
            frames = _frames(container)
            if (first := next(frames, None)) is not None:
                pcm = _interleave(chain([first], frames), first.layout, first.rate)
                for block in _mono(pcm, first.rate, first.layout.nb_channels, rate):
                    heard += len(block)
                    yield block
            if not 0 < 0.95 * (container.duration or 0) / av.time_base <= heard / rate:
                raise Unreachable("the stream ended")
    except av.ExitError:
        raise _stalled() from None
    except av.FFmpegError as error:  # its own message holds the URL
        # From a camera, invalid data may only mean that it is slow to answer.
        not_sound = isinstance(error, av.InvalidDataError) and parts.scheme in urls.WEB
        raise (Mistaken if not_sound or isinstance(error, LASTING) else Unreachable)(
            str(error.strerror).lower()
        ) from None


def _frames(container: av.container.InputContainer) -> Iterator[av.AudioFrame]:
    sound, heard = container.streams.audio[0], time.monotonic()
    for packet in container.demux():  # of every track, as pictures may go on without sound
        with suppress(av.InvalidDataError):  # a lost datagram spoils one frame
            for frame in sound.decode(packet) if packet.stream == sound else ():
                yield frame
                heard = time.monotonic()
        if time.monotonic() - heard > STALL_SECONDS:
            raise _stalled()


def microphone_blocks(device: str, rate: int) -> Iterator[Samples]:
    """`device` is part of a name, or empty for the system's choice."""
    try:
        import sounddevice
    except OSError as error:
        raise Mistaken("needs PortAudio; on Debian, apt install libportaudio2") from error
    pieces, about = Queue[Samples](100), None

    def take(pcm: Samples, *_: object) -> None:
        with suppress(Full):
            pieces.put(pcm.copy(), timeout=1)

    try:
        about = sounddevice.query_devices(device or None, "input")
        channels, own_rate = min(2, about["max_input_channels"]), int(about["default_samplerate"])
        with sounddevice.InputStream(own_rate, own_rate // 10, about["index"], channels, callback=take):
            yield from _mono((pieces.get(timeout=STALL_SECONDS) for _ in count()), own_rate, channels, rate)
    except Empty:
        raise _stalled() from None
    except (sounddevice.PortAudioError, ValueError) as error:
        cause = (
            str(error.args[0]).partition("\n")[0].lower()
            if about
            else "need exactly one input of that name"
            if device
            else "none found"
        )
        names = [each["name"] for each in sounddevice.query_devices() if each["max_input_channels"]]
        # PortAudio lists devices only when it starts, and one that is plugged in again may have moved.
        sounddevice._terminate()
        sounddevice._initialize()
        raise Mistaken(f"{cause} (inputs: {', '.join(names) or 'none'})") from error


def _mono(pcm: Iterable[Samples], source_rate: int, channels: int, rate: int) -> Iterator[Samples]:
    pieces = _mix((np.nan_to_num(piece).clip(-16, 16) for piece in pcm if len(piece)), channels)
    return pieces if source_rate == rate else _resample(pieces, source_rate, rate)


def _stalled() -> Unreachable:
    return Unreachable(f"no sound for {STALL_SECONDS:g} s")
