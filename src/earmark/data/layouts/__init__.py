"""Corpora as their makers ship them, all read into one kind of recording. No audio is decoded here."""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from earmark.data.labels import letters
from earmark.data.layouts import audacity, dcase, esc50, folders
from earmark.data.layouts.recording import PARTS, Corpus, Part, Problem, Recording
from earmark.data.layouts.splitting import split
from earmark.errors import EarmarkError, blame

__all__ = ["PARTS", "Corpus", "Part", "Problem", "Recording", "read_corpus", "split"]

# Each gives None for a folder that is not its own. DESED's synthetic part holds label tracks too.
READERS: tuple[Callable[[Path], Corpus | None], ...] = (
    dcase.read_soundscapes,
    esc50.read,
    dcase.read_desed,
    audacity.read,
    folders.read,
)


def read_corpus(folder: str | os.PathLike[str]) -> Corpus:
    """Only a folder or a table that cannot be read at all is an error. Other faults become `problems`."""
    folder = Path(folder)
    with blame(folder):
        os.scandir(folder).close()
        for read in READERS:
            if corpus := read(folder):
                return _one_spelling(corpus)
    raise EarmarkError(
        f"{folder}: not a corpus: it needs a folder of audio for each class, audio with Audacity's label "
        "tracks, labels.tsv with audio/, or the layout of ESC-50 or DESED"
    )


def _one_spelling(corpus: Corpus) -> Corpus:
    """Labels that differ only in case, spaces or punctuation take their commonest spelling."""
    listed = [*corpus.recordings, *corpus.missing]
    counts = Counter(tag for recording in listed for tag in recording.tags or ())
    commonest = {letters(label): label for label, _ in reversed(counts.most_common())}
    changes = {label: commonest[letters(label)] for label in counts if label != commonest[letters(label)]}
    problems = []
    for label, usual in changes.items():
        first = next(recording for recording in listed if label in (recording.tags or ()))
        problems.append(Problem("mislabelled", first.path, f"{label!r} is read as {usual!r}", skipped=False))
    return replace(
        corpus,
        recordings=[recording.relabelled(changes) for recording in corpus.recordings],
        missing=[recording.relabelled(changes) for recording in corpus.missing],
        problems=[*corpus.problems, *problems],
    )
