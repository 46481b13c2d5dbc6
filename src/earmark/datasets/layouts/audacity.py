"""Reads audio with label tracks beside it, such as `kitchen.wav` and `kitchen.txt`.

The same corpus may also hold a folder of clips for each class.
"""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from earmark import audio
from earmark.common.errors import EarmarkError
from earmark.common.text import normalise_label
from earmark.datasets.label_tracks import SUFFIXES, UNNAMED, looks_like_track, read_track
from earmark.datasets.labels import is_class
from earmark.datasets.layouts.folders import audio_in, class_folders, clips_in, folded, part_of
from earmark.datasets.layouts.recording import PARTS, Corpus, CorpusFile, Problem
from earmark.datasets.layouts.sources import with_sources
from earmark.inference.events import Event

_ADDED_WORDS = re.compile(r"(?:\.table\.\d+|\.birdnet)?\.selections?(?:\.table)?$|\.[a-z]{2}(?:-[a-z]+)?$")


def read(folder: Path) -> Corpus | None:
    texts = {path: looks_like_track(path) for path in audio.find_files([folder], SUFFIXES) if path != folder}
    # Of several texts for one recording, one that holds labels wins over a note.
    named = {name: text for text in sorted(texts, key=texts.__getitem__) for name in _track_names(text)}
    tracks = {
        path: named.get(folded(path.with_suffix(""))) or named.get(folded(path)) for path in audio_in(folder)
    }
    orphans = sorted(text for text in texts.keys() - tracks.values() if looks_like_track(text, surely=True))
    if not (orphans or any(texts[track] for track in tracks.values() if track)):
        return None
    events: dict[Path, tuple[Event, ...]] = {}
    cause = "no audio beside it has the same name, or that audio has another track"
    problems = [Problem("missing", track, cause) for track in orphans]
    every_track = [*dict.fromkeys(filter(None, tracks.values())), *orphans]
    for track in every_track:
        try:
            events[track] = read_track(track)
        except EarmarkError as error:
            problems.append(Problem.of("mislabelled", track, error))
    cause = f"a label with no text is read as {UNNAMED!r}"
    unnamed = (track for track, own in events.items() if UNNAMED in {event.label for event in own})
    problems += [Problem("mislabelled", track, cause, skipped=False) for track in unnamed]
    labels = {normalise_label(event.label) for own in events.values() for event in own}
    clips = {r.path: r for inner in _classes(folder, every_track, labels) for r in clips_in(inner, folder)}
    recordings = []
    for path, its in tracks.items():
        name = path.relative_to(folder).as_posix()
        bare = CorpusFile(path, name, name, part=part_of(path, folder))
        if its in events:
            recordings.append(replace(bare, events=events[its], table=its))
        elif not its:
            recordings.append(clips.get(path, bare))
    for recording in (recording for recording in recordings if recording.tags is None):
        cause = f"has no {recording.path.stem}.txt beside it"
        cause += ", and no track has its folder's name as a label" * ("/" in recording.name)
        problems.append(Problem("unlabelled", recording.path, cause, skipped=False))
    mixed = any(recording.is_clip for recording in recordings)
    return Corpus(folder, "audacity and classes" if mixed else "audacity", with_sources(recordings), problems)


def _classes(corpus: Path, tracks: Collection[Path], labels: Collection[str]) -> list[Path]:
    """Find the subfolders that hold clips of one class.

    A folder without label tracks may just be unlabelled so far, so such folders count as classes only if one
    of them is named after a label.
    """
    folders = [folder for folder in class_folders(corpus) if folder.name.lower() not in PARTS]
    named = {
        folder for folder in folders if normalise_label(folder.name) in labels or not is_class(folder.name)
    }
    if any(is_class(folder.name) for folder in named):
        named |= {*folders} - {parent for track in tracks for parent in track.parents}
    return sorted(named)


def _track_names(text: Path) -> list[str]:
    """List the names that a track's audio may have, with or without its suffix.

    Programs add words of their own, as in `kitchen.Table.1.selections.txt` or `kitchen.en.vtt`.
    """
    name = folded(text.with_suffix(""))
    return (
        [name, _ADDED_WORDS.sub("", name)] if text.suffix.lower() == ".vtt" or "selection" in name else [name]
    )
