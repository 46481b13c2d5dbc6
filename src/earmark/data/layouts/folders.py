"""A folder for each class, perhaps inside `train/` and `test/`. A folder of audio alone is one class."""

import unicodedata
from collections.abc import Callable, Collection
from pathlib import Path

from earmark import audio
from earmark.data.layouts.recording import PARTS, Corpus, Problem, Recording
from earmark.data.layouts.sources import with_sources
from earmark.data.tables import find_tables
from earmark.errors import EarmarkError


def audio_in(folder: Path) -> list[Path]:
    return [path for path in audio.find_files([folder]) if path != folder and not _is_junk(path)]


def folded(path: Path | str) -> str:
    """As macOS and Windows compare names. The former also parts an accent from its letter."""
    return unicodedata.normalize("NFC", str(path)).casefold()


def finder(found: Collection[Path]) -> Callable[[Path], Path]:
    """Gives the file that a table means, which may have been written on another system."""
    exact, alike = set(found), {folded(path): path for path in found}
    return lambda path: path if path in exact else alike.get(folded(path), path)


def read(folder: Path) -> Corpus | None:
    parts = _subfolders(folder)
    if (tables := find_tables(folder)) and "audio" in (part.name.lower() for part in parts):
        raise EarmarkError(
            f"{tables[0]}: to label audio/, a table of events is named labels.tsv, and one of clips lies in "
            "meta/; TAU's layout is for `earmark scenes`"
        )
    if not (parts and all(part.name.lower() in PARTS and _subfolders(part) for part in parts)):
        parts = [folder]
    classes = [(part, subfolder) for part in parts for subfolder in _subfolders(part)]
    recordings, problems = [], []
    for part, subfolder in classes or [(folder, folder)]:
        if not (paths := audio_in(subfolder)):
            problems.append(Problem("empty", subfolder, "holds no audio, so it is no class"))
        label = (subfolder.resolve() if subfolder == folder else subfolder).name.strip()
        for path in paths:
            name = path.relative_to(folder).as_posix()
            side = "train" if part == folder else PARTS[part.name.lower()]
            recordings.append(Recording(path, name, name, tags=(label,), part=side))
    loose = sorted(set(audio_in(folder)) - {recording.path for recording in recordings})
    problems += [Problem("unlabelled", path, "is in no class's folder") for path in loose]
    return Corpus(folder, "classes", with_sources(recordings), problems) if recordings or loose else None


def _subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.is_dir() and not _is_junk(path))


def _is_junk(path: Path) -> bool:
    """What macOS adds to a zip file, and a Synology disk to any folder."""
    return not {"__MACOSX", "@eaDir"}.isdisjoint(path.parts)
