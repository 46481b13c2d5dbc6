"""Reads stored events and the packets behind them, and records the user's corrections."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

import sqlalchemy as sa

from earmark.common.errors import EarmarkError
from earmark.gateway.database.connection import Store
from earmark.gateway.database.schema import candidates, events, packets, sensors, summaries
from earmark.inference.events import Event
from earmark.inference.speech_blurring import LABEL as SPEECH

PAGE = 2000
# Packets from this long before an event belong to it. That covers the start of its first window and the
# detector's look-back.
LEAD_MS = 10_000
LONGEST_MS = 20_000  # A sound may last for hours, but only this much of it is shown, learned from and kept.
MAX_PACKETS = 40
SOUNDS = {"events": events, "near-misses": candidates}


class Span(NamedTuple):
    """The sensor, boot and times of a sound. The rows of events and candidates have these fields too."""

    sensor_id: int
    boot_id: int
    onset_uptime_ms: int
    offset_uptime_ms: int
    onset_ms: int

    @classmethod
    def of(cls, row: sa.Row[Any]) -> Self:
        return cls(*(getattr(row, name) for name in cls._fields))


def sound_name(kind: str, id: int) -> str:
    """The sound's path in the API, by which versions, examples and cached summaries refer to it."""
    return f"{kind}/{id}"


def read_events(store: Store, *conditions: sa.ColumnElement[bool]) -> Iterator[sa.Row[Any]]:
    """Yield matching events, oldest first, with the name of their `sensor`.

    Each page is read in its own transaction, so that a slow consumer blocks nothing.
    """
    order = events.c.onset_ms, events.c.id
    query = first = named(events).where(*conditions)
    while True:
        with store.read() as db:
            page = db.execute(query.order_by(*order).limit(PAGE)).all()
        yield from page
        if len(page) < PAGE:
            return
        query = first.where(sa.tuple_(*order) > (page[-1].onset_ms, page[-1].id))


def as_event(row: Mapping[Any, Any], boot_ms: int = 0) -> Event:
    """Convert a stored event or candidate to an Event, in seconds, for a sensor that booted at `boot_ms`."""
    onset_ms, offset_ms = boot_ms + row["onset_uptime_ms"], boot_ms + row["offset_uptime_ms"]
    return Event(onset_ms / 1000, offset_ms / 1000, row["label"], row["score"])


def named(table: sa.Table) -> sa.Select[Any]:
    """A query for events or candidates that adds the name of each one's `sensor`."""
    columns = sa.select(table, sensors.c.name.label("sensor"))
    return columns.join(sensors, sensors.c.id == table.c.sensor_id)


def packets_behind(sound: Span | sa.Row[Any]) -> sa.ColumnElement[bool]:
    """A condition on `packets` that selects the beginning of a sound and the few packets before it."""
    end_ms = min(sound.offset_uptime_ms, sound.onset_uptime_ms + LONGEST_MS)
    span = packets.c.uptime_ms.between(sound.onset_uptime_ms - LEAD_MS, end_ms - 1)
    return sa.and_(packets.c.boot_id == sound.boot_id, span)


def stored_packets(store: Store, sound: Span | sa.Row[Any]) -> list[sa.Row[Any]]:
    """The stored packets behind a sound, without heartbeats, and with at most one for each uptime."""
    query = sa.select(packets).where(packets_behind(sound), packets.c.model_id.is_not(None))
    with store.read() as db:
        rows = db.execute(query.order_by(packets.c.uptime_ms).limit(MAX_PACKETS))
        return list({row.uptime_ms: row for row in rows}.values())


def label_event(store: Store, id: int, truth: str | None, table: sa.Table = events) -> None:
    """Record what a sound really was.

    `truth` is a label, "" for none of the classes, or None to undo the correction. Retention keeps a labelled
    sound and the packets behind it.
    """
    with store.write() as db:
        sound = db.execute(table.update().filter_by(id=id).values(truth=truth).returning(table)).first()
        if not sound:
            raise EarmarkError(f"sound {id}: there is none")
        if table is events and truth is None:
            # Only a verdict lets a summary of speech outlast its packets.
            db.execute(events.update().filter_by(id=id, label=SPEECH).values(summary=None))
        elif table is events and not sound.summary:  # Speech has one only in its candidate, which will go.
            c = candidates.c
            during = c.offset_uptime_ms > sound.onset_uptime_ms, c.onset_uptime_ms < sound.offset_uptime_ms
            around = sa.select(c.summary).filter_by(boot_id=sound.boot_id, label=sound.label).where(*during)
            db.execute(events.update().filter_by(id=id).values(summary=db.scalar(around)))
        if truth is None:
            kind = next(name for name, each in SOUNDS.items() if each is table)
            db.execute(summaries.delete().filter_by(name=sound_name(kind, id)))
        db.execute(packets.update().where(packets_behind(sound)).values(kept=False))
        for other in SOUNDS.values():  # Other labelled sounds nearby may still need some of these packets.
            nearby = sa.select(other).where(
                other.c.boot_id == sound.boot_id,
                other.c.truth.is_not(None),
                other.c.offset_uptime_ms > sound.onset_uptime_ms - 2 * LEAD_MS,
                other.c.onset_uptime_ms < sound.offset_uptime_ms + 2 * LEAD_MS,
            )
            for each in db.execute(nearby).all():
                db.execute(packets.update().where(packets_behind(each)).values(kept=True))
