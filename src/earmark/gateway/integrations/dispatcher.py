"""Delivers the queued alerts of one output. Each output has its own thread, so none delays another."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import sqlalchemy as sa

from earmark.gateway.alerts.rules import TEST
from earmark.gateway.database.alert_schema import alerts, deliveries, outputs
from earmark.gateway.database.alerts import NAMED
from earmark.gateway.database.connection import Store, StoreError
from earmark.gateway.database.outputs import PENDING, DeliveryState
from earmark.gateway.integrations.messages import Notification
from earmark.transport.outage import Outage, Unreachable
from earmark.transport.wire_format import now_ms

PATIENCE_SECONDS = 900  # A notification is retried for this long, which outlasts a slow restart.
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.5, 15.0
POLL_SECONDS = 0.25

# The lock keeps another gateway from sending the same notification.
_CLAIM = (
    sa.select(deliveries.c.id)
    .where(deliveries.c.id == sa.bindparam("id"), PENDING)
    .with_for_update(skip_locked=True)
)


class Sender:
    """The connection to an output, which is open inside a `with` block."""

    longest_pause = LONGEST_PAUSE_SECONDS

    def send(self, notification: Notification) -> None:
        """Raises Unreachable if the output has not taken the notification. The cause holds no secret."""
        raise NotImplementedError

    def trouble(self) -> str | None:
        """What is wrong with a standing connection, or "" if nothing is. None means that there is none."""
        return None

    def take_lost(self) -> list[Notification]:
        """The notifications that seemed delivered, but have since turned out to need sending again."""
        return []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass


@dataclass
class _Attempts:
    """A delivery's progress, timed by the monotonic clock so that a change of the date cannot end it."""

    queued: float
    due: float = 0.0
    pause: float = FIRST_PAUSE_SECONDS
    sent: bool = False  # This prevents a second copy if the database cannot record the first.


class Dispatcher:
    def __init__(self, store: Store, output: sa.Row[Any], sender: Sender, fresh_seconds: float) -> None:
        self._store, self._sender, self._outage = store, sender, Outage(f"{output.name} ({output.shown})")
        self._patience = max(PATIENCE_SECONDS, fresh_seconds)
        self._output = outputs.update().filter_by(id=output.id)
        self._pending = (
            NAMED.add_columns(
                deliveries.c.id.label("delivery"), *deliveries.c["repeat", "fault", "queued_ms"]
            )
            .join(deliveries, deliveries.c.alert_id == alerts.c.id)
            .where(PENDING, deliveries.c.output_id == output.id)
            .order_by(alerts.c.critical.desc(), deliveries.c.id)
        )
        self._requeue = (
            deliveries.update()
            .filter_by(output_id=output.id, state=DeliveryState.DELIVERED)
            .values(state=DeliveryState.PENDING)
        )
        self._attempts: dict[int, _Attempts] = {}
        self._trouble: str | None = None
        self._news, self._closing = threading.Event(), False
        self._thread = threading.Thread(target=self._run, name=f"output {output.id}", daemon=True)

    def __enter__(self) -> Self:
        self._store.watchers.add(self._news)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._store.watchers.discard(self._news)
        self._closing = True
        self._news.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._closing:
            self._news.clear()
            with suppress(StoreError):  # The pipeline reports database faults.
                if self._deliver_due():
                    continue
                for lost in self._sender.take_lost():
                    with self._store.write() as db:
                        db.execute(self._requeue.filter_by(alert_id=lost.id, repeat=lost.repeat))
                if (trouble := self._sender.trouble()) != self._trouble:
                    with self._store.write() as db:
                        db.execute(self._output.values(fault=trouble or None))
                    self._trouble = trouble
            self._news.wait(POLL_SECONDS)

    def _deliver_due(self) -> bool:
        """Try the deliveries that are due, most urgent first, and return whether there were any."""
        with self._store.read() as db:
            rows, now = db.execute(self._pending).all(), time.monotonic()
            self._attempts = {
                row.delivery: self._attempts.get(row.delivery)
                or _Attempts(now - max(0, now_ms() - row.queued_ms) / 1000)
                for row in rows
            }
            tried = False
            for row in rows:
                if self._attempts[row.delivery].due <= now and db.scalar(_CLAIM, {"id": row.delivery}):
                    self._attempt(db, row, self._attempts[row.delivery])
                    tried = True
                    # A retry that failed as before commits nothing, so the list still holds. Reading it again
                    # after each one would make an outage cost the square of the alerts that wait.
                    if not db.in_transaction() or time.monotonic() - now > POLL_SECONDS:
                        break
        return tried

    def _attempt(self, db: sa.Connection, row: sa.Row[Any], attempts: _Attempts) -> None:
        delivery = deliveries.update().filter_by(id=row.delivery)
        waited = time.monotonic() - attempts.queued
        if waited > self._patience and not attempts.sent:
            cause = row.fault or "the gateway was stopped before it could be sent"
            self._record(db, delivery.values(state=DeliveryState.FAILED, fault=cause))
        elif fault := not attempts.sent and self._send(Notification.of(row, waited)):
            self._outage.failed(fault)
            attempts.due = time.monotonic() + attempts.pause
            attempts.pause = min(2 * attempts.pause, self._sender.longest_pause)
            if fault != row.fault:
                # The delivery may have been replaced meanwhile, or its output removed.
                failed = delivery.where(PENDING).values(fault=fault)
                failed = failed.values(state=DeliveryState.FAILED) if row.label == TEST else failed
                self._record(db, failed, self._output.values(fault=fault))
        else:
            attempts.sent = True
            self._outage.over()
            delivered = delivery.values(state=DeliveryState.DELIVERED, fault=None)
            self._record(db, delivered, self._output.values(fault=None, delivered_ms=now_ms()))

    def _send(self, notification: Notification) -> str | None:
        """Returns the fault, if there is one."""
        try:
            self._sender.send(notification)
        except Unreachable as error:
            return str(error)
        except Exception as error:  # A library's own message could quote the URL, so only its type is given.
            return f"sending failed ({type(error).__name__})"
        return None

    def _record(self, db: sa.Connection, *changes: sa.Update) -> None:
        with self._store.turn:
            for change in changes:
                db.execute(change)
            db.commit()
