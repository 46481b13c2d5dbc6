"""Audio with Audacity's exported labels beside it: `kitchen.wav` and `kitchen.txt`."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from earmark import audio
from earmark.data.labels import STRONG, read_event
from earmark.data.layouts.folders import audio_in, folded
from earmark.data.layouts.recording import Corpus, Problem, Recording
from earmark.data.layouts.sources import with_sources
from earmark.data.tables import NUMBER, read_lines, read_rows
from earmark.errors import EarmarkError
from earmark.events import Event, Seconds

POINT: Seconds = 0.25  # how long the sound at a point label is taken to last
COLUMNS = list(STRONG[1:])
_TIME = rf'"?(?:{NUMBER.pattern})"?'
TIMES = re.compile(rf" *{_TIME}(?: *([\t;,]) *| +){_TIME}(?(1) *(?:\1|$)|\s)")
A_TIME = re.compile(rf"(?:[^\t;,]*[\t;,])? *{_TIME} *[\t;,]")  # in the first or the second cell


def read(folder: Path) -> Corpus | None:
    texts = {folded(path): path for path in audio.find_files([folder], [".txt"]) if path != folder}
    tracks = {
        path: texts.get(folded(path.with_suffix(".txt"))) or texts.get(f"{folded(path)}.txt")
        for path in audio_in(folder)
    }
    unmatched = set(texts.values()) - set(tracks.values())
    orphans = sorted(text for text in unmatched if "\t" in _delimiters(text))  # any other may be a note
    if not (orphans or any(map(_delimiters, filter(None, tracks.values())))):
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
    problems += [Problem("missing", track, "no audio beside it has the same name") for track in orphans]
    return Corpus(folder, "audacity", with_sources(recordings), problems)


def read_track(path: Path) -> tuple[Event, ...]:
    """A line that starts with a backslash holds the frequencies of the label above it."""
    lines = ["\n" if line.lstrip().startswith("\\") else line for line in read_lines(path)]
    start = next(filter(None, map(TIMES.match, lines)), None)
    if start and not start[1]:  # typed by hand, with spaces
        lines = ["\t".join(line.split(maxsplit=2)) for line in lines]
    titles = next((n for n, line in enumerate(lines) if start and A_TIME.match(line)), 0)
    rows = read_rows(path, lines, titles, (start and start[1]) or "\t", COLUMNS, COLUMNS)
    events = filter(None, map(read_event, rows))
    return tuple(e if e.offset > e.onset else replace(e, offset=e.onset + POINT) for e in events)


def _delimiters(path: Path) -> set[str | None]:
    """Of the lines that begin with two times. A track in another encoding has some too, and is reported."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                text = file.read(2048).decode("ascii", "ignore").replace("\0", "")
            return {match[1] for match in map(TIMES.match, text.splitlines()) if match}
    return set()
