"""Compressed audio, the sound of videos and unfinished WAV files, through FFmpeg."""

from collections.abc import Iterator
from itertools import chain, groupby
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from earmark.audio.convert import AudioError, Samples, mono_blocks

# Only formats that hold their own sound: a playlist would open other files, or the network.
_FORMATS = "aac,ac3,aiff,amr,asf,au,avi,caf,flac,flv,matroska,mov,mp3,mpeg,mpegts,ogg,w64,wav,wv"
_OPTIONS = {"format_whitelist": _FORMATS, "protocol_whitelist": "file"}
_SLACK_SECONDS = 0.2  # a stated length may include the encoder's delay and padding


def decode_blocks(path: Path, rate: int) -> Iterator[Samples]:
    """Yield the first sound track as mono blocks at `rate`."""
    try:
        # The prefix keeps a name with a colon in it from being taken for a URL.
        container = av.open(f"file:{path}", container_options=_OPTIONS, metadata_errors="ignore")
    except av.FFmpegError as error:
        raise AudioError("not audio in a known format, or corrupt") from error
    with container:
        if not container.streams.audio:
            raise AudioError("video has no sound" if container.streams.video else "no samples")
        try:
            frames = _decode(container)
            # Only a decoded frame can be trusted for the rate and the channels.
            if (first := next(frames, None)) is None:
                raise AudioError("no samples")
            pcm = _interleave(chain([first], frames), first.layout, first.rate)
            yield from mono_blocks(pcm, first.rate, first.layout.nb_channels, rate)
        except av.FFmpegError as error:
            raise AudioError("truncated or corrupt") from error


def _decode(container: InputContainer) -> Iterator[av.AudioFrame]:
    stream = container.streams.audio[0]
    if stream.codec_context is None:
        raise AudioError("sound in an unknown codec")
    stream.codec_context.options = {"err_detect": "crccheck+explode"} if stream.name == "flac" else {}
    seconds, failed = 0.0, False
    for packet in container.demux(stream):
        if failed and packet.size:
            raise AudioError(f"corrupt at {seconds:.1f} s")
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            failed = True  # forgiven in the last packet, where taggers leave bytes that are not sound
            continue
        for frame in frames:
            seconds += frame.samples / frame.rate
            yield frame
    if seconds < (stated := _stated_seconds(container)) - _SLACK_SECONDS:
        raise AudioError(f"truncated or corrupt: only {seconds:.1f} s of {stated:.1f} s can be decoded")


def _stated_seconds(container: InputContainer) -> float:
    """Return the length that the file promises, or 0 where FFmpeg could only guess it."""
    stream = container.streams.audio[0]
    kind = container.format.name.split(",")[0]
    # An MP3 has a start time only if it has the header that also gives its length.
    exact = kind in ("flac", "mov", "ogg") or (kind == "mp3" and stream.start_time)
    return float(stream.duration * stream.time_base) if exact and stream.duration and stream.time_base else 0


def _interleave(frames: Iterator[av.AudioFrame], layout: av.AudioLayout, rate: int) -> Iterator[Samples]:
    """Yield (frames, channels) floats in one layout and rate, which a broadcast may change midway."""
    for _, run in groupby(frames, lambda frame: (frame.format.name, frame.layout.name, frame.rate)):
        resampler = av.AudioResampler("flt", layout, rate)
        for frame in chain.from_iterable(map(resampler.resample, chain(run, [None]))):
            yield np.asarray(frame.to_ndarray(), np.float32).reshape(frame.samples, -1)
