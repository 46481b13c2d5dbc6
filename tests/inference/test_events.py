import numpy as np

from earmark.inference.events import Event, merge, window_events


def events_of(*tracks, end=20.0):
    scores = np.array(tracks, np.float32).T
    return window_events(scores, np.full(len(tracks), 0.8), "ab", start=10, step=1, end=end)


def test_an_event_must_reach_its_threshold_and_then_lasts_while_it_stays_near():
    assert events_of([0.5, 0.9, 0.5, 0.1, 0.7, 0.7]) == [Event(10, 13, "a", 0.9)]


def test_classes_overlap():
    assert events_of([0.9, 0.9, 0], [0, 1, 1]) == [Event(10, 12, "a", 0.9), Event(11, 13, "b", 1)]


def test_nothing_is_found_past_the_end_of_the_sound():
    assert events_of([0.9, 0.9, 0], [0.5, 0.5, 1], end=11.5) == [Event(10, 11.5, "a", 0.9)]


def test_only_short_pauses_within_a_class_are_bridged():
    parts = [Event(2.2, 3, "a", 0.9), Event(1, 2, "a", 0.8), Event(2, 2.1, "b"), Event(3.6, 4, "a")]
    assert merge(parts) == [Event(1, 3, "a", 0.9), Event(2, 2.1, "b"), Event(3.6, 4, "a")]


def test_a_steady_class_outlasts_longer_pauses():
    parts = [Event(onset, onset + 1, label) for label in "ab" for onset in (0, 9, 20)]
    assert [event for event in merge(parts, ["b"]) if event.label == "b"] == [Event(0, 10, "b"), parts[-1]]
    assert merge(parts[:3], ["b"]) == parts[:3]
