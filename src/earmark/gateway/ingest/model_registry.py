"""Finds the model and the rules for each sensor.

Other processes can change them, so each batch checks for changes.
"""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
import sqlalchemy as sa

from earmark.common.arrays import Floats
from earmark.gateway.database.audioset_classes import ADDED, Classes, steady_classes
from earmark.gateway.database.connection import Store
from earmark.gateway.database.models import Origin, stored_model
from earmark.gateway.database.rules import Choices, Rule, read_choices, rules_for
from earmark.gateway.database.schema import EVERY_SENSOR
from earmark.gateway.database.serving import TOPS, Serving, ServingScope, read_serving
from earmark.gateway.ingest.older_classes import OlderClass, older_classes
from earmark.inference.networks import Networks, networks_of
from earmark.inference.speech_blurring import speech_detector_for
from earmark.model.classes import available_labels, with_classes


@dataclass(frozen=True)
class InService:
    store: Store
    id: int
    shipped: bool
    labels: tuple[str, ...]  # These are the model's own, those added from AudioSet, and the older ones.

    @cached_property
    def networks(self) -> Networks:
        """The model's networks, which are loaded when the first packet needs them."""
        model = stored_model(self.store, self.id)
        scored = [label for label in self.labels if label in available_labels(model)]
        return networks_of(model if scored == model.labels else with_classes(model, scored))

    @cached_property
    def older(self) -> list[OlderClass]:
        return older_classes(self.store, self.id)

    @cached_property
    def judge(self) -> Networks | None:
        """The networks that decide whether a packet may hold speech.

        If there are none, every packet is treated as speech.
        """
        if self.shipped:
            return self.networks
        model = speech_detector_for(self.networks.model)
        return networks_of(model) if model else None

    @cached_property
    def reach(self) -> int:
        """The greatest difference in sequence numbers at which one packet affects another's scores.

        It is about twice the look-back, because heartbeats use sequence numbers too.
        """
        return 2 * max(each.model.manifest.look_back for each in (self.networks, self.judge) if each) + 1


@dataclass(frozen=True)
class Limits:
    """One sensor's rules, and its thresholds for events and candidates in the model's class order."""

    rules: dict[str, Rule]
    events: Floats
    candidates: Floats
    model_id: int
    steady: tuple[str, ...]

    @cached_property
    def digest(self) -> int:
        """A number that changes whenever the same scores could give other events or candidates."""
        return zlib.crc32(self.events.tobytes() + self.candidates.tobytes(), self.model_id)

    @classmethod
    def of(cls, rules: dict[str, Rule], model_id: int, steady: tuple[str, ...]) -> Self:
        thresholds = np.array([rule.threshold for rule in rules.values()], np.float32)
        enabled = [rule.enabled for rule in rules.values()]
        floors = np.array([rule.floor for rule in rules.values()], np.float32)
        return cls(rules, np.where(enabled, thresholds, np.inf), floors, model_id, steady)


class ModelRegistry:
    def __init__(self, store: Store) -> None:
        self._store, self._classes = store, Classes(store, Serving(), [])
        self._limits = cache(self._make_limits)
        self._tops: set[int] = set()
        self._models: dict[ServingScope, InService] = {}
        self._choices: Choices = {}
        self._sensors: Mapping[int, sa.Row[Any]] = {}

    def refresh(self, db: sa.Connection, sensors: Mapping[int, sa.Row[Any]]) -> None:
        """Prepare for a batch from these sensors, and reload the versions and rules if they have changed."""
        self._sensors, tops, choices = sensors, set(db.scalars(TOPS)), read_choices(db)
        added = db.scalars(ADDED).all()
        if (tops, choices, added) != (self._tops, self._choices, self._classes.added):
            classes = Classes(self._store, read_serving(db), added)
            loaded, models = {model: model for model in self._models.values()}, {}
            for scope, row in classes.serving.items():
                labels = tuple(classes.thresholds(*scope))
                model = InService(self._store, row.version, row.origin == Origin.SHIPPED, labels)
                models[scope] = loaded.setdefault(model, model)  # This keeps its networks loaded.
            self._classes, self._models, self._tops, self._choices = classes, models, tops, choices
            self._limits.cache_clear()

    def reads(self, half: int) -> bool:
        return ServingScope(half) in self._classes.serving

    def model(self, sensor_id: int, half: int) -> InService:
        return self._models[self._scope(sensor_id, half)]

    def limits(self, sensor_id: int, half: int) -> Limits:
        chooser = sensor_id if sensor_id in self._choices else EVERY_SENSOR
        return self._limits(chooser, self._scope(sensor_id, half))

    def _scope(self, sensor_id: int, half: int) -> ServingScope:
        return self._classes.serving.scope_of(half, self._sensors[sensor_id].room)

    def _make_limits(self, sensor_id: int, scope: ServingScope) -> Limits:
        rules = rules_for(self._choices, sensor_id, self._classes.thresholds(*scope))
        version = self._models[scope].id
        return Limits.of(rules, version, steady_classes(self._store, version))
