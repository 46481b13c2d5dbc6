"""Reads strong labels in DCASE's format, and matches different spellings of a label."""

from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path

from earmark.common.text import normalise_label, tidy
from earmark.datasets.tables import Row, read_table
from earmark.inference.events import Event, Seconds, merge

STRONG = ("filename", "onset", "offset", "event_label")
CONFIDENCE = "confidence"
OVERRUN: Seconds = 10  # published labels do run a little past the end of their files
BACKGROUNDS = {"background", "backgrounds", "backgroundnoise", "quiet", "silence"}
DISTRACTORS = {"other", "others", "unknown", "negative", "negatives"}


def read_labels(path: str | Path, *, detections: bool = False) -> dict[str, list[Event]]:
    """Each file's events, in the table's order. A row with only a filename marks a file with no event.

    A system's `detections` all count, whatever confidence it gives them.
    """
    files: dict[str, list[Row]] = {}
    for row in read_table(path, STRONG, [] if detections else [CONFIDENCE]):
        files.setdefault(row.text("filename"), []).append(row)
    return {name: read_events(rows) for name, rows in files.items()}


def read_events(rows: Iterable[Row]) -> list[Event]:
    """Read one file's true events. A row whose `confidence` is below one half is no event.

    Such soft labels, as in MAESTRO, come second by second, so those that touch are joined.
    """
    rows = list(rows)
    events = list(filter(None, map(read_event, filter(_is_likely, rows))))
    return merge(events) if any(row.cells.get(CONFIDENCE) for row in rows) else events


def _is_likely(row: Row) -> bool:
    confidence = row.number(CONFIDENCE) if row.cells.get(CONFIDENCE) else 1
    if not 0 <= confidence <= 1:
        raise row.error(f"confidence is {row[CONFIDENCE]}, not from 0 to 1")
    return confidence >= 0.5


def read_event(row: Row) -> Event | None:
    if not any(row[column] for column in STRONG[1:]):
        return None
    onset, offset = row.number("onset"), row.number("offset")
    if onset < 0:
        raise row.error(f"onset {row['onset']} is negative")
    if offset < onset:
        raise row.error(f"offset {row['offset']} is before onset {row['onset']}")
    return Event(onset, offset, tidy(row.text("event_label")))


def overrun(events: Iterable[Event], seconds: Seconds, slack: Seconds = OVERRUN) -> str | None:
    """Return a message if the events end more than `slack` after their file does, and otherwise None."""
    last = max((event.offset for event in events), default=0)
    if last > seconds + slack:
        return f"lasts {seconds:g} s, but has a label up to {last:g}; onsets and offsets are in seconds"
    return None


def spelt_as(known: Collection[str], labels: Iterable[str]) -> dict[str, str]:
    """Map each label to the known label that it is a spelling of, or to itself if there is none."""
    spellings = {normalise_label(label): label for label in known}
    return {x: x if x in known else spellings.get(normalise_label(x), x) for x in dict.fromkeys(labels)}


def usual_spellings(labels: Iterable[str]) -> dict[str, str]:
    """Map each label to its commonest spelling, ignoring case, spaces and punctuation."""
    counts = Counter(labels)
    commonest = {normalise_label(label): label for label, _ in reversed(counts.most_common())}
    return {label: commonest[normalise_label(label)] for label in counts}


def is_class(label: str) -> bool:
    return normalise_label(label) not in BACKGROUNDS | DISTRACTORS
