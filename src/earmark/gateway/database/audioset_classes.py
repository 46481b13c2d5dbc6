"""The AudioSet classes that the user has added to those of the models in service.

They are no part of any version, so they stay through learning, rollbacks and upgrades.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import sqlalchemy as sa

from earmark.common.errors import EarmarkError
from earmark.gateway.database.alert_schema import audioset_classes, room_rules
from earmark.gateway.database.connection import Store, upsert
from earmark.gateway.database.models import stored_model
from earmark.gateway.database.schema import rules
from earmark.gateway.database.serving import Serving, read_serving
from earmark.model import audioset
from earmark.model.classes import available_labels, find_label

ADDED = sa.select(audioset_classes.c.label).order_by(audioset_classes.c.label)


@dataclass(frozen=True)
class Classes:
    """A snapshot of the classes that the gateway detects."""

    store: Store
    serving: Serving
    added: Sequence[str]

    @classmethod
    def read(cls, store: Store) -> Self:
        with store.read() as db:
            return cls(store, read_serving(db), db.scalars(ADDED).all())

    def thresholds(self, half: int, room: str) -> dict[str, float]:
        """The default threshold of each class in a place, in the order of their scores."""
        if not (row := self.serving.get(self.serving.scope_of(half, room))):
            return {}
        added = [label for label in self.added if label in _offered(self.store, row.version)]
        # The model's own classes come first, and those that an older version scores come last.
        scored = [*_own(self.store, row.version), *added] if added else []
        return {**dict.fromkeys(scored, audioset.THRESHOLD), **row.thresholds}

    @property
    def labels(self) -> set[str]:
        return {label for scope in self.serving for label in self.thresholds(*scope)}

    @property
    def offered(self) -> set[str]:
        """The AudioSet classes that some model in service can detect, whether or not they are added."""
        return {label for row in self.serving.values() for label in _offered(self.store, row.version)}

    @property
    def steady(self) -> set[str]:
        return {label for row in self.serving.values() for label in steady_classes(self.store, row.version)}


def add_class(store: Store, name: str) -> str:
    """Detect an AudioSet class from the next packet on, and return its name as AudioSet spells it."""
    classes = Classes.read(store)
    versions = (row.version for row in classes.serving.values() if _offered(store, row.version))
    if not (version := next(versions, None)):
        raise EarmarkError("no model in use has AudioSet's classes")
    if (label := find_label(stored_model(store, version), name)) not in classes.offered:
        raise EarmarkError(f"{label}: the model has this class already")
    with store.write() as db:
        db.execute(upsert(db, audioset_classes).values(label=label).on_conflict_do_nothing())
    return label


def remove_class(store: Store, label: str) -> bool:
    """Remove an added class with its settings, and return whether there was one. Its events stay."""
    with store.write() as db:
        if found := db.execute(audioset_classes.delete().filter_by(label=label)).rowcount > 0:
            for table in (rules, room_rules):
                db.execute(table.delete().filter_by(label=label))
    return found


@lru_cache(maxsize=256)
def steady_classes(store: Store, version: int) -> tuple[str, ...]:
    return stored_model(store, version).manifest.steady


@lru_cache(maxsize=256)
def _own(store: Store, version: int) -> list[str]:
    return stored_model(store, version).labels


@lru_cache(maxsize=256)
def _offered(store: Store, version: int) -> frozenset[str]:
    model = stored_model(store, version)
    return frozenset(available_labels(model)) - set(model.labels)
