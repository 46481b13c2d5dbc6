"""Makes a report from the events and packets that a gateway has stored."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from earmark.common.text import as_spelt
from earmark.gateway.database.audioset_classes import Classes
from earmark.gateway.database.connection import Store, open_store
from earmark.gateway.database.events import as_event, read_events
from earmark.gateway.database.listening import listening_spans
from earmark.gateway.database.models import stored_model
from earmark.gateway.database.rules import require_label
from earmark.gateway.database.schema import events, packets
from earmark.gateway.database.sensors import find_sensor
from earmark.inference.events import Event
from earmark.inference.networks import Networks, networks_of
from earmark.inference.spans import merge
from earmark.reporting.measuring import Heard, Meter, Sound
from earmark.reporting.onsets import RHYTHMS
from earmark.reporting.periods import Periods
from earmark.reporting.report import Report
from earmark.sensor.packet import Packet

EVENTS_AT_ONCE = 50
NEARBY_MS = 40_000  # An event's packets begin within this long of it, even if a steady sound was skipped.

_LABEL = sa.func.coalesce(events.c.truth, events.c.label)
_HAS_PACKETS = sa.exists().where(
    packets.c.boot_id == events.c.boot_id,
    packets.c.uptime_ms.between(events.c.onset_uptime_ms - NEARBY_MS, events.c.offset_uptime_ms),
)


def report_data(
    data: Path, periods: Periods, labels: Sequence[str], *, sensor: str | None, days: int | None
) -> Report:
    """Report on a gateway's data folder, whether or not the gateway is running."""
    with open_store(data) as store:
        sensor_id = find_sensor(store, sensor, revoked_too=True) if sensor else None
        return stored_report(store, periods, labels, sensor_id=sensor_id, days=days)


def stored_report(
    store: Store,
    periods: Periods,
    labels: Sequence[str] = (),
    *,
    sensor_id: int | None = None,
    days: int | None = None,
) -> Report:
    """Report on the last `days`, or as far back as packets are kept. The user's corrections count."""
    labels = [as_spelt(name, Classes.read(store).labels) for name in labels]
    for label in labels:
        require_label(store, label)
    since_ms = 0 if days is None else round(1000 * periods.start_of_last(days, time.time()))
    chosen = [_LABEL.in_(labels) if labels else _LABEL != "", events.c.onset_ms >= since_ms]
    chosen += [] if sensor_id is None else [events.c.sensor_id == sensor_id]
    spans, sounds = listening_spans(store, sensor_id=sensor_id, since_ms=since_ms), defaultdict(list)
    for sensor, sound in _sounds(store, read_events(store, *chosen, _HAS_PACKETS)):
        sounds[sensor].append(sound)
        spans.setdefault(sensor, []).append((sound.event.onset, sound.event.offset))
    report = Report.of((Heard(0, merge(own), sounds[s]) for s, own in spans.items()), periods, labels)
    with store.read() as db:
        if expired := db.scalar(sa.select(sa.func.count()).select_from(events).where(*chosen, ~_HAS_PACKETS)):
            report.notes.append(f"Older events whose packets are no longer kept are left out: {expired}.")
    return report


def _sounds(store: Store, rows: Iterable[sa.Row[Any]]) -> Iterator[tuple[int, Sound]]:
    """Yield each event with its sensor. Packets are decoded only to count single sounds, a bout at a time."""
    networks = cache(lambda version: networks_of(stored_model(store, version)))
    bouts = defaultdict[int, list[sa.Row[Any]]](list)  # by boot
    for row in rows:
        if (row.truth or row.label) not in RHYTHMS:
            event = _event(row)
            yield _dated(row, Sound(event, None, [event.onset]))
            continue
        bout = bouts[row.boot_id]
        if bout and (len(bout) == EVENTS_AT_ONCE or row.onset_ms - bout[-1].offset_ms > NEARBY_MS):
            yield from _counted(store, bout, networks)
            bout.clear()
        bout.append(row)
    for bout in bouts.values():
        yield from _counted(store, bout, networks)


def _counted(
    store: Store, bout: Sequence[sa.Row[Any]], networks: Callable[[int], Networks]
) -> Iterator[tuple[int, Sound]]:
    first, last = min(row.onset_uptime_ms for row in bout), max(row.offset_uptime_ms for row in bout)
    query = sa.select(packets.c.model_id, packets.c.packet).where(
        packets.c.boot_id == bout[0].boot_id,
        packets.c.uptime_ms.between(first - NEARBY_MS, last + 1000),
        packets.c.model_id.is_not(None),
    )
    with store.read() as db:
        stored = db.execute(query.order_by(packets.c.uptime_ms)).all()
    own = list(map(_event, bout))
    if not stored:  # Retention has just deleted them.
        return map(_dated, bout, (Sound(event, None, [event.onset]) for event in own))
    meter = Meter(networks(stored[0].model_id))
    meter.add(Packet.from_bytes(row.packet) for row in stored)
    return map(_dated, bout, meter.measure(own))


def _event(row: sa.Row[Any]) -> Event:
    return replace(as_event(row._mapping), label=row.truth or row.label)


def _dated(row: sa.Row[Any], sound: Sound) -> tuple[int, Sound]:
    """Give a sound its wall time, and the level that it had before any blurring."""
    sound = sound._replace(level_db=sound.level_db if row.level_db is None else row.level_db)
    # The gateway corrects a sensor's drifting clock, so each event has its own origin.
    return row.sensor_id, sound.shifted((row.onset_ms - row.onset_uptime_ms) / 1000)
