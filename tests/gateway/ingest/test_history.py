"""What was decided about a sound stays as it was, whatever changes afterwards."""

import numpy as np
import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from fixtures.bench import ORIGIN_MS, detected, encrypted, home_packets, rows, stored

from earmark import Sensor, load_model
from earmark.datasets.synthetic_nature import water
from earmark.gateway.database import schema, sensors
from earmark.gateway.database.connection import Store
from earmark.gateway.database.event_counting import count_events
from earmark.gateway.database.events import read_events, stored_packets
from earmark.gateway.database.rooms import in_room, list_rooms
from earmark.gateway.database.rules import set_rule
from earmark.gateway.database.schema import SensorState
from earmark.gateway.database.scores import WindowScores
from earmark.gateway.database.sensors import list_sensors, set_room, set_state
from earmark.sensor.packet import Kind
from earmark.transport.wire_format import Envelope, Reason

LATER_MS = ORIGIN_MS + 200_000


@pytest.fixture
def at(monkeypatch):
    """Sets the time, as the sensor's uptime, at which sensors are changed and listed."""
    return lambda uptime_ms: monkeypatch.setattr(sensors, "now_ms", lambda: ORIGIN_MS + uptime_ms)


def test_an_event_keeps_its_room_even_if_it_arrives_after_the_move(each_bench, at):
    key, store = each_bench.enrol(room="Hall"), each_bench.store
    envelopes = encrypted(key, home_packets())
    each_bench.send(envelopes[:2])
    at(20_000)
    set_room(store, key.sensor, "Küche")
    each_bench.send(envelopes[2:], batch=64, now_ms=LATER_MS)
    found = {(event.onset_uptime_ms < 20_000, event.room) for event in read_events(store)}
    assert found == {(True, "Hall"), (False, "Küche")}
    assert {event.room for event in read_events(store, in_room(schema.events, " KÜCHE"))} == {"Küche"}
    assert list_rooms(store) == ["Hall", "Küche"]


def test_a_room_has_one_spelling_which_can_be_changed(bench):
    first, _ = bench.enrol(room="kitchen"), bench.enrol(room="KITCHEN")
    bench.send(encrypted(first, home_packets()), batch=64)
    assert {sensor.room for sensor in list_sensors(bench.store)} == {"kitchen"}
    set_room(bench.store, first.sensor, "Kitchen")
    assert {each.room for each in (*list_sensors(bench.store), *read_events(bench.store))} == {"Kitchen"}


def test_nothing_heard_during_a_pause_is_kept_however_late_it_arrives(each_bench, at):
    key = each_bench.enrol()
    for uptime_ms, state in (9000, SensorState.PAUSED), (21_000, SensorState.ACTIVE):
        at(uptime_ms)
        set_state(each_bench.store, key.sensor, state)
    receipts = each_bench.send(encrypted(key, home_packets()), batch=64, now_ms=LATER_MS)
    outside = [packet for packet in home_packets() if packet.end_ms <= 9000 or packet.uptime_ms >= 21_000]
    assert [r.reason == Reason.PAUSED for r in receipts] == [p not in outside for p in home_packets()]
    assert stored(each_bench.store, key) == detected(outside) != detected(home_packets())


def test_a_resume_that_overtakes_a_waiting_batch_lets_nothing_of_the_pause_in(bench, at):
    key, (packet, *_) = bench.enrol(), home_packets()
    for uptime_ms, state in (0, SensorState.PAUSED), (packet.end_ms + 50, SensorState.ACTIVE):
        at(uptime_ms)
        set_state(bench.store, key.sensor, state)
    assert [receipt.reason for receipt in bench.send(encrypted(key, [packet]))] == [Reason.PAUSED]


@pytest.mark.parametrize("change", [{"enabled": False}, {"threshold": 1.0}])
def test_late_and_steady_packets_leave_stored_events_alone_after_a_change_of_rules(bench, change):
    key, labels = bench.enrol(), load_model().labels
    envelopes = encrypted(key, home_packets())
    steady = next(at for at, packet in enumerate(home_packets()) if packet.kind == Kind.STEADY)
    bench.send([envelopes[0], *envelopes[2:steady]])
    before = rows(bench.store, schema.events)
    for label in labels:
        set_rule(bench.store, label, **change)
    bench.send([envelopes[1], envelopes[steady]], now_ms=LATER_MS)
    assert before and rows(bench.store, schema.events) == before


