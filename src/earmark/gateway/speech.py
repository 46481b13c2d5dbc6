"""A packet of speech holds words. This finds such packets, and takes the words out. See docs/privacy.md."""

from dataclasses import replace

from earmark.arrays import Floats
from earmark.bundle import Model
from earmark.sensor import payload
from earmark.sensor.packet import Packet
from earmark.settings import SensorSettings

LABEL = "speech"
SUSPECT = 0.25  # far below the score of an event
SPECTRUM_MS = 600  # a blurred packet has one spectrum for at least this long: several syllables


def may_hold_words(scores: Floats, model: Model) -> bool:
    """From one window's (steps, classes) scores. A model that does not know speech cannot rule it out."""
    return LABEL not in model.labels or bool(scores[:, model.labels.index(LABEL)].max() >= SUSPECT)


def blur(packet: Packet, settings: SensorSettings) -> Packet:
    """Erases the coefficients that say how the spectrum changes. Loudness keeps its rhythm."""
    sketch = payload.unpack([packet.payload], settings)
    spectra = 1 << max(0, (settings.window_ms // SPECTRUM_MS).bit_length() - 1)
    sketch.values.reshape(settings.frames, settings.bands)[spectra:, 1:] = 0
    return replace(packet, payload=payload.pack(sketch)[0])
