"""A store and a pipeline with no threads and no clock of their own, and packets to give them."""

from dataclasses import replace
from functools import cache
from itertools import chain, count

import numpy as np
import pytest
import sqlalchemy as sa

from earmark import Detector, Sensor
from earmark.data import synthetic
from earmark.gateway.pipeline.ingest import Pipeline
from earmark.gateway.settings import AlertSettings
from earmark.gateway.store import schema
from earmark.gateway.store.database import Store
from earmark.gateway.store.sensors import enrol
from earmark.link.wire import Envelope
from earmark.sensor.policy import Listening
from earmark.sensor.seal import Sealer

ORIGIN_MS = 1_800_000_000_000


@cache
def home_packets():
    """A minute with short and long events, a silence, and a steady tone whose windows are skipped."""
    rng, rate = np.random.default_rng(0), synthetic.RATE
    mix = rng.normal(0, 0.001, 60 * rate)
    sounds = synthetic.knock, synthetic.smoke_alarm, synthetic.siren, synthetic.music, synthetic.co_alarm
    for onset, make in zip((1, 4, 11, 18, 24), sounds, strict=True):
        wave = make(rng)
        mix[onset * rate :][: len(wave)] += 0.2 * wave / abs(wave).max()
    mix[30 * rate : 37 * rate] = 0
    mix[40 * rate :] += 0.2 * np.sin(2 * np.pi * 3100 * np.arange(20 * rate) / rate)
    return tuple(chain.from_iterable(Sensor(listening=Listening(heartbeats=True)).stream([mix])))


def end_ms(packet):
    return packet.uptime_ms + packet.heard_ms


def repeated(packets, times):
    span = end_ms(packets[-1])
    every = (replace(p, uptime_ms=p.uptime_ms + turn * span) for turn in range(times) for p in packets)
    return [replace(packet, sequence=number) for number, packet in enumerate(every)]


def sealed(key, packets, origin_ms=ORIGIN_MS):
    """One start of a sensor, with each packet received as its window ends."""
    sealer = Sealer(key.key, sensor=key.sensor)
    return [Envelope(sealer.seal(packet), origin_ms + end_ms(packet)) for packet in packets]


def detected(packets, **options):
    """What `earmark detect` makes of the packets, in the form of `stored`."""
    detector = Detector(**options)
    events = detector.push(packets) + detector.flush()
    return sorted((round(1000 * e.onset), round(1000 * e.offset), e.label, e.score) for e in events)


def rows(store, table, *conditions):
    with store.read() as db:
        return db.execute(sa.select(table).where(*conditions).order_by(*table.primary_key)).all()


def stored(store, key, table=schema.events):
    found = rows(store, table, table.c.sensor_id == key.sensor)
    return sorted((row.onset_uptime_ms, row.offset_uptime_ms, row.label, row.score) for row in found)


class Bench:
    def __init__(self, store):
        self.store, self._numbers = store, count()
        self.restart()

    def restart(self, **alerts):
        self.pipeline = Pipeline(self.store, AlertSettings(**alerts))

    def enrol(self, **options):
        return enrol(self.store, f"sensor {next(self._numbers)}", **options)

    def send(self, envelopes, *, batch=1, now_ms=None):
        """Unless told otherwise, the gateway gets each batch as soon as its last packet was received."""
        batches = (envelopes[at : at + batch] for at in range(0, len(envelopes), batch))
        return [r for part in batches for r in self.pipeline.ingest(part, now_ms or part[-1].received_ms)]

    def notices(self, kind):
        return rows(self.store, schema.outbox, schema.outbox.c.kind == kind)


@pytest.fixture
def bench(tmp_path):
    with Store(tmp_path / "data") as store:
        yield Bench(store)


@pytest.fixture
def each_bench(tmp_path, database):
    with Store(tmp_path / "data", database) as store:
        yield Bench(store)
