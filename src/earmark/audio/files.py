"""Reads audio files: libsndfile reads uncompressed sound, and FFmpeg decodes everything else.

A file's content decides which it is, never its name.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from earmark.audio import uncompressed
from earmark.audio.convert import AudioError, Samples
from earmark.audio.damage_report import Damage
from earmark.common.errors import EarmarkError, PartlyRead, error_context, printable
from earmark.common.progress import followed


def read(path: Path, rate: int) -> Samples:
    """Return a whole file as mono samples at `rate`."""
    blocks = list(read_blocks(path, rate))
    return np.concatenate(blocks) if len(blocks) > 1 else blocks[0]


def read_blocks(path: Path, rate: int) -> Iterator[Samples]:
    """Yield a file as mono blocks of `BLOCK_SECONDS` at `rate`, in constant memory.

    A damaged file yields all that decodes, with silence in its holes, and then raises `PartlyRead`. Any other
    fault raises `EarmarkError`, which can also come after some good blocks.
    """
    damage = Damage()
    with opened(path) as file:
        size = os.fstat(file.fileno()).st_size
        yield from followed(_decode(file, rate, damage), path.name, lambda _: file.tell() / size)
    if damage:
        raise PartlyRead(printable(f"{path}: {damage}"), holes=damage.holes)


def holds_sound(path: Path) -> bool:
    """Whether FFmpeg finds a sound track in the file."""
    from earmark.audio.ffmpeg import open_container  # slow to import

    try:
        with opened(path) as file, open_container(file) as container:
            return any(track.codec_context and track.codec_context.rate for track in container.streams.audio)
    except EarmarkError:
        return False


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """Open a file for a decoder, whose errors will then name it."""
    with error_context(path, AudioError):
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise AudioError(
                "folder holds no audio files" if os.access(path, os.R_OK) else "permission denied"
            )
        if not stat.S_ISREG(status.st_mode):
            raise AudioError("not a regular file")
        if not status.st_size:
            raise AudioError("empty file")
        # Opened by descriptor, the file has no name that a library could take for a format or a URL.
        with os.fdopen(os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0)), "rb", buffering=0) as file:
            yield file


def _decode(file: BinaryIO, rate: int, damage: Damage) -> Iterator[Samples]:
    if (sound := uncompressed.open_uncompressed(file)) is not None:
        with sound:
            yield from uncompressed.decode_blocks(sound, file, rate, damage)
    else:
        from earmark.audio import ffmpeg  # slow to import

        yield from ffmpeg.decode_blocks(file, rate, damage)
