"""Reads the user's verdicts, which are the `truth` of events and near misses, and whether each is learned."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import sqlalchemy as sa

from earmark.gateway.database.connection import Store
from earmark.gateway.database.events import SOUNDS, named, sound_name
from earmark.gateway.database.schema import models

MAX_VERDICTS = 5000  # The latest are learned.


class Judged(NamedTuple):
    """A sound that has a verdict."""

    kind: str  # This is a key of SOUNDS.
    row: sa.Row[Any]

    @property
    def name(self) -> str:
        return sound_name(self.kind, self.row.id)


class Learned(NamedTuple):
    """The verdict that a version was given on one sound."""

    truth: str
    fault: str | None  # This says why it does not hold.


def read_verdicts(store: Store, most: int = MAX_VERDICTS) -> list[Judged]:
    """The latest sounds that have a verdict, oldest first."""
    found: list[Judged] = []
    with store.read() as db:
        for kind, table in SOUNDS.items():
            judged = named(table).where(table.c.truth.is_not(None)).order_by(table.c.onset_ms.desc())
            found += [Judged(kind, row) for row in db.execute(judged.limit(most))]
    return sorted(found, key=lambda each: (each.row.onset_ms, each.name))[-most:]


def standing_verdicts(store: Store) -> dict[str, str]:
    """The verdicts that learning would be given now, by their sounds' names."""
    found = []
    with store.read() as db:
        for kind, table in SOUNDS.items():
            rows = db.execute(
                sa.select(*table.c["onset_ms", "id", "truth"]).where(table.c.truth.is_not(None))
            )
            found += [(onset_ms, sound_name(kind, id), truth) for onset_ms, id, truth in rows]
    return {name: truth for _, name, truth in sorted(found)[-MAX_VERDICTS:]}


def learned_verdicts(store: Store, versions: Iterable[int]) -> dict[str, Learned]:
    """The verdicts that these versions were given."""
    with store.read() as db:
        stored = db.scalars(sa.select(models.c.verdicts).where(models.c.id.in_(list(versions))))
        return at_best({name: Learned(*fields) for name, fields in each.items()} for each in stored)


def at_best(given: Iterable[dict[str, Learned]]) -> dict[str, Learned]:
    """Joins the verdicts of several models. Each kind of sensor has its own, so one that holds is enough."""
    every = [pair for each in given for pair in each.items()]
    return dict(every) | {name: learned for name, learned in every if not learned.fault}


def set_aside(store: Store, label: str) -> int:
    """Takes a class out of every verdict, and returns how many there were.

    A sound that was said to be of this class is still not of the class that it raised.
    """
    with store.write() as db:
        return sum(
            db.execute(table.update().where(table.c.truth.is_not(None), about).values(truth=truth)).rowcount
            for table in SOUNDS.values()
            for about, truth in ((table.c.label == label, None), (table.c.truth == label, ""))
        )
