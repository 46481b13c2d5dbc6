"""Finding and reading audio files. Their content decides how they are read, never their name."""

import os
import re
import stat
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile

from earmark.audio.convert import PIECE_VALUES, AudioError, Samples, mono_blocks
from earmark.errors import blame

AUDIO_SUFFIXES = frozenset(
    {".aac", ".aif", ".aifc", ".aiff", ".amr", ".au", ".caf", ".flac", ".m4a", ".m4b", ".mka", ".mp3"}
    | {".oga", ".ogg", ".opus", ".rf64", ".w64", ".wav", ".wave", ".wma"}
    | {".3gp", ".avi", ".flv", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".ogv", ".webm", ".wmv"}
)

# libsndfile is the quickest for uncompressed WAV. It gets nothing else: its MP3 decoder writes to stderr.
_PLAIN_WAV = re.compile(rb"(RIFF|RF64)....WAVE.*?fmt ....(\x01\x00|\x03\x00|\xfe\xff)", re.DOTALL)
_TRAILER = re.compile(rb"\0?([A-Za-z_][A-Za-z\d ]{3}|ID3|TAG)")  # a chunk's name, or a tagger's mark
_PADDING = 4096  # bytes that may follow the sound, to fill a sector
_MOST_CHUNKS = 32  # before the sound


def find_files(paths: Iterable[Path], suffixes: Collection[str] = AUDIO_SUFFIXES) -> list[Path]:
    """Replace each folder by the files below it that have one of `suffixes`, sorted and not hidden.

    Every other path stays, as does a folder with no such file: each fails on its own when it is read.
    """
    wanted = {suffix.lower() for suffix in suffixes}
    return [file for path in paths for file in sorted(_search(path, wanted)) or [path]]


def _search(path: Path, suffixes: Collection[str]) -> Iterator[Path]:
    """Corpora are often put together from links to folders. A folder that is locked counts as a file."""
    roots, locked = [Path(os.path.realpath(path))], list[OSError]()

    def is_new(folder: Path) -> bool:
        if folder.is_symlink():
            target = folder.resolve()
            if roots[0].is_relative_to(target) or any(map(target.is_relative_to, roots)):
                return False
            roots.append(target)
        return True

    for folder, subfolders, names in os.walk(path, onerror=locked.append, followlinks=True):
        subfolders[:] = [n for n in sorted(subfolders) if not n.startswith(".") and is_new(Path(folder, n))]
        files = (Path(folder, name) for name in names if not name.startswith("."))
        yield from (file for file in files if file.suffix.lower() in suffixes)
    yield from (Path(error.filename) for error in locked)


def read(path: Path, rate: int) -> Samples:
    """Return a whole file as mono samples at `rate`."""
    blocks = list(read_blocks(path, rate))
    return np.concatenate(blocks) if len(blocks) > 1 else blocks[0]


def read_blocks(path: Path, rate: int) -> Iterator[Samples]:
    """Yield a file as mono blocks of `BLOCK_SECONDS` at `rate`, in constant memory.

    A fault raises `EarmarkError`, which can come after some good blocks.
    """
    with blame(path, AudioError):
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
            plain = bool(_PLAIN_WAV.match(file.read(4096)))
            whole = plain and not _outruns_its_header(file, status.st_size)
            file.seek(0)
            if whole and (wav := _open_wav(file.fileno())) is not None:
                with wav:
                    yield from _wav_blocks(wav, rate)
            else:
                from earmark.audio.ffmpeg import decode_blocks  # slow to import

                file.seek(0)
                yield from decode_blocks(file, rate, unfinished_wav=plain)


def _outruns_its_header(file: BinaryIO, size: int) -> bool:
    """A recorder that died may have last written the length long before its last samples."""
    file.seek(0)
    if file.read(12)[:4] != b"RIFF":
        return False
    for _ in range(_MOST_CHUNKS):
        head = file.read(8)
        length = int.from_bytes(head[4:], "little")
        if head[:4] == b"data":
            return size - file.seek(length, os.SEEK_CUR) > _PADDING and not _TRAILER.match(file.read(5))
        file.seek(length + length % 2, os.SEEK_CUR)
    return False


def _open_wav(descriptor: int) -> soundfile.SoundFile | None:
    """Return None for a WAV that is better left to FFmpeg, such as one whose length was never written."""
    try:
        wav = soundfile.SoundFile(os.dup(descriptor))  # libsndfile closes it, even on failure
    except soundfile.LibsndfileError:
        return None
    if wav.frames:
        return wav
    wav.close()
    return None


def _wav_blocks(wav: soundfile.SoundFile, rate: int) -> Iterator[Samples]:
    dtype = "int16" if wav.subtype == "PCM_16" else "float32"  # NumPy converts faster than libsndfile
    step = PIECE_VALUES // wav.channels
    pcm = (wav.read(step, dtype, always_2d=True) for _ in range(0, wav.frames, step))
    try:
        yield from mono_blocks(pcm, wav.samplerate, wav.channels, rate)
    except soundfile.LibsndfileError as error:
        raise AudioError("cannot be read to its end") from error
