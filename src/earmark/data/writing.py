"""Folders and tables that earmark makes."""

import csv
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from earmark.data.labels import STRONG
from earmark.errors import EarmarkError, blame
from earmark.events import Event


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


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="," if path.suffix == ".csv" else "\t", lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)


def write_labels(path: Path, files: Iterable[tuple[str, Sequence[Event]]]) -> None:
    """In DCASE's format, where a file with no event has a row with only its name."""
    rows: list[Sequence[object]] = []
    for name, events in files:
        rows += [(name, e.onset, e.offset, e.label) for e in sorted(events)] or [(name, "", "", "")]
    write_table(path, STRONG, rows)
