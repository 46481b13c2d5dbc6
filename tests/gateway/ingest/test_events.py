"""Stored events are those of `earmark detect`, whatever happens to the packets on their way."""

import random
from dataclasses import replace

import numpy as np
import pytest
from fixtures.bench import ORIGIN_MS, detected, encrypted, home_packets, rows, stored

from earmark import load_model
from earmark.gateway.database import schema
from earmark.gateway.database.base_models import add_model, use_model
from earmark.gateway.database.events import label_event
from earmark.gateway.database.rules import rules_for, set_rule
from earmark.model.event_model import DEFAULT
from earmark.sensor.packet import Kind
from earmark.transport.wire_format import ReceiptStatus

LATER_MS = ORIGIN_MS + 100_000


@pytest.fixture
def low(bench):
    """Thresholds at which any model finds long events, also in the steady tone."""
    thresholds = dict.fromkeys(add_model(bench.store, DEFAULT).labels, 0.001)
    for label, threshold in thresholds.items():
        set_rule(bench.store, label, threshold=threshold)
    return thresholds


def test_the_sound_has_every_kind_of_packet_and_events_across_windows():
    assert {packet.kind for packet in home_packets()} == set(Kind)
    assert any(offset - onset > 2500 for onset, offset, *_ in detected(home_packets()))


@pytest.mark.parametrize("batch", [1, 64])
def test_events_are_those_of_detect_at_their_wall_times(each_bench, batch):
    key = each_bench.enrol()
    receipts = each_bench.send(encrypted(key, home_packets()), batch=batch)
    assert {receipt.status for receipt in receipts} == {ReceiptStatus.STORED}
    assert stored(each_bench.store, key) == detected(home_packets())
    events = rows(each_bench.store, schema.events)
    assert {event.onset_ms - event.onset_uptime_ms for event in events} == {ORIGIN_MS}
    assert sorted(notice.event_id for notice in each_bench.notices("event")) == [event.id for event in events]


def test_order_repeats_losses_and_restarts_leave_no_trace(each_bench):
    floor = {label: rule.floor for label, rule in rules_for({}, 1, load_model().manifest.thresholds).items()}
    for seed in range(6):
        rng, key = random.Random(seed), each_bench.enrol()
        pairs = zip(home_packets(), encrypted(key, home_packets()), strict=True)
        packets, envelopes = zip(*(pair for pair in pairs if rng.random() > seed / 20), strict=True)
        jumbled = rng.sample([*envelopes, *envelopes[::3]], len(envelopes) + len(envelopes[::3]))
        for part in jumbled[::2], jumbled[1::2]:
            each_bench.restart()
            each_bench.send(part, batch=1 + seed % 3, now_ms=LATER_MS)
        assert stored(each_bench.store, key) == detected(packets)
        assert stored(each_bench.store, key, schema.candidates) == detected(packets, thresholds=floor)


def test_a_late_packet_joins_two_events_under_the_labelled_ones_id(bench, low):
    key = bench.enrol()
    steady = load_model().manifest.steady  # One missing window does not split an event of these classes.
    events = [event for event in detected(home_packets(), thresholds=low) if event[2] not in steady]
    onset, offset, label, _ = max(events, key=lambda e: e[1] - e[0])
    envelopes = encrypted(key, home_packets())
    inside = [at for at, p in enumerate(home_packets()) if p.payload and onset < p.uptime_ms < offset - 5000]
    late = envelopes.pop(inside[0])
    bench.send(envelopes)
    c = schema.events.c
    span = c.label == label, c.offset_uptime_ms > onset, c.onset_uptime_ms < offset
    _, *_, second = rows(bench.store, schema.events, *span)
    label_event(bench.store, second.id, label)
    announced = len(bench.notices("event"))
    bench.send([late], now_ms=LATER_MS)
    (whole,) = rows(bench.store, schema.events, *span)
    assert (whole.id, whole.truth, whole.onset_uptime_ms) == (second.id, label, onset)
    assert label not in [notice.label for notice in bench.notices("event")[announced:]]


def test_skipped_windows_keep_an_event_whole_in_either_order(bench, low):
    expected = detected(home_packets(), thresholds=low)
    assert expected != detected([p for p in home_packets() if p.kind != Kind.STEADY], thresholds=low)
    for direction in 1, -1:
        key = bench.enrol()
        bench.send(encrypted(key, home_packets())[::direction], now_ms=LATER_MS)
        assert stored(bench.store, key) == expected


def test_two_starts_of_a_sensor_are_never_joined(bench):
    key = bench.enrol()
    bench.send([*encrypted(key, home_packets()), *encrypted(key, home_packets())], batch=8, now_ms=LATER_MS)
    assert stored(bench.store, key) == sorted(2 * detected(home_packets()))


def test_rules_hold_by_class_and_sensor_and_near_misses_are_kept(bench):
    strict, deaf, usual = bench.enrol(), bench.enrol(), bench.enrol()
    *_, label, _ = detected(home_packets())[0]
    set_rule(bench.store, label, threshold=1.0)
    set_rule(bench.store, label, deaf.sensor, enabled=False, threshold=0.3)
    set_rule(bench.store, label, usual.sensor, threshold=load_model().manifest.thresholds[label])
    for key in strict, deaf, usual:
        bench.send(encrypted(key, home_packets()), batch=64)
    without = [event for event in detected(home_packets()) if event[2] != label]
    assert stored(bench.store, strict) == stored(bench.store, deaf) == without
    assert stored(bench.store, usual) == detected(home_packets())
    c = schema.candidates.c
    near = rows(bench.store, schema.candidates, c.sensor_id == strict.sensor, c.label == label)
    assert near
    assert all(row.missed and row.threshold == 1 for row in near)


def other_model(path, *, own_half):
    """The shipped model, with its classes' names in reverse."""
    model = load_model()
    thresholds = dict(zip(model.labels[::-1], model.manifest.thresholds.values(), strict=True))
    selector = {name: np.flip(weights) if own_half else weights for name, weights in model.selector.items()}
    manifest = replace(model.manifest, name="other", thresholds=thresholds)
    replace(model, manifest=manifest, selector=selector).save(path)
    return load_model(path)


def test_models_run_side_by_side_and_outlive_their_files(bench, tmp_path):
    model = other_model(path := tmp_path / "other.model", own_half=True)
    usual, special = bench.enrol(), bench.enrol(model=path)
    path.unlink()
    its_packets = [replace(packet, half=model.sensor_half_id) for packet in home_packets()]
    pairs = zip(encrypted(usual, home_packets()), encrypted(special, its_packets), strict=True)
    bench.send([envelope for pair in pairs for envelope in pair], batch=6)
    assert stored(bench.store, usual) == detected(home_packets())
    assert stored(bench.store, special) == detected(its_packets, model=model) != detected(home_packets())


def test_a_running_pipeline_changes_over_to_another_model(bench, tmp_path):
    before, after = bench.enrol(), bench.enrol()
    bench.send(encrypted(before, home_packets()), batch=64)
    model = other_model(tmp_path / "other.model", own_half=False)
    use_model(bench.store, tmp_path / "other.model")
    bench.send(encrypted(after, home_packets()), batch=64)
    assert stored(bench.store, after) == detected(home_packets(), model=model)
