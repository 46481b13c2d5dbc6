import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark import EarmarkError, Sensor


def packets_of(blocks, **options):
    return [packet for batch in Sensor(**options).stream(blocks) for packet in batch]


@settings(max_examples=15)
@given(st.lists(st.integers(0, 11 * 16000), max_size=12))
def test_blocks_of_any_size_give_the_same_packets(alarm, cuts):
    assert packets_of(np.split(alarm, sorted(cuts))) == packets_of([alarm])


def test_packets_carry_their_place_in_time(alarm, model):
    packets = packets_of([alarm], every_window=True)
    assert [(p.sequence, p.uptime_ms, p.heard_ms) for p in packets] == [
        *((n, 2500 * n, 2500) for n in range(4)),
        (4, 10000, 1000),
    ]
    assert {packet.half for packet in packets} == {model.sensor_half_id}


def test_a_skipped_window_uses_no_sequence_number(alarm):
    sent = [packet for packet in packets_of([np.zeros(80000), alarm[40000:80000]]) if packet.payload]
    assert [(packet.sequence, packet.uptime_ms) for packet in sent] == [(0, 5000)]


def test_loud_noise_bursts_fit_a_notification():
    rng = np.random.default_rng(0)
    bursts = rng.uniform(-1, 1, 400000) * rng.integers(0, 2, 400).repeat(1000)
    assert 230 < max(packet.air_bytes for packet in packets_of([bursts])) <= 244


@pytest.mark.parametrize("block", [np.zeros(9, np.int16), np.zeros((9, 2)), [0.0, float("nan")], [32767.0]])
def test_what_is_not_mono_float_sound_is_refused(block):
    with pytest.raises(EarmarkError, match="samples: "):
        Sensor().push(block)
