from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark import Detector, Packet, Sensor, audio, detect, load_model
from earmark.datasets.tables import read_table
from earmark.inference.events import merge
from earmark.inference.windows import ScoredWindow, events_in, held_windows
from earmark.sensor import policy
from earmark.sensor.packet import Kind
from earmark.sensor.policy import Listening

RATE, WINDOW_MS = 16000, 2500
WAKING = Listening(wake_level=600, wake_ms=5, low_battery=160, heartbeats=True)


def hiss(seconds, level=0.003, seed=0):
    return np.random.default_rng(seed).normal(0, level, round(seconds * RATE)).astype(np.float32)


def tone(seconds, level, hertz=3000):
    return (level * np.sin(2 * np.pi * hertz * np.arange(round(seconds * RATE)) / RATE)).astype(np.float32)


def over(background, sound, at):
    mix = background.copy()
    mix[round(at * RATE) :][: len(sound)] += sound
    return mix


def sent(samples, *, battery=0, **options):
    sensor = Sensor(**options)
    sensor.battery = battery
    return sensor.push(samples) + sensor.flush()


def spans(packets, kind=Kind.SOUND):
    return [(p.uptime_ms, p.uptime_ms + p.heard_ms) for p in packets if p.kind == kind]


def test_silence_and_dither_send_nothing():
    dither = np.random.default_rng(0).integers(-1, 2, 10 * RATE) / 2**15
    assert sent(np.zeros(10 * RATE)) == sent(dither) == []


@pytest.mark.parametrize("seconds", [0.01, 1, 2.5])
def test_the_first_window_is_sent_however_short(seconds):
    assert spans(sent(hiss(seconds))) == [(0, round(seconds * 1000))]


@pytest.mark.parametrize("level", [3e-4, 0.003, 0.2])
def test_a_steady_sound_is_sent_ever_more_rarely_and_every_moment_is_accounted_for(level):
    packets = sent(hiss(120, level))
    assert [start / 1000 for start, _ in spans(packets)] == [0, 2.5, 7.5, 15, 27.5, 50, 82.5, 115]
    every = [(p.uptime_ms, p.uptime_ms + p.heard_ms) for p in packets]
    assert all(before[1] == after[0] for before, after in pairwise(every)) and every[-1][1] == 120_000
    assert [packet.sequence for packet in packets] == list(range(len(packets)))
    assert all(bool(packet.payload) == (packet.kind == Kind.SOUND) for packet in packets)


def test_the_windows_sent_are_those_of_every_window():
    every = {p.uptime_ms: p.payload for p in sent(hiss(20), every_window=True)}
    assert len(every) == 8
    assert all(every[p.uptime_ms] == p.payload for p in sent(hiss(20)) if p.kind == Kind.SOUND)


@pytest.mark.parametrize("gain", [0.1, 1, 10])
@pytest.mark.parametrize(
    "sound",
    [tone(0.3, 0.004), hiss(0.02, 0.012, seed=1), hiss(1, 0.005, seed=1)],
    ids=["a beep as loud as the hiss", "a click", "more hiss"],
)
def test_a_faint_sound_breaks_a_long_skip(sound, gain):
    assert (35_000, 37_500) in spans(sent(gain * over(hiss(45), sound, at=36.4)))


def test_the_end_of_a_steady_sound_is_sent():
    packets = sent(over(hiss(45), hiss(36, 0.1, seed=1), at=0))
    assert (35_000, 37_500) in spans(packets) and (30_000, 35_000) in spans(packets, Kind.STEADY)


def test_heartbeats_follow_a_sound_and_fill_silence():
    sensor = Sensor(listening=Listening(heartbeats=True))
    sensor.battery = 131
    packets = sensor.push(over(np.zeros(70 * RATE, np.float32), hiss(1), at=0)) + sensor.sleep(60)
    assert [start for start, _ in spans(packets, Kind.HEARTBEAT)] == [3500, 63_500, 123_500]
    assert {packet.battery for packet in packets} == {131}


def test_a_window_starts_when_the_microphone_has_woken():
    sensor = Sensor(listening=WAKING)
    packets = sensor.push(over(hiss(20, 0.001), tone(1, 0.2), at=7.3))
    assert spans(packets) == [(7305, 9805)]
    assert sensor.sampled_seconds == 2.5


def test_a_waking_microphone_only_glances_at_a_steady_sound():
    sensor = Sensor(listening=WAKING)
    assert len(spans(sensor.push(hiss(120, 0.05)))) == 8
    assert sensor.sampled_seconds < 0.4 * 120


def test_a_steady_sound_is_forgotten_after_a_lull():
    samples = over(over(np.zeros(50 * RATE, np.float32), hiss(20, 0.05), at=0), hiss(5, 0.05), at=40)
    assert any(start == 40_005 for start, _ in spans(sent(samples, listening=WAKING)))


