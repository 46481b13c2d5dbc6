"""Infers which files were cut from the same recording, so that a split can keep them together."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import file_digest, sha256
from itertools import chain

from earmark.common.text import normalise_label
from earmark.datasets.layouts.recording import CorpusFile

CUTS = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(.+)_\d+\.\d+[_-]\d+\.\d+",  # start and end, as in AudioSet
        r"\d-(\w+)-[A-Z]+-\d+",  # ESC-50's fold, source, take and class
        r"(\d{3,})-\d-\d+-\d+",  # UrbanSound8K's source, class, occurrence and slice
        r"(.+?)[ ._-]+(?:part|seg|segment|chunk|slice|cut)[ ._-]*\d+",
    )
)
COUNTED = re.compile(r"(.+?)[ ._-]+\(?\d{1,3}\)?")
FEWEST_TAKES = 4


def named_source(recording: CorpusFile) -> str | None:
    """Return the source recording that a file's name shows, such as `kitchen` for `kitchen_part2.wav`."""
    return next((match[1] for cut in CUTS if (match := cut.fullmatch(recording.path.stem))), None)


def with_sources(recordings: Sequence[CorpusFile]) -> list[CorpusFile]:
    """Give the same source to files that are named as cuts of one recording, and to identical files."""
    takes = _numbered_takes(recordings)
    named = [replace(r, source=named_source(r) or takes.get(r.name) or r.name) for r in recordings]
    return joined(named, _copies(named))


def joined(recordings: Sequence[CorpusFile], groups: Iterable[Sequence[CorpusFile]]) -> list[CorpusFile]:
    """Merge the sources within each group, also for other recordings that have one of those sources."""
    merged: dict[str, str] = {}

    def root(source: str) -> str:
        while source in merged:
            source = merged[source]
        return source

    for group in groups:
        first, *others = sorted({root(recording.source) for recording in group})
        merged |= dict.fromkeys(others, first)
    return [replace(r, source=root(r.source)) if r.source in merged else r for r in recordings]


def _numbered_takes(recordings: Sequence[CorpusFile]) -> dict[str, str]:
    """Find sources from numbered names.

    Among other names, `monday_1` and `monday_2` are cuts of one recording, but a folder of `dog_1` to
    `dog_20` is only a numbered list.
    """
    by_folder: dict[str, dict[str, str]] = defaultdict(dict)
    for recording in recordings:
        match = COUNTED.fullmatch(recording.path.stem)
        counted = match and normalise_label(match[1]) != normalise_label(recording.path.parent.name)
        stem = match[1] if match and counted else recording.path.name
        by_folder[recording.name.rpartition("/")[0]][recording.name] = stem
    takes: dict[str, str] = {}
    for folder, stems in by_folder.items():
        sizes = Counter(stems.values())
        if len(sizes) >= FEWEST_TAKES:
            small = {stem for stem, size in sizes.items() if 1 < size <= len(stems) / 2}
            takes |= {name: f"{folder}/{stem}" for name, stem in stems.items() if stem in small}
    return takes


def _copies(recordings: Sequence[CorpusFile]) -> list[list[CorpusFile]]:
    """Group files that have identical bytes. Only files of equal size that begin alike are read in full."""
    groups = [list(recordings)]
    for whole in (False, True):
        alike = defaultdict(list)
        for recording in chain.from_iterable(groups):
            path = recording.path
            with suppress(OSError):  # the error is reported when the audio is decoded
                if path.is_file() and (size := path.stat().st_size):
                    with path.open("rb") as file:
                        digest = file_digest(file, "sha256") if whole else sha256(file.read(2**14))
                    alike[size, digest.digest()].append(recording)
        groups = [group for group in alike.values() if len(group) > 1]
    return groups
