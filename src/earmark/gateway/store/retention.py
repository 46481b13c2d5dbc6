"""Deletes what is too old or too much, oldest first, and never what the user has labelled."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from earmark.gateway.settings import RetentionSettings
from earmark.gateway.store.database import Lock, Store
from earmark.gateway.store.schema import boots, candidates, events, outbox, packets, sensors, split_packet_id

DAY_MS = 86_400_000
OUTBOX_MS = 2 * 3_600_000  # longer than any event stays fresh
CHUNK = 500  # rows in a transaction, so that packets never wait for long

# A file does not shrink when rows go, so size is counted in rows: at most this many bytes each, with indexes.
PACKET_BYTES, SOUND_BYTES = 700, 400

_FORGET = (
    boots.update()
    .where(boots.c.id == sa.bindparam("row"), boots.c.forgotten_sequence < sa.bindparam("sequence"))
    .values(forgotten_sequence=sa.bindparam("sequence"))
)


def sweep(store: Store, settings: RetentionSettings, now_ms: int) -> Iterator[None]:
    """Yields after each transaction."""
    size = settings.megabytes * 1e6
    limits = [
        (packets.c.stored_ms, ~packets.c.kept, settings.packet_days, 0.5 * size / PACKET_BYTES),
        (events.c.onset_ms, events.c.truth.is_(None), settings.event_days, 0.3 * size / SOUND_BYTES),
        (candidates.c.onset_ms, candidates.c.missed, settings.packet_days, 0.1 * size / SOUND_BYTES),
        (candidates.c.onset_ms, ~candidates.c.missed, settings.packet_days, 0.1 * size / SOUND_BYTES),
    ]
    for time, deletable, days, rows in limits:
        newest_first = sa.select(time).where(deletable).order_by(time.desc())
        with store.read() as db:
            too_many = db.scalar(newest_first.offset(int(rows)).limit(1))
        until_ms = max(now_ms - round(days * DAY_MS), too_many or 0)
        while _delete(store, time.table, time, deletable & (time <= until_ms)):
            yield
    while _delete(store, outbox, outbox.c.id, outbox.c.stored_ms < now_ms - OUTBOX_MS):
        yield


def make_room(store: Store, now_ms: int) -> None:
    """On a full disk, detecting matters more than old spectrograms. Events stay, as do a day's packets."""
    _delete(store, packets, packets.c.stored_ms, ~packets.c.kept & (packets.c.stored_ms < now_ms - DAY_MS))


def _delete(store: Store, table: sa.Table, order: sa.Column[Any], condition: sa.ColumnElement[bool]) -> bool:
    """One chunk. Returns whether more may be left."""
    with store.read() as db:
        ids = db.scalars(sa.select(table.c.id).where(condition).order_by(order).limit(CHUNK)).all()
    if ids:
        with store.write(Lock.RETENTION) as db:
            if table is packets:
                _forget(db, dict(map(split_packet_id, sorted(ids))))
            db.execute(table.delete().where(table.c.id.in_(ids), condition))
    return len(ids) == CHUNK


def _forget(db: sa.Connection, sequences: dict[int, int]) -> None:
    """What is no longer here to be found a duplicate must be refused as a replay."""
    owners = sa.select(boots.c.sensor_id).where(boots.c.id.in_(sequences))
    db.execute(
        sa.select(sensors.c.id).where(sensors.c.id.in_(owners)).order_by(sensors.c.id).with_for_update()
    )
    db.execute(_FORGET, [{"row": boot_id, "sequence": sequence} for boot_id, sequence in sequences.items()])
