from dataclasses import replace

import numpy as np
import pytest

from earmark import Detector, EarmarkError, Sensor, detect


@pytest.fixture
def packets(alarm):
    return Sensor(every_window=True).push(alarm)


@pytest.fixture
def one_event(alarm):
    """Packets in which home20 finds exactly one event."""
    return Sensor("home20", every_window=True).push(alarm)


def events_of(*pushes, **options):
    detector = Detector(**options)
    return [event for push in pushes for event in detector.push(push)] + detector.flush()


def test_an_event_is_merged_across_packets(one_event):
    (event,) = events_of(one_event, model="home20")
    assert event.label == "alarm"
    assert (event.onset, event.offset) == pytest.approx((3, 5.5), abs=0.2)


def test_one_by_one_and_with_repeats_gives_the_same(packets):
    assert events_of(*packets) == events_of(packets) == events_of(*(p for p in packets for _ in range(2)))


def test_an_event_is_known_by_the_end_of_its_window(one_event):
    detector = Detector("home20")
    assert detector.push(one_event[:2]) == []
    (known,) = detector.ongoing
    assert (known.label, known.onset) == ("alarm", events_of(one_event, model="home20")[0].onset)


def test_later_packets_do_not_change_earlier_scores(packets):
    for early, late in zip(Detector().score(packets[:2]), Detector().score(packets), strict=False):
        assert np.array_equal(early.scores, late.scores)


def test_a_missing_packet_is_ordinary(one_event):
    (event,) = events_of(one_event[1], one_event[3], model="home20")
    assert event.label == "alarm" and 2.8 < event.onset < event.offset <= 5


def test_a_restart_ends_events_and_forgets_the_past(packets):
    restarted = [replace(packet, boot=1) for packet in packets]
    assert events_of(packets[:2], restarted) == events_of(packets[:2]) + events_of(packets)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"half": 1}, "use the model that made it"),
        ({"payload": b"\x99" * 9}, "ends early"),
        ({"uptime_ms": 1}, "no later"),
    ],
)
def test_a_bad_packet_changes_nothing(packets, change, cause):
    detector = Detector()
    events = detector.push(packets[:2])
    with pytest.raises(EarmarkError, match=cause):
        detector.push([packets[2], replace(packets[3], **change)])
    assert events + detector.push(packets[2:]) + detector.flush() == events_of(packets)


def test_thresholds_can_be_replaced(alarm):
    assert "siren" in {event.label for event in detect(alarm, thresholds={"siren": 1e-6})}
    packets = Sensor().push(alarm)
    eager = Detector(thresholds={"Glass break": 1e-6})
    assert "glass_break" in {event.label for event in eager.push(packets) + eager.flush()}
    with pytest.raises(EarmarkError, match="has no class 'dgo'"):
        Detector(thresholds={"dgo": 0.5})
