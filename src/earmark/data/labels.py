"""Strong labels in DCASE's format."""

from pathlib import Path

from earmark.data.tables import Row, read_table
from earmark.events import Event


def read_labels(path: str | Path) -> dict[str, list[Event]]:
    """Each file's events, in the table's order. A row with only a filename marks a file with no event."""
    events: dict[str, list[Event]] = {}
    for row in read_table(path, ("filename", "onset", "offset", "event_label")):
        if not row["filename"]:
            raise row.error("filename is empty")
        in_file = events.setdefault(row["filename"], [])
        if row["onset"] or row["offset"] or row["event_label"]:
            in_file.append(_event(row))
    return events


def _event(row: Row) -> Event:
    onset, offset = row.number("onset"), row.number("offset")
    if onset < 0:
        raise row.error(f"onset {row['onset']} is negative")
    if offset < onset:
        raise row.error(f"offset {row['offset']} is before onset {row['onset']}")
    if not row["event_label"]:
        raise row.error("event_label is empty")
    return Event(onset, offset, row["event_label"])
