"""Folders and tables that earmark makes."""

import csv
import io
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import soundfile

from earmark.arrays import Floats
from earmark.data.labels import STRONG
from earmark.data.tables import NUMBER
from earmark.errors import EarmarkError, blame
from earmark.events import Event

FORMULA_MARKS = ("=", "+", "@", "-")


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Gives a hidden draft to fill, which takes the folder's name only when it is whole."""
    with blame(folder):
        if folder.exists() and any(folder.iterdir()):
            raise EarmarkError(f"{folder}: holds files already; name a new folder")
        target = folder.resolve()
        draft = target.parent / f".earmark-{os.urandom(6).hex()}.part"
        draft.mkdir(parents=True)
    try:
        with blame(folder):
            yield draft
            if target.exists():  # it may be where the user's shell stands, so it stays
                for entry in list(draft.iterdir()):
                    entry.rename(target / entry.name)
            else:
                draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_audio(path: Path, samples: Floats, rate: int) -> None:
    """16 bits, in the format that the suffix names."""
    soundfile.write(content := io.BytesIO(), samples, rate, "PCM_16", format=path.suffix[1:])
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.getvalue())  # libsndfile would not say that the disk is full


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="," if path.suffix == ".csv" else "\t", lineterminator="\n")
        writer.writerows(map(_as_text, row) for row in chain([header], rows))


def _as_text(cell: object) -> object:
    """So that no spreadsheet runs a label. The mark is punctuation, which `letters` ignores."""
    is_formula = isinstance(cell, str) and cell.startswith(FORMULA_MARKS) and not NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def write_labels(path: Path, files: Iterable[tuple[str, Sequence[Event]]]) -> None:
    """In DCASE's format, where a file with no event has a row with only its name."""
    rows: list[Sequence[object]] = []
    for name, events in files:
        rows += [(name, e.onset, e.offset, e.label) for e in sorted(events)] or [(name, "", "", "")]
    write_table(path, STRONG, rows)
