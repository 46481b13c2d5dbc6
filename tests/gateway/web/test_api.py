import csv
import io
import json
from contextlib import ExitStack
from datetime import datetime, time, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import numpy as np
import pytest
import sqlalchemy as sa
from fixtures.programs import eventually
from hypothesis import given
from hypothesis import strategies as st

from earmark import detect, load_model
from earmark.common.spreadsheet_escaping import escape_formula
from earmark.gateway.database import schema
from earmark.gateway.database.events import PAGE
from earmark.gateway.web.api import days, stream
from earmark.gateway.web.server import Server
from earmark.inference.speech_blurring import blur
from earmark.sensor.packet import Packet
from earmark.transport.wire_format import Envelope, now_ms

DAY_MS = 86_400_000


@pytest.fixture
def stored(open_site, database):
    """For what depends on SQL: on SQLite, and then on PostgreSQL."""
    return open_site(database=database)


def notices(response):
    lines = (line.partition(": ")[2] for line in response.iter_lines() if line.startswith(("event", "data")))
    return ((kind, json.loads(data)) for kind, data in zip(lines, lines, strict=False))


def test_events_are_those_that_detect_finds(stored, soundscape):
    stored.hear()
    listed = stored.get("events")["events"][::-1]
    onsets = [datetime.fromisoformat(event["onset"]).timestamp() for event in listed]
    assert onsets == sorted(onsets)
    # Events that start together have no stated order.
    found = sorted(listed, key=lambda event: (datetime.fromisoformat(event["onset"]), event["label"]))
    expected = sorted(detect(soundscape), key=lambda event: (event.onset, event.label))
    assert [(e["label"], e["score"], e["room"]) for e in found] == [
        (e.label, e.score, "Hall") for e in expected
    ]
    assert np.diff(onsets) == pytest.approx(np.diff([event.onset for event in expected]), abs=0.002)


