"""Decodes a track's packets, and puts silence where some are lost so that later sound keeps its time."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from earmark.audio.damage_report import SLACK_SECONDS, Damage

_SHORTEST_HOLE = 0.02  # seconds; timestamps are rounded, and clocks drift
_LONGEST_PAGE = 10  # seconds; Ogg's timestamps show a hole only at the end of the page that follows it
_LONGEST_DROPOUT = 60  # seconds; a longer jump in a stream's timestamps joins two recordings
_LONGEST_PACKET = 0.06  # seconds
_FEWEST_BYTES_A_SECOND = 50  # so that a corrupt timestamp cannot ask for years of silence
_MOST_FRAMING = 200  # bytes between two packets, for a container's header or a small tag
_LARGEST_FRAME = 4096  # bytes of MP3 or AAC; a larger packet has swallowed a damaged stretch


def decode_frames(
    container: InputContainer, track: av.AudioStream, damage: Damage
) -> Iterator[av.AudioFrame]:
    """Yield the track's frames, and note in `damage` what is missing.

    A jump in the timestamps is a hole if bytes were lost just before it. Otherwise the recorder paused, and
    the gap is closed, as in FFmpeg's own conversion.
    """
    has_timestamps = container.format.name not in ("mp3", "aac", "ac3")
    is_stream = container.format.name in ("mpegts", "flv")  # These never pause, so any gap is a loss.
    held: list[av.AudioFrame] = []  # the frames since a loss whose length is not known yet
    seconds = held_seconds = clock = 0.0
    lost = good = lost_bytes = 0
    for frames, good_bytes, lost_bytes in _decoded_packets(container, track, has_timestamps, damage):
        lost, good = lost + lost_bytes, good + good_bytes
        for frame in frames:
            time, duration = frame.time, frame.samples / frame.rate
            time = clock if time is None else time
            if is_stream and seconds and SLACK_SECONDS < time - clock < _LONGEST_DROPOUT:
                lost += round(time - clock + 1) * _FEWEST_BYTES_A_SECOND
            if lost and seconds:
                by_bytes = lost / (good or 1) * (seconds + duration)
                hole = time - clock if has_timestamps else by_bytes
                if _SHORTEST_HOLE <= hole <= lost / _FEWEST_BYTES_A_SECOND:
                    damage.add_hole(seconds, hole)
                    yield from _silence(hole, frame)
                    seconds, lost = seconds + hole, 0
            held.append(frame)
            held_seconds, clock = held_seconds + duration, time + duration
            if not (lost and seconds and has_timestamps) or held_seconds > _LONGEST_PAGE:
                yield from held
                held, seconds, held_seconds, lost = [], seconds + held_seconds, 0, 0
    yield from held
    seconds += held_seconds
    trimmed = _track_seconds(track) - seconds
    if track.name == "vorbis" and seconds and 0 < trimmed < SLACK_SECONDS:
        yield from _silence(trimmed, frame)  # FFmpeg trims too much from a clip that fits in one page
    # A piece of a longer stream may state where it ends in that stream, and not its own length.
    if clock < (stated := _stated_seconds(container, track)) - SLACK_SECONDS:
        damage.check_length(seconds, stated)
    elif container.format.name == "ogg" and lost_bytes * seconds > _LONGEST_PACKET * good:
        # Ogg states no length. A recorder that stops between two pages leaves at most one packet unfinished.
        damage.ending = f"it breaks off at {seconds:.1f} s"
    elif damage.holes and lost_bytes > _LARGEST_FRAME and good and not has_timestamps:
        damage.ending = f"about {lost_bytes / good * seconds:.0f} s more are lost, so later times are early"


def _decoded_packets(
    container: InputContainer, track: av.AudioStream, has_timestamps: bool, damage: Damage
) -> Iterator[tuple[list[av.AudioFrame], int, int]]:
    """Yield each packet's frames, its bytes that decoded, and the bytes that were lost with or before it."""
    # These formats' readers skip damage silently, and only the packets' positions show it.
    skips_damage = container.format.name.startswith(("ogg", "matroska", "flac", "aac", "ac3"))
    is_ogg = container.format.name == "ogg"
    position, expected, skipped, in_a_tag = None, 0, 0, False
    for packet in _demux(container, None if skips_damage else track, damage):
        size = packet.size
        if skips_damage:
            if (at := packet.pos if size else container.size) not in (None, position):
                # The headers of a chained Ogg stream are skipped too, and come as side data instead.
                if expected and at - expected > _MOST_FRAMING and not packet.has_sidedata("new_extradata"):
                    skipped += at - expected
                position, expected = at, max(at, expected * is_ogg)  # Ogg's packets may span two pages.
            expected = (
                expected and expected + size + (size // 255 + 1) * is_ogg
            )  # with the bytes of its length
            if packet.stream is not track:
                continue
        try:
            frames = track.decode(packet)
        except av.FFmpegError:
            frames = []
            in_a_tag = in_a_tag or bytes(packet).startswith((b"ID3", b"TAG"))  # as between joined MP3 files
            size, skipped = 0, skipped + size * (not in_a_tag)
        if packet.is_corrupt or (not has_timestamps and size > _LARGEST_FRAME):
            size, skipped = 0, skipped + size * (not in_a_tag)
        in_a_tag = in_a_tag and not size
        yield frames, size, skipped
        skipped = 0


def _demux(
    container: InputContainer, track: av.AudioStream | None, damage: Damage
) -> Iterator["av.Packet[Any]"]:
    """Yield the packets of one track, or of all, until the file ends or cannot be followed."""
    # FFmpeg gives up its search for the next packet after 64 kB, but goes on from there if it is asked again.
    for _ in range(2 + (container.size or 0) // 60_000):
        with suppress(av.FFmpegError):
            # PyAV raises IndexError after the last packet, if a track began in the middle of the file.
            with suppress(IndexError):
                yield from container.demux(track) if track else container.demux()
            return
    damage.ending = "its end cannot be read"


def _silence(seconds: float, like: av.AudioFrame) -> Iterator[av.AudioFrame]:
    for left in range(round(seconds * like.rate), 0, -like.rate):
        zeros = np.zeros((1, min(left, like.rate) * like.layout.nb_channels), np.float32)
        frame = av.AudioFrame.from_ndarray(zeros, "flt", like.layout.name)
        frame.rate = like.rate
        yield frame


def _track_seconds(track: av.AudioStream) -> float:
    return (track.duration or 0) * float(track.time_base or 0)


def _stated_seconds(container: InputContainer, track: av.AudioStream) -> float:
    """Return the length that the file promises, or 0 where FFmpeg could only guess it."""
    seconds = _track_seconds(track)
    match container.format.name.split(",")[0]:
        case "aiff" | "flac" | "mov" | "wv":
            return seconds
        case "mp3" if seconds * (track.codec_context.bit_rate or 0) / 8 > 1.01 * (container.size or 0):
            return seconds  # more than the file could hold, so not a guess from its size
        case "matroska" if len(container.streams) == 1:
            return (container.duration or 0) / av.time_base
        case "matroska" if length := re.fullmatch(
            r"(\d+):(\d+):(\d+\.\d+)", track.metadata.get("DURATION", "")
        ):
            return 3600 * int(length[1]) + 60 * int(length[2]) + float(length[3])
    return 0
