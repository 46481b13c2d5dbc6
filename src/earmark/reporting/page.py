"""Renders a report as one HTML page that stands alone and prints well."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from html import escape
from math import ceil
from pathlib import Path

from earmark import __version__
from earmark.common.errors import printable
from earmark.inference.episodes import GAP
from earmark.reporting.onsets import SINGLES
from earmark.reporting.periods import Periods
from earmark.reporting.tally import Row
from earmark.reporting.wording import HEADINGS, cells, duration, level

SHADES = 5
WHOLE_HOUR = 3500  # An hour with fewer recorded seconds is marked as partly recorded.
METHOD = (
    f"Made by earmark {__version__}. A model detected these sounds, and it can miss a sound or mistake one "
    f"for another. An episode ends at a pause of {GAP:g} seconds, and counts where it began. The count is of "
    "single barks, coughs and knocks, and of events in other classes. Levels are relative to the loudest "
    "sound that the recorder can store (dBFS), so they are not calibrated sound pressure levels."
)
LEGEND = "A hatched hour was not recorded, and a dotted line marks one that was recorded in part."


def render(rows: Sequence[Row], hours: Sequence[Row], periods: Periods, notes: Iterable[str]) -> str:
    by_label = {label: own for label, own in _by_label(rows).items() if label}
    totals = (_total(label, own) for label, own in by_label.items())
    parts = [
        f'<h1>Sound report</h1><p class="quiet">{escape(_scope(rows, periods))}</p>',
        *(f'<p class="note">{escape(printable(note))}</p>' for note in notes),
        f"<h2>All {periods.by}s together</h2>{_table(HEADINGS[2:], totals)}"
        if by_label
        else "<p>No sound was detected.</p>",
        *(_chart(label, own, periods.hours) for label, own in _by_label(hours).items()),
        f"<h2>Each {periods.by}</h2>{_table(HEADINGS, cells(rows, periods.by))}",
        f'<h2>Method</h2><p class="quiet">{METHOD}</p>',
    ]
    style = Path(__file__).with_suffix(".css").read_text("utf-8")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>Sound report</title><style>{style}</style></head><body>\n"
        + "\n".join(parts)
        + "\n</body></html>\n"
    )


def _by_label(rows: Iterable[Row]) -> dict[str, list[Row]]:
    """Group rows by class, with the class that was heard for longest first."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.label].append(row)
    return dict(sorted(groups.items(), key=lambda group: -sum(row.seconds for row in group[1])))


def _scope(rows: Sequence[Row], periods: Periods) -> str:
    if not rows:
        return "Nothing was recorded."
    days = dict.fromkeys(f"{row.start.day} {row.start:%B %Y}" for row in (rows[0], rows[-1]))
    recorded = sum({row.start: row.recorded_seconds for row in rows}.values())
    nights = " between {:02}:00 and {:02}:00".format(*periods.night) * (periods.by == "night")
    zone = periods.zone or " and ".join(dict.fromkeys(str(row.start.tzinfo) for row in rows))
    return f"{' to '.join(days)}. {duration(recorded)} recorded{nights}. The time zone is {zone}."


def _total(label: str, rows: Sequence[Row]) -> tuple[str, ...]:
    loudest = max((row.level_dbfs for row in rows if row.level_dbfs is not None), default=None)
    episodes, count = sum(row.episodes for row in rows), sum(row.count for row in rows)
    return label, str(episodes), str(count), duration(sum(row.seconds for row in rows)), level(loudest)


def _table(headings: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    def tagged(tag: str, line: Iterable[str]) -> str:
        kinds = (' class="text"' * (heading in ("start", "class")) for heading in headings)
        return "".join(f"<{tag}{kind}>{escape(cell)}</{tag}>" for kind, cell in zip(kinds, line, strict=True))

    body = "\n".join(f"<tr>{tagged('td', line)}</tr>" for line in lines)
    head = tagged("th", map(str.capitalize, headings))
    return f'<div class="wide"><table class="figures"><thead><tr>{head}</tr></thead>{body}</table></div>'


def _chart(label: str, hours: Iterable[Row], columns: range) -> str:
    """Chart the count of a class that has single sounds, and the minutes of any other.

    A line begins at the first of `columns`, so a night stays on the line of its evening.
    """
    values, recorded = (
        defaultdict[tuple[date, int], float](float),
        defaultdict[tuple[date, int], float](float),
    )
    for row in hours:
        place = (row.start - timedelta(hours=columns.start)).date(), row.start.hour
        values[place] += row.count if label in SINGLES else row.seconds / 60
        recorded[place] += row.recorded_seconds
    most = max(values.values()) or 1

    def cell(hour: tuple[date, int]) -> str:
        if hour not in recorded:
            return '<td class="none"></td>'
        kind = f"shade{ceil(SHADES * values[hour] / most)}" + " part" * (recorded[hour] < WHOLE_HOUR)
        return f'<td class="{kind}">{"&lt;1" if 0 < values[hour] < 1 else round(values[hour])}</td>'

    shown = [hour % 24 for hour in columns]
    head = "".join(f"<th>{hour:02}</th>" for hour in shown)
    body = "\n".join(
        f'<tr><th scope="row">{day:%a %Y-%m-%d}</th>{"".join(cell((day, hour)) for hour in shown)}</tr>'
        for day in sorted({day for day, _ in recorded})
    )
    title = f"{label}: {SINGLES.get(label, 'minutes')} in each hour" if label else "Hours recorded"
    return (
        f'<section><h2>{escape(title)}</h2><div class="wide"><table class="chart">'
        f"<thead><tr><th>Hour</th>{head}</tr></thead>{body}</table></div>"
        f'<p class="quiet"><small>{LEGEND}</small></p></section>'
    )
