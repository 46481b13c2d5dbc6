"""Synthesises the sound of the demo's three rooms."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soxr

from earmark.common.arrays import Floats
from earmark.datasets import synthetic, synthetic_signals
from earmark.datasets.writing import write_audio

SECONDS = 25
ROOMS = {
    "Hall": (
        (1.0, "knocks on a door", synthetic.knock),
        (4.0, "a smoke alarm", synthetic.smoke_alarm),
        (11.0, "music", synthetic.music),
        (18.0, "a siren", synthetic.siren),
    ),
    "Kitchen": ((5.0, "a timer", synthetic_signals.appliance), (15.0, "knocks", synthetic.knock)),
    "Bedroom": ((2.0, "a siren", synthetic.siren), (12.0, "a carbon monoxide alarm", synthetic.co_alarm)),
}


def rounds(room: str, rate: int = synthetic.RATE) -> Iterator[Floats]:
    """Yield the room's sequence of sounds again and again, with new variants each time."""
    rng = np.random.default_rng(list(ROOMS).index(room))
    while True:
        mix = rng.normal(0, 0.001, SECONDS * synthetic.RATE)
        for onset, _, make in ROOMS[room]:
            wave = make(rng)
            mix[int(onset * synthetic.RATE) :][: len(wave)] += 0.2 * wave / abs(wave).max()
        yield soxr.resample(mix.astype(np.float32), synthetic.RATE, rate)


def write(path: Path) -> None:
    """Write the hall's sequence of sounds once, as a WAV file."""
    write_audio(path, next(rounds("Hall")), synthetic.RATE)
