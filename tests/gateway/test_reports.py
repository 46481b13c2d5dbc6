import csv
import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import soundfile

import earmark
from earmark.gateway.database.events import label_event, read_events
from earmark.gateway.database.schema import SensorState, boots, packets, sensor_changes
from earmark.gateway.reports import stored_report
from earmark.reporting.periods import Periods
from earmark.sensor.packet import Kind, Packet

DAYS = Periods("day", UTC)


def totals(rows, label):
    return np.sum([(r.episodes, r.count, r.seconds) for r in rows if r.label == label], axis=0).tolist()


def recorded(report):
    return sum({row.start: row.recorded_seconds for row in report.rows}.values())


def test_files_sent_at_full_speed_give_the_report_of_the_files(house, shared, tmp_path):
    clip = soundfile.read(shared / "data/esc50/audio/1-100032-A-0.ogg")[0]
    barks = np.pad(np.tile(clip[abs(clip).argmax() - 3200 :][:8000] / 2, 20), 40_000)
    (folder := tmp_path / "garden").mkdir()
    for hour in (21, 22):
        soundfile.write(folder / f"{datetime.now(UTC) - timedelta(3):%Y%m%d}_{hour}5952.wav", barks, 16_000)
    house.start()
    assert house.listen(folder, "--fast", "--timezone", "Asia/Tokyo").wait(120) == 0
    options = {"labels": "dog", "timezone": "Asia/Tokyo"}
    stored, direct = earmark.report(data=house.folder / "data", **options), earmark.report(folder, **options)
    assert [row.start for row in stored.rows] == [row.start for row in direct.rows]
    assert [(row.episodes, row.count) for row in stored.rows] == [(r.episodes, r.count) for r in direct.rows]
    assert totals(stored.rows, "dog")[1] == pytest.approx(40, abs=2)
    assert recorded(stored) == pytest.approx(recorded(direct), abs=4)
    assert not earmark.report(data=house.folder / "data", days=2, **options).rows


def test_corrections_and_retention(cli, house, alarm_wav):
    house.start()
    house.hear(alarm_wav)
    event, *_ = read_events(house.store)
    result = cli("report", "--data", house.folder / "data", "--sensor", "hall", "--format", "csv")
    assert event.label in {row["label"] for row in csv.DictReader(result.stdout.splitlines())}
    label_event(house.store, event.id, "")
    assert event.label not in {row.label for row in stored_report(house.store, DAYS).rows}
    label_event(house.store, event.id, "cat")
    assert totals(stored_report(house.store, DAYS, ["Cat"]).rows, "cat")[:2] == [1, 1]
    with house.store.write() as db:
        db.execute(packets.delete())
    report = stored_report(house.store, DAYS)
    assert not report.rows and "no longer kept" in report.notes[0]


def test_gaps_and_pauses_are_not_recorded_time(each_bench):
    """Heartbeats come for minutes 0 to 10 and 20 to 30, and the sensor is paused from 22 to 25."""
    store, sensor = each_bench.store, each_bench.enrol().sensor
    origin = round(time.time() - 3600) * 1000
    heartbeat = Packet(kind=Kind.HEARTBEAT, half=0, sequence=0, uptime_ms=0).to_bytes()
    times = dict.fromkeys(["settled_uptime_ms", "trial_origin_ms", "trial_since_ms", "trial_uptime_ms"], 0)
    with store.write() as db:
        db.execute(boots.insert().values(id=1, sensor_id=sensor, boot=1, origin_ms=origin, **times))
        for minute in (*range(11), *range(20, 31)):
            at = {"uptime_ms": minute * 60_000, "stored_ms": origin + minute * 60_000 + 50}
            db.execute(packets.insert().values(id=minute, boot_id=1, packet=heartbeat, sounds="", **at))
        for minute, state in ((22, SensorState.ACTIVE), (25, SensorState.PAUSED)):
            change = {"until_ms": origin + minute * 60_000, "room": "", "state": state.value}
            db.execute(sensor_changes.insert().values(sensor_id=sensor, **change))
    assert recorded(stored_report(store, DAYS)) == 17 * 60
    assert not stored_report(store, DAYS, sensor_id=sensor + 1).rows


@pytest.mark.parametrize("options", [{}, {"paths": "a.wav", "data": "."}, {"data": ".", "start": "modified"}])
def test_options_of_files_and_of_a_gateway_do_not_mix(options):
    with pytest.raises(earmark.EarmarkError, match="files"):
        earmark.report(**options)
