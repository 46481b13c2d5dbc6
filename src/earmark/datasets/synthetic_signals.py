"""Synthesised alarms, beepers, doorbells and telephones. Each call makes a new variant.

These are told apart by pitch and rhythm, so the mixer never changes their speed.
"""

import numpy as np
from numpy.random import Generator

from earmark.datasets.synthetic import RATE, Wave, log_uniform, timbre, tone

TIME = np.arange(10 * RATE) / RATE  # long enough to hold two rounds of the slowest rhythm
PIEZO_HERTZ = (2800, 3550)  # of a smoke or CO alarm's horn
BUZZER_HERTZ = (1900, 2500), (3850, 4300)  # of the common small buzzers, which lie on either side of it


def _bursts(*, on: float, off: float, count: int, pause: float) -> Wave:
    """Returns, for each sample, the seconds since the current beep began, or -1 between beeps."""
    within = TIME % (count * (on + off) - off + pause)
    since = within % (on + off)
    return np.where((since < on) & (within < count * (on + off)), since, -1)


def _gated(rng: Generator, since: Wave, hertz: Wave | float, harmonics: Wave) -> Wave:
    """A sounder takes a moment to reach its pitch and level, and rings a little after it is switched off."""
    settling = rng.choice([0, rng.uniform(-0.04, 0.04)]) * np.exp(-since.clip(0) / rng.uniform(0.01, 0.2))
    warble = rng.choice([0.0005, 0.003, 0.015]) * np.sin(2 * np.pi * log_uniform(rng, 5, 120) * TIME)
    edge = int(RATE * log_uniform(rng, 0.001, 0.02))
    total = np.cumsum(since >= 0)
    gate = (total - np.pad(total, (edge, 0))[:-edge]) / edge
    return np.asarray(tone(hertz * (1 + settling + warble), harmonics) * gate)


def _life_safety(rng: Generator, since: Wave) -> Wave:
    """A piezo horn, a 520 Hz bedroom sounder, or the small loudspeaker of an alarm that also talks."""
    kind = rng.random()
    if kind < 0.5:
        return _gated(rng, since, rng.uniform(*PIEZO_HERTZ), timbre(rng, 4))
    number = np.arange(1, 25)
    if kind < 0.78:
        square = np.where(number % 2, 1, rng.uniform(0, 0.2)) / number ** rng.uniform(0.5, 1.5)
        return _gated(rng, since, rng.uniform(490, 550), square)
    hertz = rng.uniform(340, 470)
    resonance = 1 + (np.log2(number * hertz / rng.uniform(800, 3500)) / rng.uniform(0.5, 2)) ** 2
    return _gated(rng, since, hertz, rng.uniform(0.2, 1, len(number)) / resonance)


def temporal_three(rng: Generator) -> Wave:
    """A smoke alarm's three long beeps and a pause (ISO 8201)."""
    beat = rng.uniform(0.8, 1.12)
    on = beat * rng.choice([0.5, rng.uniform(0.45, 0.75)])
    return _life_safety(rng, _bursts(on=on, off=beat - on, count=3, pause=rng.uniform(1, 1.7)))


def temporal_four(rng: Generator) -> Wave:
    """A carbon monoxide alarm's four short beeps and a pause of about five seconds."""
    on, off = rng.uniform(0.085, 0.125, 2)
    return _life_safety(rng, _bursts(on=on, off=off, count=4, pause=rng.uniform(3.5, 5.5)))


def fire_sounder(rng: Generator) -> Wave:
    """Europe's smoke alarms pulse or sweep quickly, and never pause."""
    period, hertz = log_uniform(rng, 0.12, 0.7), rng.uniform(*PIEZO_HERTZ)
    if rng.random() < 0.6:
        on = period * rng.uniform(0.45, 0.85)
        return _gated(rng, _bursts(on=on, off=period - on, count=1, pause=period - on), hertz, timbre(rng, 4))
    phase = TIME / period % 1
    sweep = (phase, 1 - phase, abs(2 * phase - 1))[rng.integers(3)] - 0.5
    since = np.where(phase < rng.choice([1, 0.8]), phase * period, -1)
    return _gated(rng, since, hertz * 2 ** (sweep * rng.uniform(0.15, 0.7)), timbre(rng, 4))


def appliance(rng: Generator) -> Wave:
    """A microwave, an oven or a washing machine beeps a few times, and only its pitch may show that."""
    hertz = rng.choice([*(rng.uniform(*band) for band in BUZZER_HERTZ), log_uniform(rng, 900, 4400)])
    on, off, count = log_uniform(rng, 0.06, 1), log_uniform(rng, 0.06, 0.8), int(rng.integers(1, 7))
    if rng.random() < 0.4:  # Many beep evenly, as a smoke or CO alarm does.
        on = off = rng.choice([0.1, 0.25, 0.5]) * rng.uniform(0.8, 1.2)
        count = int(rng.integers(3, 6))
    if 0.95 * PIEZO_HERTZ[0] < hertz < 1.02 * PIEZO_HERTZ[1]:  # at an alarm's pitch, more would be an alarm
        on, count = min(on, 0.3), min(count, 2)
    since = _bursts(on=on, off=off, count=count, pause=rng.choice([10, rng.uniform(1.5, 4)]))
    return _gated(rng, since, hertz, timbre(rng, 6))


