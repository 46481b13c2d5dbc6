"""Routes for each class's settings, and for counting what another threshold would have detected."""

from dataclasses import asdict
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, Field

from earmark.common.errors import EarmarkError
from earmark.gateway.alerts.preview import preview
from earmark.gateway.alerts.rules import class_rule
from earmark.gateway.database.alert_schema import SAFETY_ALARMS
from earmark.gateway.database.audioset_classes import Classes
from earmark.gateway.database.event_counting import count_events
from earmark.gateway.database.rules import (
    CANDIDATE_FLOOR,
    Rule,
    own_choices,
    read_choices,
    rules_for,
    set_rule,
)
from earmark.gateway.database.schema import EVERY_SENSOR, candidates
from earmark.gateway.database.sensors import find_room, list_sensors
from earmark.gateway.web.api.alert_rules import WEEK_MS
from earmark.gateway.web.api.shapes import Filter, Input, Score, SensorId, Text, TheGateway, TheStore, to_ms
from earmark.transport.wire_format import now_ms

router = APIRouter(tags=["classes"])


class Scope(Input):
    sensor_id: SensorId = Field(EVERY_SENSOR, description="Omit it to mean all sensors")
    room: Text = Field("", description="The sensors that are in this room, now or later")


class ClassRule(BaseModel):
    label: str
    enabled: bool
    threshold: float
    alert: bool
    alert_threshold: float
    floor: float = Field(description="Sounds of this class are recorded from this score up")
    chosen: list[str] = Field(description="The fields that were set here, and are not inherited")
    exceptions: list[int] = Field(
        description="Sensors with choices of their own for this class, or their room's"
    )
    safety: bool = Field(description="Whether its alerts repeat, and are held back by nothing")
    audioset: bool = Field(description="Whether it was added from AudioSet, and so is not validated")


class RuleChange(Input):
    """A change to a class's settings. Omitted fields stay as they are, and null restores the default."""

    enabled: bool | None = None
    threshold: Score | None = None
    alert: bool | None = None
    alert_threshold: Score | None = None


class Trial(Filter):
    label: Text
    threshold: Score
    alerts: bool = Field(False, description="Count the alerts at this alert threshold, instead of the events")


class Firings(BaseModel):
    count: int


@router.get("/classes")
def list_classes(store: TheStore, scope: Annotated[Scope, Query()]) -> list[ClassRule]:
    """List each class with its settings.

    If several sensors' models share a class, the default shown for all sensors is that of the oldest sensor's
    model.
    """
    if scope.room and scope.sensor_id != EVERY_SENSOR:
        raise EarmarkError("name a room or a sensor, but not both")
    classes, room = Classes.read(store), scope.room and find_room(store, scope.room)
    serving = classes.serving
    sensors = [
        each
        for each in list_sensors(store)
        if scope.sensor_id in (EVERY_SENSOR, each.id) and room in ("", each.room)
    ]
    if not sensors and scope.sensor_id != EVERY_SENSOR:
        raise HTTPException(404, f"sensor {scope.sensor_id}: is not enrolled")
    with store.read() as db:
        choices, own = read_choices(db), own_choices(db, room or scope.sensor_id)
    general = choices.get(EVERY_SENSOR, {})
    shown = {EVERY_SENSOR: {label: general.get(label, {}) | own.get(label, {}) for label in general | own}}
    rules: dict[str, Rule] = {}
    for place in dict.fromkeys(
        [serving.scope_of(each.sensor_half, each.room) for each in sensors] or serving
    ):
        rules = rules_for(shown if room else choices, scope.sensor_id, classes.thresholds(*place)) | rules

    def exceptions(label: str) -> list[int]:
        if room:
            return [
                each.id for each in sensors if choices.get(each.id, {}).get(label, {}) != own.get(label, {})
            ]
        return [id for id, chosen in choices.items() if id != EVERY_SENSOR and chosen.get(label)]

    return [
        ClassRule(
            label=label,
            **asdict(rule),
            chosen=list(own.get(label, {})),
            exceptions=exceptions(label),
            safety=label in SAFETY_ALARMS,
            audioset=label in classes.added and label in classes.offered,
        )
        for label, rule in sorted(rules.items(), key=lambda item: item[0].casefold())
    ]


@router.patch("/classes/{label:path}")
def change_class(
    store: TheStore, label: Text, scope: Annotated[Scope, Query()], change: RuleChange
) -> ClassRule:
    """Change a class's settings from the next packet on. Stored events stay as they are."""
    if not any(rule.label == label for rule in list_classes(store, scope)):
        raise HTTPException(404, f"{label!r}: no such class")
    set_rule(store, label, scope.room or scope.sensor_id, **change.model_dump(exclude_unset=True))
    return next(rule for rule in list_classes(store, scope) if rule.label == label)


@router.get("/firings")
def count_firings(gateway: TheGateway, trial: Annotated[Trial, Query()]) -> Firings:
    """Count the events that `threshold` would have given, whatever the threshold was at the time.

    Without `since`, the count covers the last 7 days.
    """
    if trial.threshold < CANDIDATE_FLOOR:
        scope = Scope(
            sensor_id=trial.sensor_id or EVERY_SENSOR, room="" if trial.sensor_id else trial.room or ""
        )
        floors = {rule.label: rule.floor for rule in list_classes(gateway.store, scope)}
        if trial.threshold < (floor := floors.get(trial.label, CANDIDATE_FLOOR)):
            raise HTTPException(422, f"threshold: this class's sounds are recorded only from {floor} up")
    since_ms = to_ms(trial.since) if trial.since else now_ms() - WEEK_MS
    if trial.alerts:
        settings = Rule(True, trial.threshold, True, trial.threshold)
        rule = class_rule(trial.label, settings, gateway.settings.alerts.cooldown_seconds)
        rule = rule.model_copy(update={"room": trial.room, "sensor_id": trial.sensor_id})
        until_ms = to_ms(trial.until) if trial.until else now_ms()
        return Firings(count=len(preview(gateway.store, rule, since_ms, until_ms)))
    conditions = candidates.c.onset_ms >= since_ms, *trial.conditions(candidates)
    # Naming both values of `missed` lets the database use the index columns that follow it.
    reached = candidates.c.missed.in_([False, True]), candidates.c.score >= trial.threshold
    with gateway.store.read() as db:
        at_least = db.execute(sa.select(sa.func.count()).where(*reached, *conditions)).scalar_one()
    # A sound whose packets have been deleted cannot be replayed, but it held at least one event.
    return Firings(
        count=max(at_least, count_events(gateway.store, trial.label, trial.threshold, *conditions))
    )
