"""Applies the alert rules to what one sensor has just heard."""

from collections.abc import Iterator
from math import inf
from typing import Any

import sqlalchemy as sa

from earmark.gateway.alerts.decision import Previous, decide, look_back
from earmark.gateway.alerts.ledger import Ledger
from earmark.gateway.alerts.rules import LOUD_SOUND
from earmark.gateway.database.events import as_event
from earmark.gateway.database.schema import events, packets
from earmark.gateway.database.scores import LONGEST_WINDOW_MS
from earmark.gateway.ingest.batch import Boot, Values
from earmark.inference.events import Event, Seconds
from earmark.sensor.packet import Packet

MUSIC = "music"

_RECENT = sa.select(events).where(
    events.c.boot_id == sa.bindparam("boot"),
    events.c.offset_uptime_ms >= sa.bindparam("since"),
    # Adding "" stops the query planner from choosing the slower index on labels.
    (events.c.label + "").in_([sa.bindparam("label"), MUSIC]),
)
_LOUD = sa.select(packets.c.packet).where(
    packets.c.boot_id == sa.bindparam("boot"),
    packets.c.uptime_ms >= sa.bindparam("since"),
    packets.c.level_db >= sa.bindparam("level"),
)


def loud_window(stored: bytes, boot_ms: int = 0) -> Event:
    packet = Packet.from_bytes(stored)
    return Event((boot_ms + packet.uptime_ms) / 1000, (boot_ms + packet.end_ms) / 1000, LOUD_SOUND)


def judge(ledger: Ledger, boot: Boot, start: Seconds) -> Iterator[Values]:
    """Raise and repeat a rule's alerts from the uptime `start` on. Yields the events that raise one."""
    db, rule, origin_ms = ledger.db, ledger.rule, boot.clock.origin_ms
    since_ms = round(1000 * (start - look_back(rule)))
    rows = db.execute(_RECENT, {"boot": boot.id, "since": since_ms, "label": rule.label}).mappings().all()
    music = [as_event(row) for row in rows if row["label"] == MUSIC]
    own = {as_event(row): row for row in rows if row["label"] == rule.label}
    heard = list(own)
    if rule.label == LOUD_SOUND:
        loud = {"boot": boot.id, "since": since_ms - LONGEST_WINDOW_MS, "level": rule.level_db}
        heard = [loud_window(packet) for packet in db.scalars(_LOUD, loud)]
    previous = _previous(ledger, boot, max((event.offset for event in heard), default=start))
    for decision in decide(rule, heard, music, previous, start=start, origin=origin_ms / 1000):
        begun = [e for e in own if e.score >= rule.min_score and e.onset <= [*decision.times, -inf][0]]
        event: dict[str, Any] = {**own[max(begun)]} if begun and decision.is_new else {}
        ledger.record(decision, origin_ms, boot_id=boot.id, event_id=event.get("id"))
        if event:
            yield event


def _previous(ledger: Ledger, boot: Boot, now: Seconds) -> Previous:
    latest = ledger.latest
    if not latest or latest.boot_id != boot.id:
        return Previous(cooling_since=now - ledger.cooling_for())
    return Previous(
        cooling_since=-inf if ledger.undelivered else latest.raised_uptime_ms / 1000,
        notified=latest.notified_uptime_ms / 1000,
        heard_until=latest.offset_uptime_ms / 1000,
        acknowledged=latest.acknowledged_ms is not None,
    )
