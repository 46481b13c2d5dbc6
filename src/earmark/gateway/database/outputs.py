"""The outputs that alerts go to, and the queue of deliveries to them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from hashlib import sha256
from typing import Any

import sqlalchemy as sa

from earmark.common.errors import EarmarkError
from earmark.gateway.database.alert_schema import alerts, deliveries, outputs
from earmark.gateway.database.connection import Lock, Store, upsert

MAX_OUTPUTS = 32


class OutputKind(StrEnum):
    APPRISE = "apprise"
    WEBHOOK = "webhook"
    HOME_ASSISTANT = "home_assistant"


class DeliveryState(StrEnum):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"
    REPLACED = "replaced"  # A newer notification about the same sound took its place in the queue.


# The state is written into the query, because SQLite uses a partial index only for a literal value.
PENDING = deliveries.c.state == sa.literal_column("'pending'")


@dataclass(frozen=True)
class Target:
    """Where an output sends its alerts."""

    kind: OutputKind
    name: str
    shown: str
    url: str = field(repr=False)

    @property
    def digest(self) -> str:
        return sha256(self.url.encode()).hexdigest()

    def columns(self) -> dict[str, str]:
        return {"kind": self.kind.value, "name": self.name, "shown": self.shown, "digest": self.digest}


def list_outputs(store: Store) -> Sequence[sa.Row[Any]]:
    with store.read() as db:
        return db.execute(sa.select(outputs).order_by(outputs.c.id)).all()


def add_output(store: Store, target: Target) -> int:
    with store.write(Lock.OUTBOX) as db:
        others = db.execute(sa.select(outputs)).all()
        for other in others:
            if other.digest == target.digest or other.kind == target.kind == OutputKind.HOME_ASSISTANT:
                raise EarmarkError(f"the output {other.name} already goes there")
        if len(others) >= MAX_OUTPUTS:
            raise EarmarkError(f"a gateway has at most {MAX_OUTPUTS} outputs")
        insert = outputs.insert().values(**target.columns(), url=target.url)
        return int(db.execute(insert.returning(outputs.c.id)).scalar_one())


def remove_output(store: Store, output_id: int) -> None:
    with store.write() as db:
        _remove(db, outputs.c.id == output_id)


def register_configured(store: Store, targets: Sequence[Target]) -> None:
    """Bring the outputs up to date with those that gateway.toml names."""
    digests = [target.digest for target in targets]
    with store.write(Lock.OUTBOX) as db:
        if not store.shared:  # In a shared database, the others may come from another gateway's file.
            _remove(db, outputs.c.url.is_(None) & outputs.c.digest.not_in(digests))
        if any(target.kind == OutputKind.HOME_ASSISTANT for target in targets):
            # Home Assistant would otherwise get each alert twice.
            _remove(db, (outputs.c.kind == OutputKind.HOME_ASSISTANT) & outputs.c.url.is_not(None))
        for target in targets:
            db.execute(upsert(db, outputs).values(target.columns()).on_conflict_do_nothing())


def queue(db: sa.Connection, alert_id: int, repeat: int, now_ms: int, only: int | None = None) -> None:
    """Queue a notification for every output, or for `only` one."""
    shared = {"alert_id": alert_id, "repeat": repeat, "state": DeliveryState.PENDING, "queued_ms": now_ms}
    found = db.execute(sa.select(outputs.c.id.label("output_id"), outputs.c.name.label("output")))
    if rows := [{**row, **shared} for row in found.mappings() if only in (None, row["output_id"])]:
        db.execute(deliveries.insert(), rows)


def replace_retried(db: sa.Connection, alert_id: int) -> None:
    """Drop an alert's notifications that are being retried, so that an output's return brings no flood."""
    retried = sa.select(deliveries.c.id).where(
        deliveries.c.alert_id == alert_id, PENDING, deliveries.c.fault.is_not(None)
    )
    free = deliveries.c.id.in_(retried.with_for_update(skip_locked=True))
    db.execute(deliveries.update().where(free).values(state=DeliveryState.REPLACED))


def has_failed(db: sa.Connection, alert_id: int) -> bool:
    """Whether no output has taken this alert, because they failed or because the first was added later."""
    rows = db.execute(sa.select(deliveries.c.state, deliveries.c.fault).filter_by(alert_id=alert_id)).all()
    if not rows:
        return db.scalar(sa.select(outputs.c.id).limit(1)) is not None
    return any(row.fault for row in rows) and all(row.state != DeliveryState.DELIVERED for row in rows)


def undelivered_events(store: Store, ids: Sequence[int]) -> set[int]:
    """Those of these events that raised alerts, of which no output has taken any."""
    taken = sa.exists().where(
        deliveries.c.alert_id == alerts.c.id, deliveries.c.state == DeliveryState.DELIVERED
    )
    with store.read() as db:
        rows = db.execute(sa.select(alerts.c.event_id, taken).where(alerts.c.event_id.in_(ids))).all()
    return {id for id, _ in rows} - {id for id, delivered in rows if delivered}


def _remove(db: sa.Connection, condition: sa.ColumnElement[bool]) -> None:
    orphaned = deliveries.c.output_id.in_(sa.select(outputs.c.id).where(condition))
    failure = {"state": DeliveryState.FAILED, "fault": "the output was removed"}
    db.execute(deliveries.update().where(PENDING, orphaned).values(failure))
    db.execute(outputs.delete().where(condition))
