"""Routes for alert rules, their presets and their previews."""

from datetime import datetime
from typing import Any

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from earmark.common.errors import EarmarkError
from earmark.gateway.alerts.preview import preview
from earmark.gateway.alerts.rules import CONDITIONS, PRESETS, AlertRule
from earmark.gateway.alerts.sounds import MUSIC
from earmark.gateway.database import alerts as stored
from earmark.gateway.database.alert_schema import SAFETY_ALARMS
from earmark.gateway.database.connection import Store
from earmark.gateway.database.rules import require_label
from earmark.gateway.database.schema import SensorState
from earmark.gateway.database.sensors import find_room, list_sensors
from earmark.gateway.web.api.shapes import Serial, TheStore, to_time
from earmark.transport.wire_format import now_ms

WEEK_MS = 7 * 24 * 3600 * 1000
PREVIEWED = 50

router = APIRouter(tags=["alerts"])


class SavedRule(AlertRule):
    id: int


class Rehearsed(BaseModel):
    time: datetime
    sensor: str
    seconds: float = Field(description="How long the episode lasted")
    repeats: int


class Preview(BaseModel):
    count: int
    repeats: int
    latest: list[Rehearsed]


@router.get("/alert-rules")
def list_alert_rules(store: TheStore) -> list[SavedRule]:
    with store.read() as db:
        return [SavedRule(id=id, **rule) for id, rule in stored.stored_rules(db).items()]


@router.get("/alert-rules/presets")
def list_presets() -> list[AlertRule]:
    return list(PRESETS)


@router.post("/alert-rules", status_code=201)
def add_alert_rule(store: TheStore, rule: AlertRule) -> SavedRule:
    fields = _checked(store, rule)
    return SavedRule(id=stored.add_rule(store, fields), **fields)


@router.put("/alert-rules/{id}")
def replace_alert_rule(store: TheStore, id: Serial, rule: AlertRule) -> SavedRule:
    if not stored.replace_rule(store, id, fields := _checked(store, rule)):
        raise HTTPException(404, "there is no such rule")
    return SavedRule(id=id, **fields)


@router.delete("/alert-rules/{id}", status_code=204)
def delete_alert_rule(store: TheStore, id: Serial) -> None:
    if not stored.replace_rule(store, id, None):
        raise HTTPException(404, "there is no such rule")


@router.post("/alert-rules/preview")
def preview_alert_rule(store: TheStore, rule: AlertRule) -> Preview:
    """Say what a rule would have done in the last 7 days. Nothing is saved or sent."""
    decisions = preview(store, rule, now_ms() - WEEK_MS, now_ms())
    names = {sensor.id: sensor.name for sensor in list_sensors(store)}
    latest = [
        Rehearsed(
            time=to_time(round(1000 * times[0])),
            sensor=names[sensor_id],
            seconds=round(episode.offset - episode.onset, 1),
            repeats=len(times) - 1,
        )
        for sensor_id, (episode, times, _) in reversed(decisions[-PREVIEWED:])
    ]
    repeats = sum(len(decision.times) - 1 for _, decision in decisions)
    return Preview(count=len(decisions), repeats=repeats, latest=latest)


def _checked(store: Store, rule: AlertRule) -> dict[str, Any]:
    """The fields to store. A rule that is switched on must name a class and a place that exist."""
    if rule.label in SAFETY_ALARMS:
        raise EarmarkError(
            f"{rule.label}: alerts at once and repeats by itself, and no rule may hold it back"
        )
    # `AlertRule` cannot check this, because a stored rule may follow a class that is renamed to music.
    if rule.not_during_music and rule.label == MUSIC:
        raise EarmarkError("music cannot be held back by music")
    if rule.enabled:
        if rule.label not in CONDITIONS:
            require_label(store, rule.label)
        in_use = {sensor.id for sensor in list_sensors(store) if sensor.state != SensorState.REVOKED}
        if rule.sensor_id and rule.sensor_id not in in_use:
            raise EarmarkError(f"sensor {rule.sensor_id}: is not enrolled, or was revoked")
        rule = rule.model_copy(update={"room": find_room(store, rule.room) if rule.room else None})
    return rule.model_dump(mode="json")
