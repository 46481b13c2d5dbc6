"""One batch of envelopes, in one transaction. Between batches it holds nothing that the store does not."""

from collections.abc import Sequence
from functools import cache

import sqlalchemy as sa

from earmark.gateway.pipeline import admission, announcing, boots, records
from earmark.gateway.pipeline.batch import Arrival, Boot, Values
from earmark.gateway.pipeline.scoring import InService, Limits, Scorer
from earmark.gateway.pipeline.stitching import Stitcher
from earmark.gateway.settings import AlertSettings
from earmark.gateway.store import outbox
from earmark.gateway.store.database import Store
from earmark.gateway.store.models import active_models
from earmark.gateway.store.rules import Choices, Rule, read_choices, rules_for
from earmark.gateway.store.schema import EVERY_SENSOR, candidates, events
from earmark.link.wire import Envelope, Reason, Receipt, Status


class Pipeline:
    """For one thread."""

    def __init__(self, store: Store, alerts: AlertSettings) -> None:
        self._store, self._alerts, self._scorer = store, alerts, Scorer()
        self._events, self._candidates = Stitcher(events), Stitcher(candidates)
        self._models: dict[int, InService] = {}
        self._choices: Choices = {}
        self._limits = cache(self._make_limits)

    def ingest(self, envelopes: Sequence[Envelope], now_ms: int) -> list[Receipt]:
        """Returns once the packets are durable. Even with none, it publishes what has been held."""
        with self._store.write() as db:
            self._refresh(db)
            due, claims = boots.due_boots(db, now_ms), list(map(admission.claimed_sensor, envelopes))
            sensors = admission.lock_sensors(db, {*filter(None, claims), *(sensor for sensor, _ in due)})
            outcomes: list[Arrival | Reason] = [
                admission.authenticate(envelope, sensors[claim], now_ms)
                if claim in sensors
                else (Reason.MALFORMED if claim is None else Reason.UNKNOWN_SENSOR)
                for envelope, claim in zip(envelopes, claims, strict=True)
            ]
            readable = [each for each in admission.authentic(outcomes) if each.packet.half in self._models]
            starts = boots.load_boots(db, readable, due, now_ms)
            self._keep(db, starts, now_ms)
            notices = self._detect(db, starts, {n: row.sensor_half for n, row in sensors.items()}, now_ms)
            receipts = [
                each.receipt if isinstance(each, Arrival) else Receipt(Status.REFUSED, each)
                for each in outcomes
            ]
            senders = [claim if claim in sensors else EVERY_SENSOR for claim in claims]
            records.count_refusals(db, zip(senders, receipts, strict=True), now_ms)
            outbox.post(db, notices)
        for watcher in list(self._store.watchers) if notices else ():
            watcher.set()
        return receipts

    def _keep(self, db: sa.Connection, starts: dict[int, Boot], now_ms: int) -> None:
        """Score and write the packets that are new."""
        halves = {arrival.packet.half for boot in starts.values() for arrival in boot.arrivals}
        look_back = max((self._models[half].networks.model.manifest.look_back for half in halves), default=0)
        admission.load_neighbours(db, starts, reach=2 * look_back + 1)  # heartbeats take numbers too
        for boot in starts.values():
            for arrival in boot.arrivals:
                if admission.admit(boot, arrival, self._models[arrival.packet.half]):
                    boots.follow(boot, arrival, now_ms)
        self._scorer.score(starts.values(), self._models, self._limits_of)
        records.write_packets(db, starts.values(), now_ms)
        records.tally(db, starts.values(), now_ms)

    def _detect(
        self, db: sa.Connection, starts: dict[int, Boot], halves: dict[int, int], now_ms: int
    ) -> list[Values]:
        """Bring events and candidates up to date. Returns the rows for the outbox."""
        halves |= {b.sensor_id: b.arrivals[-1].packet.half for b in starts.values() if b.arrivals}

        def rule_of(sensor_id: int, label: str) -> Rule | None:
            return self._limits_of(sensor_id, halves[sensor_id]).rules.get(label)

        boots.restamp(db, starts.values())
        self._candidates.stitch(db, starts, self._limits_of)
        changes = announcing.release(db, starts, self._events.stitch(db, starts, self._limits_of), now_ms)
        boots.save_boots(db, starts.values())
        return announcing.announce(db, changes, rule_of, self._alerts, now_ms)

    def _refresh(self, db: sa.Connection) -> None:
        """Another process may have changed the models or the rules."""
        active, choices = active_models(db), read_choices(db)
        if choices != self._choices or active != {half: model.id for half, model in self._models.items()}:
            self._models = {half: InService(self._store, model_id) for half, model_id in active.items()}
            self._choices = choices
            self._limits.cache_clear()

    def _limits_of(self, sensor_id: int, half: int) -> Limits:
        return self._limits(sensor_id if sensor_id in self._choices else EVERY_SENSOR, half)

    def _make_limits(self, sensor_id: int, half: int) -> Limits:
        return Limits.of(rules_for(self._choices, sensor_id, self._models[half].networks.model))
