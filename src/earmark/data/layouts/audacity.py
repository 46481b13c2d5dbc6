"""Audio with Audacity's exported labels beside it: `kitchen.wav` and `kitchen.txt`."""

import re
from contextlib import suppress
from pathlib import Path

from earmark import audio
from earmark.data.layouts.folders import audio_in
from earmark.data.layouts.recording import Corpus, Problem, Recording
from earmark.data.layouts.sources import with_sources
from earmark.data.tables import read_lines
from earmark.errors import EarmarkError
from earmark.events import Event, Seconds

POINT: Seconds = 0.25  # how long the sound at a point label is taken to last
LINE = re.compile(r"\s*(-?\d{1,9}(?:[.,]\d+)?)\s+(-?\d{1,9}(?:[.,]\d+)?)(?:\s+(.*))?")


def read(folder: Path) -> Corpus | None:
    texts = {_key(path): path for path in audio.find_files([folder], [".txt"]) if path != folder}
    tracks = {
        path: texts.get(_key(path.with_suffix(".txt"))) or texts.get(f"{_key(path)}.txt")
        for path in audio_in(folder)
    }
    if not any(map(_is_track, texts.values())):
        return None
    recordings, problems = [], []
    for path, track in tracks.items():
        name = path.relative_to(folder).as_posix()
        try:
            recordings.append(Recording(path, name, name, read_track(track) if track else None, table=track))
        except EarmarkError as error:
            problems.append(Problem.of("mislabelled", track or path, error))
        if not track:
            problems.append(Problem("unlabelled", path, f"has no {path.stem}.txt beside it", skipped=False))
    orphans = sorted(filter(_is_track, set(texts.values()) - set(tracks.values())))
    problems += [Problem("missing", track, "no audio beside it has the same name") for track in orphans]
    return Corpus(folder, "audacity", with_sources(recordings), problems)


def read_track(path: Path) -> tuple[Event, ...]:
    events = []
    for number, line in enumerate(map(str.strip, read_lines(path)), start=1):
        if not line or line.startswith("\\"):  # the frequencies of the label above
            continue
        if not (match := LINE.fullmatch(line)):
            raise EarmarkError(f"{path}: line {number}: not a start and an end in seconds, and a label")
        onset, offset = (float(text.replace(",", ".")) for text in match.group(1, 2))
        if not match[3]:
            raise EarmarkError(f"{path}: line {number}: the label has no text")
        if not 0 <= onset <= offset:
            raise EarmarkError(f"{path}: line {number}: cannot start at {onset:g} s and end at {offset:g} s")
        events.append(Event(onset, offset if offset > onset else onset + POINT, match[3]))
    return tuple(events)


def _is_track(path: Path) -> bool:
    """By its bytes, so that a track in another encoding is reported, and not taken for a note."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return bool(re.search(rb"\d[.,]\d+[\t ]+\d+[.,]\d+\s", file.read(200).replace(b"\0", b"")))
    return False


def _key(path: Path) -> str:
    return str(path).casefold()
