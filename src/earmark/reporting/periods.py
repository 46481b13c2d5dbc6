"""Divides time into the hours, days or nights of a time zone."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from earmark.common.errors import EarmarkError
from earmark.reporting.clock import local, timestamp

KINDS = ("hour", "day", "night")
MOST_DAYS = 10_000
NIGHT = (22, 7)  # the hours at which a night begins and ends


@dataclass(frozen=True)
class Periods:
    by: str = "hour"
    zone: tzinfo | None = None
    night: tuple[int, int] = NIGHT

    def __post_init__(self) -> None:
        if self.by not in KINDS:
            raise EarmarkError(f"a report is by hour, day or night, not by {self.by!r}")
        if not all(0 <= hour <= 24 for hour in self.night):
            raise EarmarkError("a night begins and ends at hours from 0 to 24")

    @property
    def hours(self) -> range:
        """The hours of a day or night, counted from the midnight before it. They may go past 24."""
        first, last = self.night if self.by == "night" else (0, 24)
        return range(first, last + 24 * (last <= first))

    def split(self, start: float, end: float) -> Iterator[tuple[float, float]]:
        """Yield the start of each period that a span touches, with the seconds of the span that lie in it."""
        while start < end:
            begins, ends = self._at_or_after(start)
            if begins < end:
                yield begins, min(end, ends) - max(start, begins)
            start = ends

    def containing(self, time: float) -> float | None:
        """Return the start of the period that holds this time, or None between two nights."""
        begins, _ = self._at_or_after(time)
        return begins if begins <= time else None

    def start_of_last(self, days: int, now: float) -> float:
        """Return the start of a span of `days` that ends with today. Its first night is whole."""
        if not 1 <= days <= MOST_DAYS:
            raise EarmarkError(f"a report covers from 1 to {MOST_DAYS} days, not {days}")
        today = local(now, self.zone)
        midnight = timestamp(datetime(today.year, today.month, today.day) - timedelta(days - 1), self.zone)
        return self._at_or_after(midnight)[0] if self.by == "night" else midnight

    def _at_or_after(self, time: float) -> tuple[float, float]:
        clock = local(int(time), self.zone)
        if self.by == "hour":
            begins = clock.replace(minute=0, second=0).timestamp()
            return begins, begins + 3600
        first, last = self.hours.start, self.hours.stop
        # Adding to a time with no zone follows the wall clock, so a day may have 23 or 25 hours.
        midnight = datetime(clock.year, clock.month, clock.day)
        spans = (
            [timestamp(midnight + timedelta(days, hours=hour), self.zone) for hour in (first, last)]
            for days in (-1, 0, 1)
        )
        return next((begins, ends) for begins, ends in spans if time < ends)