def alarm_clock(rng: Generator) -> Wave:
    """A phone's chimes on one note, groups of quick beeps, or an even pulse at no smoke alarm's pitch."""
    if rng.random() < 0.25:
        count, gap, hertz = rng.integers(2, 9), rng.uniform(0.06, 0.2), log_uniform(rng, 700, 2600)
        rounds = np.arange(0, 8, count * gap + rng.uniform(0.3, 1.5))
        notes = [(start + at * gap, hertz) for start in rounds for at in range(count)]
        return _struck(rng, notes, np.array([1, rng.uniform(1.2, 2), 3]), log_uniform(rng, 0.02, 0.1))
    if rng.random() < 0.6:
        on, off = rng.uniform(0.045, 0.11, 2)
        since = _bursts(on=on, off=off, count=rng.choice([2, 3, 4, 4, 4]), pause=rng.uniform(0.3, 0.8))
        return _gated(rng, since, rng.choice([2048, 4096, log_uniform(rng, 900, 4400)]), timbre(rng, 8))
    on, off = log_uniform(rng, 0.12, 0.6), log_uniform(rng, 0.1, 0.5)
    since = _bursts(on=on, off=off, count=1, pause=off)
    hertz = rng.choice([log_uniform(rng, 600, 2400), rng.uniform(*BUZZER_HERTZ[1])], p=[0.7, 0.3])
    return _gated(rng, since, hertz, timbre(rng, 12))


def _struck(rng: Generator, notes: list[tuple[float, float]], partials: Wave, decay: float) -> Wave:
    """Notes, each a start and a pitch, that ring and die away. The higher partials die sooner."""
    wave, gains = np.zeros(len(TIME)), rng.uniform(0.1, 1, len(partials)) / partials ** rng.uniform(0.3, 2)
    damping = (partials ** rng.uniform(0, 1) / decay).astype(np.float32)
    for start, hertz in notes:
        ringing = wave[int(start * RATE) :][: int(7 * decay * RATE)]
        time = TIME[: len(ringing)].astype(np.float32)
        for partial, gain, rate in zip(partials * hertz, gains, damping, strict=True):
            if partial < RATE / 2:
                ringing += gain * np.sin(np.float32(2 * np.pi * partial) * time) * np.exp(-rate * time)
    return wave


def doorbell(rng: Generator) -> Wave:
    """Ding-dong, three falling notes or the Westminster quarters, from chime bars or from a chip."""
    third = -rng.choice([3, 4, 4, 4, 5]) + rng.uniform(-0.3, 0.3)
    tunes = [0, third], [0, third, 0, third], [0, -3, -7], [0, -4, -2, -9, -9, -2, 0, -4]
    tune = tunes[rng.choice(4, p=[0.6, 0.2, 0.1, 0.1])]
    hertz, gap, rest = log_uniform(rng, 520, 1300), log_uniform(rng, 0.22, 0.9), rng.uniform(0, 0.8)
    bar = max(2, len(tune) // 2) if len(tune) != 3 else 3
    notes = [(at * gap + at // bar * rest, hertz * 2 ** (step / 12)) for at, step in enumerate(tune)]
    partials = ([1, 2.76, 5.4, 8.93], [1, 3, 5, 7, 9], [1, 2, 3, 4, 5, 6])[rng.choice(3, p=[0.5, 0.3, 0.2])]
    return _struck(rng, notes, np.array(partials, float), log_uniform(rng, 0.2, 0.9))


def telephone(rng: Generator) -> Wave:
    """A clapper between two gongs, or an electronic warble, in a country's ringing cadence."""
    single = _bursts(on=rng.uniform(0.8, 2), off=0, count=1, pause=rng.uniform(1, 4))
    since = _bursts(on=0.4, off=0.2, count=2, pause=2) if rng.random() < 0.3 else single
    if rng.random() < 0.6:
        steps = np.floor(TIME * rng.uniform(16, 50)) % rng.choice([2, 2, 3])
        hertz = log_uniform(rng, 500, 2000) * rng.uniform(1.12, 1.35) ** steps
        return _gated(rng, since, hertz, timbre(rng, 10))
    wave, strikes = np.zeros(len(TIME)), (np.diff(np.floor(TIME * rng.uniform(16, 25)), prepend=0) > 0)
    for delay in (0, RATE // 45):
        partials = np.array([1, *np.sort(rng.uniform(1.8, 7, 5))])
        gong = _struck(rng, [(0, rng.uniform(800, 1700))], partials, rng.uniform(0.15, 0.5))
        hits = np.roll(strikes * (since >= 0) * rng.uniform(0.5, 1, len(TIME)), delay)
        wave += np.fft.irfft(np.fft.rfft(hits) * np.fft.rfft(gong))
    return wave


def ringtone(rng: Generator) -> Wave:
    """A mobile phone repeats a few quick, high notes, with a pause after each round."""
    scale = log_uniform(rng, 500, 1400) * 2 ** (np.array([0, 2, 4, 5, 7, 9, 12]) / 12)
    motif, gap = rng.choice(scale[: rng.integers(2, 8)], rng.integers(4, 14)), rng.uniform(0.07, 0.2)
    rounds = np.arange(0, 8, len(motif) * gap + rng.uniform(0.4, 1.5))
    notes = [(start + at * gap, hertz) for start in rounds for at, hertz in enumerate(motif)]
    partials = ([1, 4, 10], [1, 2, 3], [1, 3, 5, 7])[rng.integers(3)]
    return _struck(rng, notes, np.array(partials, float), log_uniform(rng, 0.04, 0.2))


# A rhythmic signal repeats for as long as it sounds, and the mixer never cuts it short.
RHYTHMIC = {
    f"synthetic:{make.__name__}": make for make in (temporal_three, temporal_four, fire_sounder, alarm_clock)
}
SIGNALS = RHYTHMIC | {
    f"synthetic:{make.__name__}": make for make in (appliance, doorbell, telephone, ringtone)
}
