"""A sound that no model knows, as a sensor hears it."""

from functools import cache
from itertools import chain

import numpy as np

from earmark import Sensor

RATE, EVERY_SECONDS = 16000, 10


def warble(rng):
    """A second and a half of a bird's high, falling notes."""
    time = np.arange(int(1.5 * RATE)) / RATE
    hertz, within = rng.uniform(6500, 7000), time % 0.11
    notes = np.sin(2 * np.pi * (hertz - 30000 * within).cumsum() / RATE) * np.sin(np.pi * within / 0.11) ** 4
    return notes * np.hanning(len(time)) * rng.uniform(0.02, 0.05)


def warbles(count, seed=0):
    """Each starts 3 s into its ten, over a faint hiss."""
    rng = np.random.default_rng(seed)
    samples = rng.normal(0, 0.001, (count, EVERY_SECONDS * RATE))
    for row in samples:
        row[3 * RATE :][: int(1.5 * RATE)] += warble(rng)
    return samples.ravel().astype(np.float32)


@cache
def warble_packets(count, seed=0):
    return tuple(chain.from_iterable(Sensor(every_window=True).stream([warbles(count, seed)])))