def test_a_low_store_halves_the_listening():
    changing = hiss(40, 0.05) * np.resize(np.repeat([4, 0.4], RATE // 3), 40 * RATE)
    full, low = (sent(changing, listening=WAKING, battery=battery) for battery in (160, 159))
    assert (len(spans(full)), len(spans(low)), len(spans(low, Kind.STEADY))) == (16, 8, 8)


@settings(max_examples=15)
@given(
    cuts=st.lists(st.integers(0, 30 * RATE), max_size=30),
    listening=st.sampled_from([policy.MAINS, WAKING, Listening(low_battery=160, heartbeats=True)]),
    battery=st.sampled_from([0, 140]),
)
def test_packets_do_not_depend_on_the_blocks(cuts, listening, battery):
    samples = over(over(np.zeros(30 * RATE - 99, np.float32), hiss(15, 0.05), at=1.1), tone(2, 0.3), at=27)
    sensor = Sensor(listening=listening)
    sensor.battery = battery
    packets = [packet for batch in sensor.stream(np.split(samples, sorted(cuts))) for packet in batch]
    assert packets == sent(samples, listening=listening, battery=battery)


SOUND = Packet(half=1, boot=7, sequence=4, uptime_ms=5000, heard_ms=WINDOW_MS)
STEADY = replace(SOUND, kind=Kind.STEADY, sequence=5, uptime_ms=7500, heard_ms=6000)


def held_events(steady, track):
    before = ScoredWindow(SOUND, np.array(track, np.float32)[:, None])
    windows = [before, *held_windows(steady, before, window_ms=WINDOW_MS)]
    found = (e for w in windows for e in events_in(w, np.array([0.7]), ["hum"], window_ms=WINDOW_MS))
    return [(event.onset, event.offset) for event in merge(found)]


@pytest.mark.parametrize("track", [[0.9] * 10, [0.5] * 8 + [0.75, 0.5]])
def test_an_event_is_held_through_skipped_windows(track):
    assert held_events(STEADY, track) == [(5, 13.5)]


def test_a_blip_is_not_held():
    assert held_events(STEADY, [0.1] * 9 + [0.9]) == [(7.25, 7.5)]


@pytest.mark.parametrize("change", [{"sequence": 6}, {"boot": 8}, {"kind": Kind.HEARTBEAT}])
def test_nothing_is_held_across_a_lost_packet_or_a_restart(change):
    assert held_events(replace(STEADY, **change), [0.9] * 10) == [(5, 7.5)]


def test_the_detector_fills_skipped_windows_but_not_lost_ones():
    packets = sent(hiss(20))

    def starts(packets):
        return [window.packet.uptime_ms // WINDOW_MS for window in Detector().score(packets)]

    assert starts(packets) == list(range(8))
    assert starts(packets[:3] + packets[4:]) == [0, 1, 2, 6, 7]


def test_a_heartbeat_ends_an_ongoing_event_once_its_pause_is_long_enough():
    detector = Detector(thresholds=dict.fromkeys(load_model().labels, 1e-9))
    sensor = Sensor(listening=Listening(heartbeats=True))
    assert detector.push(sensor.push(hiss(2.5))) == [] and detector.ongoing
    assert {event.offset for event in detector.push(sensor.sleep(2))} == {2.5}
    assert {event.label for event in detector.ongoing} == set(load_model().manifest.steady)
    assert {event.offset for event in detector.push(sensor.sleep(61))} == {2.5}
    assert not detector.ongoing


@pytest.mark.parametrize("level", [1e-4, 1e-3, 1e-2, 0.2])
def test_hiss_and_hum_raise_no_event(level):
    assert detect(hiss(40, level)) == detect(tone(40, level, 50) + hiss(40, level / 30)) == []


@pytest.fixture(scope="module")
def vacuum_cleaners(shared):
    rows = read_table(shared / "data/esc50/meta/esc50.csv", ("filename", "fold", "category"))
    names = [row["filename"] for row in rows if (row["category"], row["fold"]) == ("vacuum_cleaner", "4")]
    return [audio.read(shared / "data/esc50/audio" / name, RATE) for name in names]


def test_a_file_may_start_in_the_middle_of_a_sound(vacuum_cleaners):
    def seconds(**options):
        found = (event for clip in vacuum_cleaners for event in detect(clip, **options))
        return sum(event.offset - event.onset for event in found if event.label == "vacuum_cleaner")

    assert seconds() >= 0.95 * seconds(every_window=True) > 10


def test_ten_minutes_of_a_vacuum_cleaner_are_one_event(vacuum_cleaners):
    middle = vacuum_cleaners[1][RATE : 4 * RATE]
    samples = over(hiss(620, 0.001), 0.3 * np.resize(np.r_[middle, middle[::-1]], 600 * RATE), at=3.3)
    packets, detector = sent(samples), Detector()
    (event,) = detector.push(packets) + detector.flush()
    assert event.label == "vacuum_cleaner" and (event.onset, event.offset) == pytest.approx(
        (3.3, 603.3), abs=0.5
    )
    assert len(spans(packets)) < 30
