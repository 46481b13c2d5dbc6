"""Finds the clock time at which a recording began. A zone of None is this computer's."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import Path

from earmark.audio import metadata
from earmark.common.errors import EarmarkError

_IN_A_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?: at |[-_ .T$]*)"
    r"(\d\d|\d(?=[-_.:h]))[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d)(?:\d{3})?)?(?!\d)"
    # A minus sign begins an offset only after ISO 8601's T and seconds, since 2200-2300 is a range of times.
    r"\s?(?P<half>[AP]M\b)?"
    r"(?P<zone>Z(?![a-z])|(?:\+\d\d|(?:(?<=T\d{6})|(?<=T\d\d.\d\d.\d\d))-(?:0\d|1[0-2])(?=:?[03]0))"
    r":?[0-5][05](?!\d))?",
    re.IGNORECASE,
)
# AudioMoth names its files in UTC unless it is set otherwise, and only this comment says which.
_AUDIOMOTH = re.compile(r"Recorded at (\d\d:\d\d:\d\d \d\d/\d\d/\d{4}) \(UTC(?:([-+])(\d+)(?::(\d\d))?)?\)")


def zone_named(name: str | tzinfo | None) -> tzinfo | None:
    if not isinstance(name, str):
        return name
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        raise EarmarkError(f"{name!r} is not a time zone such as Europe/London or UTC") from None


def timestamp(time: datetime, zone: tzinfo | None) -> float:
    """Return seconds since the epoch. A time that names no zone is in `zone`."""
    return (time if time.tzinfo else time.replace(tzinfo=zone)).timestamp()


def local(seconds: float, zone: tzinfo | None) -> datetime:
    """Return the clock time with a fixed offset, which tells apart the hours that autumn repeats."""
    time = datetime.fromtimestamp(seconds, UTC).astimezone(zone)
    return time.replace(tzinfo=timezone(time.utcoffset() or timedelta()))


def in_order(paths: Iterable[Path]) -> list[Path]:
    """Sort files that follow each other by name, with part2 before part10."""
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(20), str(path)))


def start_of(path: Path) -> datetime | None:
    """Return the start of an audio file, from an AudioMoth's comment, its name or else its tags."""
    return _in_a_comment(metadata.comment(path)) or time_in_name(path.name) or _in_tags(metadata.tags(path))


def time_in_name(name: str) -> datetime | None:
    for match in _IN_A_NAME.finditer(name):
        year, month, day, hour, minute, second = (int(field or 0) for field in match.groups()[:6])
        if match["half"]:
            hour = hour % 12 + 12 * (match["half"].upper() == "PM")
        offset = match["zone"] or "Z" * name.startswith("PXL_")  # Pixel phones name their videos in UTC.
        with suppress(ValueError):
            zone = datetime.strptime(offset.upper(), "%z").tzinfo if offset else None
            return datetime(year, month, day, hour, minute, second, tzinfo=zone)
    return None


def _in_a_comment(comment: str) -> datetime | None:
    if match := _AUDIOMOTH.search(comment):
        offset = f"{match[2] or '+'}{int(match[3] or 0):02}{match[4] or '00'}"
        with suppress(ValueError):
            return datetime.strptime(match[1] + offset, "%H:%M:%S %d/%m/%Y%z")
    return None


def _in_tags(tags: dict[str, str]) -> datetime | None:
    """Read a phone's or camera's time, or a Broadcast WAV's separate date and time."""
    date, time = tags.get("date", ""), tags.get("creation_time", "")
    for text in (tags.get("com.apple.quicktime.creationdate", ""), time, date):
        with suppress(ValueError):
            if len(text) > len("2027-01-31") and (found := datetime.fromisoformat(text)).year > 1970:
                return found
    return time_in_name(f"{date} {time}".replace(":", "-"))
