"""The demo's soundscape, made in code."""

from pathlib import Path

import numpy as np
import soundfile

from earmark.data import synthetic
from earmark.files import replacing

SECONDS = 25
SCRIPT = (
    (1.0, "knocks on a door", synthetic.knock),
    (4.0, "a smoke alarm", synthetic.smoke_alarm),
    (11.0, "music, which should raise no event", synthetic.music),
    (18.0, "a siren", synthetic.siren),
)


def write(path: Path) -> None:
    rng = np.random.default_rng(0)
    mix = rng.normal(0, 0.001, SECONDS * synthetic.RATE)
    for onset, _, make in SCRIPT:
        wave = make(rng)
        mix[int(onset * synthetic.RATE) :][: len(wave)] += 0.2 * wave / abs(wave).max()
    with replacing(path) as file:
        soundfile.write(file, mix, synthetic.RATE, format="WAV")