def test_an_event_keeps_its_scores_threshold_level_and_version(bench):
    bench.send(encrypted(bench.enrol(), home_packets()))
    for event in rows(bench.store, schema.events):
        windows = stored_packets(bench.store, event)
        peaks = [
            WindowScores.from_row(row).peaks(
                event.onset_uptime_ms - row.uptime_ms, event.offset_uptime_ms - row.uptime_ms
            )
            for row in windows
        ]
        assert max(each.get(event.label, 0) for each in peaks) == event.score
        assert event.threshold == load_model().manifest.thresholds[event.label]
        assert event.model_id == windows[-1].model_id
        assert -60 < event.level_db < -10


def test_the_stored_scores_give_the_events_of_any_other_threshold(each_bench):
    each_bench.send(encrypted(each_bench.enrol(), home_packets()), batch=64)
    for threshold in 0.25, 0.5, 0.8:
        events = detected(home_packets(), thresholds=dict.fromkeys(load_model().labels, threshold))
        for label in load_model().labels:
            assert count_events(each_bench.store, label, threshold) == sum(e[2] == label for e in events)


@pytest.mark.parametrize("order", [1, -1])
def test_a_steady_sound_stays_one_event_across_a_pause(each_bench, order):
    rng, key = np.random.default_rng(0), each_bench.enrol()
    tap, pause = (0.05 * (wave := water(rng)) / wave.std()), np.zeros(6 * 16000)
    packets = Sensor().push(np.concatenate([tap, pause, tap, pause]))
    each_bench.send(encrypted(key, packets)[::order], now_ms=LATER_MS)
    assert stored(each_bench.store, key) == detected(packets)
    ((onset, offset, *_),) = [event for event in detected(packets) if event[2] == "running_water"]
    assert offset - onset > 12_000
    threshold = load_model().manifest.thresholds["running_water"]
    assert count_events(each_bench.store, "running_water", threshold) == 1


@pytest.mark.parametrize("level_db", [-60, -30, -6])
def test_a_sensor_has_a_level_which_a_backlog_does_not_replace(bench, level_db):
    key, noise = bench.enrol(), np.random.default_rng(0).normal(0, 0.5**0.5, 80_000)
    packets = Sensor(every_window=True).push(noise * 10 ** (level_db / 20))
    bench.send(encrypted(key, packets))
    bench.send(encrypted(key, home_packets()[:2], ORIGIN_MS - 60_000), now_ms=LATER_MS)
    assert list_sensors(bench.store)[0].level_db == pytest.approx(level_db, abs=3)


def test_loss_is_that_of_the_last_packets_and_late_ones_make_up_for_it(bench):
    envelopes = encrypted(bench.enrol(), Sensor(every_window=True).push(np.zeros(60 * 40_000)))
    bench.send([*envelopes[:40], *envelopes[44::5]], batch=64)
    assert list_sensors(bench.store)[0].recent_loss == 16 / 20
    bench.send(envelopes[50:], batch=64)
    assert list_sensors(bench.store)[0].recent_loss == 8 / 20


def test_a_wrong_key_is_told_from_being_offline(each_bench, at):
    right, *others = encrypted(each_bench.enrol(), home_packets())
    each_bench.send([Envelope(right.encrypted[:-1] + bytes([right.encrypted[-1] ^ 1]), right.received_ms)])
    for uptime_ms, refusal in (3000, "wrong_key"), (900_000, None), (6000, "wrong_key"):
        at(uptime_ms)
        assert list_sensors(each_bench.store)[0].refusal == refusal
    each_bench.send(others[:1])
    assert list_sensors(each_bench.store)[0].refusal is None


def test_a_version_1_database_gets_rooms_and_versions_for_its_events(tmp_path, database, monkeypatch):
    config = Config()
    config.set_main_option("script_location", "earmark.gateway.database:migrations")
    with monkeypatch.context() as patch:
        patch.setattr(Store, "_migrate", lambda _: None)
        with Store(tmp_path, database) as store, store.write() as db:
            config.attributes["connection"] = db
            command.upgrade(config, "0001")

            def insert(name, /, **values):
                table = sa.Table(name, sa.MetaData(), autoload_with=db)
                blank = {column.name: column.type.python_type() for column in table.c if not column.nullable}
                db.execute(table.insert(), blank | values)

            for number, room in enumerate(["Küche", "KÜCHE"], 1):
                insert("sensors", id=number, name=room, room=room)
                insert("events", id=number, sensor_id=number, boot_id=number, onset_uptime_ms=3000)
            insert("packets", id=1, boot_id=1, uptime_ms=2500, model_id=7)
    with Store(tmp_path, database) as store:
        assert [(e.room, e.model_id) for e in read_events(store)] == [("Küche", 7), ("Küche", None)]
        assert list_rooms(store) == ["Küche"]
