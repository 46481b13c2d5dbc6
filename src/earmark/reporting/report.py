"""A finished report, and its forms as text."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, field, fields, replace
from typing import Self

from earmark.common.spreadsheet_escaping import escape_formula
from earmark.inference.event_formats import padded, width_of
from earmark.inference.events import Event, Seconds
from earmark.reporting.clock import local
from earmark.reporting.measuring import Heard
from earmark.reporting.periods import Periods
from earmark.reporting.tally import Row, recorded_spans, tally
from earmark.reporting.wording import HEADINGS, cells, duration

CLOCK_SLACK = 2  # Successive files may overlap by this many seconds, as their times are rounded.
CLOCKS_CHANGED = (
    "The clocks changed in this time. A time in an hour that came twice is taken as the first, and a "
    "recorder that ignores summer time needs a --timezone that does too, such as UTC."
)


@dataclass
class Report:
    """How often and for how long each class was heard. `notes` say what a reader has to know about it."""

    heard: Sequence[Heard] = field(repr=False)
    periods: Periods
    labels: Sequence[str]
    rows: list[Row]
    notes: list[str]

    @classmethod
    def of(cls, sources: Iterable[Heard], periods: Periods, labels: Sequence[str] = ()) -> Self:
        heard, notes = list(sources), []
        spans = recorded_spans(heard)
        if twice := _overlap(spans):
            notes.append(
                f"The recordings overlap for {duration(twice)}. A sound that two of them heard counts "
                "once only if their clocks agree."
            )
            # An hour that was taken as the first of two ends before the change, so the search goes past it.
            first, last = min(spans).onset, max(span.offset for span in spans) + 3600
            if local(first, periods.zone).utcoffset() != local(last, periods.zone).utcoffset():
                notes.append(CLOCKS_CHANGED)
        if not (rows := tally(heard, periods, labels)) and spans and periods.by == "night":
            notes.append("Nothing was recorded between {:02}:00 and {:02}:00.".format(*periods.night))
        return cls(heard, periods, labels, rows, notes)

    def hours(self) -> list[Row]:
        """Return the rows of the same classes for each hour."""
        if self.periods.by == "hour":
            return self.rows
        labels = self.labels or list(dict.fromkeys(row.label for row in self.rows))
        return tally(self.heard, replace(self.periods, by="hour"), labels)

    def table(self) -> str:
        """Lay the rows out for a terminal. A period in which nothing was heard takes one line."""
        lines = [HEADINGS, *cells(self.rows, self.periods.by)]
        widths = [max(map(width_of, column)) for column in zip(*lines, strict=True)]
        return "".join(
            "  ".join(padded(cell, widths[n], flush_left=n in (0, 2)) for n, cell in enumerate(line)).rstrip()
            + "\n"
            for line in lines
        )

    def csv(self) -> str:
        writer = csv.writer(text := io.StringIO(), lineterminator="\n")
        writer.writerow(column.name for column in fields(Row))
        safe = (replace(row, label=escape_formula(row.label)) for row in self.rows)
        writer.writerows((row.start.isoformat(), *astuple(row)[1:]) for row in safe)
        return text.getvalue()

    def html(self) -> str:
        """Make one page that needs no other file, with a chart of hours against days for each class."""
        from earmark.reporting import page  # Only this form needs it.

        hours = [row for row in self.hours() if self.periods.containing(row.start.timestamp()) is not None]
        return page.render(self.rows, hours, self.periods, self.notes)


def _overlap(spans: Iterable[Event]) -> Seconds:
    """Add up the time that was recorded twice, apart from what the rounding of a file's time explains."""
    twice, reached = 0.0, -math.inf
    for span in sorted(spans):
        if (shared := min(span.offset, reached) - span.onset) > CLOCK_SLACK:
            twice += shared
        reached = max(reached, span.offset)
    return twice
