import csv
import json
from datetime import UTC, datetime

import pytest
from fixtures.bench import ORIGIN_MS, detected, encrypted, home_packets

from earmark.cli import main
from earmark.gateway.database import events as stored_events
from earmark.gateway.database.sensors import enrol

NEXT_DAY_MS = ORIGIN_MS + 86_400_000


@pytest.fixture
def events(bench, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(stored_events, "PAGE", 2)
    for name, origin_ms in ("hall", ORIGIN_MS), ("=1+1", NEXT_DAY_MS):
        bench.send(encrypted(enrol(bench.store, name), home_packets(), origin_ms), batch=64)

    def events(*words):
        main(["events", "--data", str(tmp_path / "data"), *words])
        return "".join(capsys.readouterr()).splitlines()

    return events


def test_tsv_has_the_columns_of_detect_and_no_formula(events):
    rows = list(csv.DictReader(events("--format", "tsv"), delimiter="\t"))
    for name in "hall", "'=1+1":
        own = [row for row in rows if row["filename"] == name]
        found = sorted((float(row["onset"]), float(row["offset"]), row["event_label"]) for row in own)
        assert found == [(on / 1000, off / 1000, label) for on, off, label, _ in detected(home_packets())]


def test_filters_and_wall_times(events):
    expected, midnight = detected(home_packets()), datetime.fromtimestamp(NEXT_DAY_MS / 1000, UTC).isoformat()
    rows = [json.loads(line) for line in events("--format", "jsonl", "--since", midnight)]
    assert [row["filename"] for row in rows] == ["=1+1"] * len(expected)
    assert round(1000 * datetime.fromisoformat(rows[0]["time"]).timestamp()) == NEXT_DAY_MS + expected[0][0]
    assert events("--until", midnight) == events("--sensor", "hall")
    label = expected[0][2]
    lines = events("--format", "audacity", "--sensor", "hall", "--label", label)
    assert [line.split("\t")[2] for line in lines] == [each[2] for each in expected if each[2] == label]
    assert events("--label", label.replace("_", " ").title()) == events("--label", label)


def test_a_mistyped_filter_is_no_empty_list(events):
    assert "no such class" in events("--label", "dgo")[0]
    assert events("--until", "2001-01-01") == ["No event fits."]
    assert "no such sensor" in events("--sensor", "hal")[0]
