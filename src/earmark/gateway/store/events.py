"""Stored events: reading them, the packets behind one, and the user's word on it."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from earmark.errors import EarmarkError
from earmark.gateway.store.database import Store
from earmark.gateway.store.schema import events, packets, sensors

PAGE = 2000
LEAD_MS = 10_000  # before an event: its first window's start, and what the detector looked back on


def read_events(store: Store, *conditions: sa.ColumnElement[bool]) -> Iterator[sa.Row[Any]]:
    """Oldest first, with `sensor` and `room`. A page at a time, so that a slow reader holds nothing up."""
    order = events.c.onset_ms, events.c.id
    named = sa.select(events, sensors.c.name.label("sensor"), sensors.c.room)
    query = first = named.join(sensors, sensors.c.id == events.c.sensor_id).where(*conditions)
    while True:
        with store.read() as db:
            page = db.execute(query.order_by(*order).limit(PAGE)).all()
        yield from page
        if len(page) < PAGE:
            return
        query = first.where(sa.tuple_(*order) > (page[-1].onset_ms, page[-1].id))


def packets_behind(sound: sa.Row[Any]) -> sa.ColumnElement[bool]:
    """Selects, from `packets`, those of an event or a candidate and the few before it."""
    span = packets.c.uptime_ms.between(sound.onset_uptime_ms - LEAD_MS, sound.offset_uptime_ms - 1)
    return sa.and_(packets.c.boot_id == sound.boot_id, span)


def label_event(store: Store, event_id: int, truth: str | None) -> None:
    """`truth` is what it really was: a label, or "" for none. None takes that back.

    Retention keeps a labelled event, and its packets.
    """
    with store.write() as db:
        event = db.execute(
            events.update().filter_by(id=event_id).values(truth=truth).returning(events)
        ).first()
        if not event:
            raise EarmarkError(f"event {event_id}: there is none")
        db.execute(packets.update().where(packets_behind(event)).values(kept=False))
        labelled = sa.select(events).where(events.c.boot_id == event.boot_id, events.c.truth.is_not(None))
        nearby = labelled.where(
            events.c.offset_uptime_ms > event.onset_uptime_ms - LEAD_MS,
            events.c.onset_uptime_ms < event.offset_uptime_ms + LEAD_MS,
        )
        for each in db.execute(nearby).all():  # events share packets
            db.execute(packets.update().where(packets_behind(each)).values(kept=True))
