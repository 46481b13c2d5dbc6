"""Counts the events that another threshold would have given, from the stored scores."""

import sqlalchemy as sa

from earmark.gateway.database.audioset_classes import Classes
from earmark.gateway.database.connection import Store
from earmark.gateway.database.schema import NO_SOUNDS, candidates, packets
from earmark.gateway.database.scores import LONGEST_WINDOW_MS, WindowScores
from earmark.inference.events import SUSTAIN, ending_pause


def count_events(store: Store, label: str, threshold: float, *conditions: sa.ColumnElement[bool]) -> int:
    """Count the events that a class would have had at `threshold`, by replaying the stored scores.

    `conditions` select rows of `candidates`, and the threshold must reach the class's floor. Every such
    event lies within a candidate, but one candidate may hold many: a night of snoring, for example.
    """
    c, p = candidates.c, packets.c
    # Naming both values of `missed` lets the database use the index columns that follow it.
    reached = sa.select(c.boot_id, c.onset_uptime_ms, c.offset_uptime_ms).where(
        c.label == label, c.missed.in_([False, True]), c.score >= threshold, *conditions
    )
    sounds = reached.subquery()
    # This is the start of the window in which the candidate begins.
    earlier = packets.alias()
    first = sa.select(sa.func.max(earlier.c.uptime_ms)).where(
        earlier.c.boot_id == sounds.c.boot_id,
        earlier.c.uptime_ms.between(sounds.c.onset_uptime_ms - LONGEST_WINDOW_MS, sounds.c.onset_uptime_ms),
        earlier.c.sounds != NO_SOUNDS,
    )
    since = sa.func.coalesce(first.correlate(sounds).scalar_subquery(), sounds.c.onset_uptime_ms)
    within = (p.boot_id == sounds.c.boot_id) & p.uptime_ms.between(since, sounds.c.offset_uptime_ms - 1)
    query = sa.select(packets).where(
        p.id.in_(sa.select(p.id).join_from(sounds, packets, within).correlate(None))
    )
    count, boot_id, offset_ms = 0, None, 0.0
    pause_ms = 1000 * ending_pause(label, Classes.read(store).steady)
    with store.read() as db:
        for row in db.execute(query.order_by(p.id)):
            for onset_ms, end_ms in _spans(WindowScores.from_row(row), label, threshold):
                count += row.boot_id != boot_id or row.uptime_ms + onset_ms - offset_ms >= pause_ms
                boot_id, offset_ms = row.boot_id, row.uptime_ms + end_ms
    return count


def _spans(window: WindowScores, label: str, threshold: float) -> list[tuple[float, float]]:
    """The times of a class's events in one window, by the rule of `inference.events.window_events`."""
    if label not in window.labels:
        return []
    track = window.thousandths[window.labels.index(label)].tolist()
    fires, lasts = round(1000 * threshold, 6), 1000 * SUSTAIN * threshold
    spans, first, fired = [], 0, False
    for step, score in enumerate([*track[: -int(-window.heard_ms // (window.step_ms or 1))], 0]):
        if score < lasts:
            if fired:
                spans.append((first * window.step_ms, min(step * window.step_ms, window.heard_ms)))
            first, fired = step + 1, False
        elif score >= fires:
            fired = True
    return spans
