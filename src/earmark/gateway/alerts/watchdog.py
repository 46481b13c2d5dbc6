"""Raises the alerts about sensors that have gone silent or whose battery is low."""

from collections.abc import Mapping
from time import monotonic
from typing import Any

import sqlalchemy as sa

from earmark.gateway.alerts.decision import Previous, decide
from earmark.gateway.alerts.ledger import Ledger
from earmark.gateway.alerts.rules import LOW_BATTERY, SENSOR_SILENT, AlertRule
from earmark.gateway.database.alert_schema import alerts
from earmark.gateway.database.alerts import muted_sensors
from earmark.gateway.database.connection import Lock, hold
from earmark.gateway.database.schema import SensorState, sensors
from earmark.inference.events import Event, Seconds

RECOVERY_MV = 100  # A low battery must rise by this much to count as replaced, because readings waver.
# A longer time between two checks means that the gateway was frozen or had no database, and so could not have
# heard any sensor. Only this much of it counts.
LONGEST_STEP: Seconds = 30.0

_WATCHED = sa.select(*sensors.c["id", "room", "contact_ms", "battery_mv"]).where(
    sensors.c.state == SensorState.ACTIVE, sensors.c.contact_ms.is_not(None)
)
_UNRESOLVED = sa.select(*alerts.c["id", "rule_id", "sensor_id"]).where(sa.text("unresolved"))


def is_low(rule: AlertRule, battery_mv: int | None, *, was_low: bool) -> bool:
    return 0 < (battery_mv or 0) < rule.battery_mv + was_low * RECOVERY_MV


class Watchdog:
    """Times faults by the monotonic clock, so that no change of date or stopped gateway looks like one."""

    def __init__(self) -> None:
        self._contacts: dict[int, int] = {}
        self._lasted: dict[tuple[int, int], Seconds] = {}  # The keys are the ids of a rule and a sensor.
        self._checked = monotonic()

    def check(self, db: sa.Connection, rules: Mapping[int, AlertRule], now_ms: int) -> None:
        hold(db, Lock.OUTBOX)  # Two gateways must not both raise an alert.
        watched, muted, now = db.execute(_WATCHED).all(), muted_sensors(db), monotonic()
        unresolved = {(row.rule_id, row.sensor_id): row.id for row in db.execute(_UNRESOLVED)}
        step, lasted = min(now - self._checked, LONGEST_STEP), {}
        for rule_id, rule in rules.items():
            for sensor in watched if rule.label in (SENSOR_SILENT, LOW_BATTERY) else ():
                key = rule_id, sensor.id
                known = key in unresolved or key in self._lasted
                if rule.covers(sensor.id, sensor.room) and self._is_faulty(rule, sensor, known):
                    lasted[key] = self._lasted[key] + step if key in self._lasted else 0.0
                    if sensor.id not in muted and (key in unresolved or lasted[key] >= rule.lasts_seconds):
                        _judge(Ledger(db, rule_id, rule, sensor, now_ms), lasted[key])
        if resolved := [alert_id for key, alert_id in unresolved.items() if key not in lasted]:
            db.execute(alerts.update().where(alerts.c.id.in_(resolved)).values(unresolved=False))
        self._lasted, self._checked = lasted, now
        self._contacts = {sensor.id: sensor.contact_ms for sensor in watched}

    def _is_faulty(self, rule: AlertRule, sensor: sa.Row[Any], was_faulty: bool) -> bool:
        if rule.label == LOW_BATTERY:
            return is_low(rule, sensor.battery_mv, was_low=was_faulty)
        return bool(self._contacts.get(sensor.id, sensor.contact_ms) == sensor.contact_ms)


def _judge(ledger: Ledger, lasted: Seconds) -> None:
    now, latest = ledger.now_ms / 1000, ledger.latest
    previous = Previous(cooling_since=now - ledger.cooling_for())
    if latest and latest.unresolved:
        notified = latest.notified_ms / 1000 if latest.notified_ms <= ledger.now_ms else 0
        previous = Previous(notified=notified, heard_until=now, acknowledged=bool(latest.acknowledged_ms))
    fault = Event(now - lasted, now, ledger.rule.label)
    for decision in decide(ledger.rule, [fault], previous=previous, start=now):
        if decision.times:
            ledger.record(decision, 0, unresolved=True)