@pytest.mark.parametrize("path", ["days", "near-misses"])
@pytest.mark.parametrize("query", [{"room": "Hall"}, {"room": "Hall", "label": "dog"}, {"sensor_id": 1}])
def test_a_filter_reads_no_rows_that_it_rejects(shared_site, path, query):
    statements = []

    def keep(db, cursor, statement, parameters, context, many):
        # The gateway's own threads, such as retention's, query the same tables meanwhile.
        if "WITH RECURSIVE labels" in statement or "FROM candidates JOIN sensors" in statement:
            statements.append((statement, parameters))

    sa.event.listen(shared_site.store.engine, "before_cursor_execute", keep)
    shared_site.get(path, **query)
    sa.event.remove(shared_site.store.engine, "before_cursor_execute", keep)
    with shared_site.store.read() as db:
        plans = [db.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", values).all() for sql, values in statements]
    steps = [step.detail for plan in plans for step in plan if "_by_" in step.detail]
    assert steps and all("COVERING INDEX" in step for step in steps), steps


def test_pages_neither_skip_nor_repeat_while_events_arrive(stored):
    stored.invent(*({"onset_ms": now_ms() // 1000 * 1000 - 9000 + number % 3} for number in range(20)))
    whole, paged, query = stored.get("events")["events"], [], {}
    while query.get("cursor", True):
        page = stored.get("events", limit=4, **query)
        paged, query = paged + page["events"], {"cursor": page["next"]}
        stored.invent({})
    assert paged == whole and len(whole) == 20


@pytest.mark.parametrize(("path", "missed"), [("events", None), ("near-misses", True)])
def test_filters(stored, path, missed):
    at = now_ms() // 1000 - 100
    sounds = {}, {"sensor_id": 2}, {"sensor_id": 2, "label": "cat"}
    stored.invent(*(sound | {"onset_ms": 1000 * (at + n)} for n, sound in enumerate(sounds)), missed=missed)
    stored.invent({}, missed=False)

    def ids(**query):
        return [sound["id"] for sound in stored.get(path, **query)[path.replace("-", "_")]]

    assert ids() == [3, 2, 1]
    assert ids(sensor_id=1) == ids(room="Hall") == ids(until=at + 1) == [1]
    assert ids(room="Kitchen", label="dog") == ids(since=at + 1, until=at + 2) == [2]
    assert ids(label="' OR 1=1 --") == []


def test_bad_requests_get_one_line_that_names_the_cause(site):
    queries = [
        *("events?limit=0", "events?limit=1001", "events?cursor=x", "events?lable=dog", "events?label=%00"),
        *("events?since=2027-01-01T00:00", f"events?sensor_id={2**70}", "days?days=93", "days?zone=Mars"),
        *("days?zone=Europe", "days?zone=../x", "days?zone=", f"days?zone={'a' * 300}", "days?zone=%00"),
        "firings?threshold=nan&label=dog",
    ]
    for query in queries:
        answer = site.api.get(f"/api/{query}")
        assert answer.status_code == 422, query
        assert answer.json()["detail"].startswith(query.partition("?")[2].partition("=")[0])
    for path in "events/9", "events/9/evidence", "near-misses/9/evidence", "sensors/9", "classes?sensor_id=9":
        assert site.api.get(f"/api/{path}").status_code == 404
    assert site.get("events", since="0001-01-01T00:00+14:00", until="9999-12-31T23:59-14:00")["events"] == []


def test_evidence_has_the_spectrogram_and_the_scores_that_fired(stored):
    stored.hear()
    model = load_model()
    settings = model.manifest.sensor
    for event in stored.get("events")["events"]:
        evidence = stored.get(f"events/{event['id']}/evidence")
        scores = {each["label"]: each["score"] for each in evidence["classes"]}
        assert scores[event["label"]] == event["score"]
        assert sorted(scores) == sorted(model.labels) and [*scores.values()] == sorted(scores.values())[::-1]
        assert datetime.fromisoformat(evidence["windows"][0]["start"]) <= datetime.fromisoformat(
            event["onset"]
        )
        for window in evidence["windows"]:
            assert np.shape(window["decibels"]) == (settings.frames, len(evidence["band_hertz"]))
            assert sum(window["selected"]) == settings.selected * settings.block
    stored.invent({"onset_ms": now_ms()})
    assert stored.get(f"events/{stored.get('events')['events'][0]['id']}/evidence")["windows"] == []


def test_an_event_is_shown_as_it_was_decided_whatever_changes_later(stored):
    stored.hear()
    events = stored.get("events", room="hall")["events"]
    label, paths = events[0]["label"], [f"events/{event['id']}/evidence" for event in events]

    def decided():
        classes = [each for path in paths for each in stored.get(path)["classes"]]
        return [each | {"enabled": None} for each in classes if each["score"] > 0.25]

    before, settings = decided(), load_model().manifest.sensor
    with stored.store.write() as db:
        for row in db.execute(schema.packets.select().where(schema.packets.c.model_id.is_not(None))).all():
            blurred = blur(Packet.from_bytes(row.packet), settings).to_bytes()
            db.execute(schema.packets.update().filter_by(id=row.id).values(packet=blurred))
    stored.api.patch("/api/sensors/1", json={"room": "Attic"}).raise_for_status()
    stored.api.patch(f"/api/classes/{label}", json={"threshold": 1, "enabled": False}).raise_for_status()
    assert stored.get("events", room="Hall")["events"] == events and decided() == before
    assert stored.get("rooms") == ["Attic", "Hall", "Kitchen"]
    row = next(csv.DictReader(io.StringIO(stored.api.get("/api/events.csv?room=Hall").text)))
    assert all(float(row[name]) == events[-1][name] for name in ("level_db", "model_version"))


def test_a_long_sound_is_found_by_its_end(stored):
    stored.hear()
    latest, *_ = stored.get("events")["events"]
    with stored.store.write() as db:
        db.execute(schema.events.update().values(onset_ms=now_ms() - DAY_MS))
    end = datetime.fromisoformat(latest["offset"])
    for seconds, found in (-0.1, True), (0, False):
        page = stored.get("events", ends_after=(end + timedelta(seconds=seconds)).isoformat())
        assert (latest["id"] in [each["id"] for each in page["events"]]) == found


def test_a_stricter_threshold_makes_near_misses_for_that_sensor_alone(stored):
    stored.hear(age_ms=DAY_MS)
    event = max(
        (each for each in stored.get("events")["events"] if each["score"] < 1), key=lambda each: each["score"]
    )
    label, path = event["label"], f"/api/classes/{event['label']}?sensor_id=2"
    assert stored.api.patch(path, json={"threshold": 1}).json()["chosen"] == ["threshold"]
    stored.hear(stored.hob)
    misses = stored.get("near-misses", sensor_id=2, label=label)["near_misses"]
    assert (event["score"], 1) in [(miss["score"], miss["threshold"]) for miss in misses]
    assert stored.get(f"near-misses/{misses[0]['id']}/evidence")["windows"]
    general = next(rule for rule in stored.get("classes") if rule["label"] == label)
    assert (general["threshold"], general["exceptions"]) == (event["threshold"], [2])
    assert stored.api.patch(path, json={"threshold": None}).json()["threshold"] == event["threshold"]
    for change in {"threshold": 0}, {"threshold": 2}, {"treshold": 0.5}:
        assert stored.api.patch(path, json=change).status_code == 422


def test_firings_count_last_weeks_sounds_that_reached_a_threshold(stored):
    stored.invent({"score": 0.3}, {"score": 0.4, "sensor_id": 2}, missed=True)
    stored.invent({}, {"label": "cat"}, {"onset_ms": now_ms() - 8 * DAY_MS}, missed=False)
    counts = [stored.get("firings", label="dog", threshold=t)["count"] for t in (0.3, 0.4, 0.9, 0.91)]
    assert counts == [3, 2, 1, 0]
    assert stored.get("firings", label="dog", threshold=0.3, sensor_id=2)["count"] == 1


def test_days_follow_the_viewers_zone_across_a_change_of_the_clocks(stored, monkeypatch):
    zone = ZoneInfo("Pacific/Auckland")
    today = datetime.now(zone).date()
    dates = [today - timedelta(back) for back in range(2, 360)]
    midnights = {date: datetime.combine(date, time(), zone) for date in dates}
    odd = next(date for date in dates[1:] if midnights[date].dst() != midnights[date + timedelta(1)].dst())
    start, end = (round(1000 * midnights[odd + timedelta(n)].timestamp()) for n in (0, 1))
    stored.invent(*({"onset_ms": ms} for ms in (start - 1, start, end - 1, end)))
    stored.invent({"onset_ms": start, "label": "cat", "sensor_id": 2})
    monkeypatch.setattr(days, "_today", lambda _: odd + timedelta(1))
    found = stored.get("days", days=4, zone=zone.key)
    assert [day["counts"] for day in found] == [{}, {"dog": 1}, {"cat": 1, "dog": 2}, {"dog": 1}]
    assert found[2]["date"] == odd.isoformat()
    assert stored.get("days", days=2, zone=zone.key, room="Kitchen")[0]["counts"] == {"cat": 1}


def test_sensors_show_their_traffic_and_refusals_but_no_key(stored):
    sent = stored.envelopes()
    stored.post([*sent[:2], *sent[3:], Envelope(sent[2].encrypted[:-1], 0), Envelope(b"noise", 0)])
    door, hob = sensors = stored.get("sensors")
    assert (door["online"], door["packets"], door["lost"]) == (True, len(sent) - 1, 1)
    assert (hob["online"], hob["last_contact"]) == (False, None)
    assert not any("key" in sensor for sensor in sensors)
    refusals = {(each["sensor_id"], each["reason"]) for each in eventually(lambda: stored.get("refusals"))}
    assert refusals == {(1, "wrong_key"), (None, "malformed")}
    taken = stored.api.patch("/api/sensors/1", json={"name": "hob", "room": "Attic"})
    assert taken.json() == {"detail": "hob: a sensor has this name already"}
    assert stored.api.patch("/api/sensors/1", json={"name": "porch", "room": "a" * 65}).status_code == 400
    assert (stored.get("sensors/1")["name"], stored.get("sensors/1")["room"]) == (door["name"], "Hall")


def test_the_export_has_every_event_in_local_time(stored):
    stored.api.patch("/api/sensors/1", json={"name": '=cmd|"x",é', "room": "-1+1"}).raise_for_status()
    first_ms = now_ms() // DAY_MS * DAY_MS - DAY_MS
    stored.invent(*({"onset_ms": first_ms + number // 7} for number in range(PAGE + 5)), {"label": "cat"})
    stored.api.patch("/api/events/1", json={"truth": "@cat"}).raise_for_status()
    answer = stored.api.get("/api/events.csv", params={"label": "dog", "zone": "Asia/Calcutta"})
    rows = list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"))))
    assert [int(row["id"]) for row in rows] == list(range(1, PAGE + 6))
    assert (rows[0]["sensor"], rows[0]["room"], rows[0]["truth"]) == ('\'=cmd|"x",é', "'-1+1", "'@cat")
    assert rows[0]["onset"].endswith("T05:30:00.000+05:30")


@given(st.text("=+-@;,\"' \t\r\na1"), st.sampled_from(",;\t"))
def test_no_cell_is_a_formula_whatever_the_separator(text, separator):
    csv.writer(line := io.StringIO()).writerow([1, escape_formula(text), 2])
    for row in csv.reader(io.StringIO(line.getvalue(), newline=""), delimiter=separator):
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in row)
    assert escape_formula(text).replace("'", "") == text.replace("'", "")


@pytest.mark.parametrize(("age_ms", "fresh"), [(0, True), (DAY_MS, False)])
def test_the_stream_has_each_event_once(site, soundscape, age_ms, fresh):
    with site.api.stream("GET", "/api/stream") as response:
        site.hear(age_ms=age_ms)
        started = (event for kind, event in notices(response) if kind == "event")
        streamed = list(islice(started, len(detect(soundscape))))
    assert sorted(event["id"] for event in streamed) == sorted(e["id"] for e in site.get("events")["events"])
    assert streamed[-1]["fresh"] == fresh


def test_streams_are_limited_freed_and_ended_with_the_server(site, monkeypatch, caplog):
    monkeypatch.setattr(stream, "MAX_STREAMS", 1)
    with site.api.stream("GET", "/api/stream"):
        assert site.api.get("/api/stream").status_code == 429
    eventually(lambda: not site.store.watchers)
    with ExitStack() as stack:
        with Server(site.gateway) as server:
            response = stack.enter_context(site.api.stream("GET", f"{server.url}/api/stream"))
        assert response.status_code == 200 and not list(notices(response))
    assert not caplog.records
