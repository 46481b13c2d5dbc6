"""A sketch as bytes: the peak, the step, a bit for each block, then the entropy code."""

from collections.abc import Sequence

import numpy as np

from earmark.sensor import entropy
from earmark.sensor.quantiser import Sketch
from earmark.settings import SensorSettings, require


def pack(sketch: Sketch) -> list[bytes]:
    return [
        bytes([peak, step]) + np.packbits(np.concatenate([selected, entropy.encode(values)])).tobytes()
        for peak, selected, step, values in zip(*sketch, strict=True)
    ]


def unpack(payloads: Sequence[bytes], settings: SensorSettings) -> Sketch:
    """Raises ValueError if any is malformed."""
    rows = []
    for payload in payloads:
        bits = np.unpackbits(np.frombuffer(payload[2:], np.uint8))
        require(len(bits) > settings.blocks, "the code ends early")
        values = entropy.decode(bits[settings.blocks :], settings.frames * settings.bands)
        rows.append((payload[0], bits[: settings.blocks] > 0, payload[1], values))
    return Sketch(*map(np.array, zip(*rows, strict=True)))
