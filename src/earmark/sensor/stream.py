"""The reference sensor: blocks of samples in, packets out."""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from earmark.arrays import Floats
from earmark.bundle import DEFAULT, ModelSource, load_model
from earmark.errors import EarmarkError
from earmark.features import FULL_SCALE, UNITS_PER_DB, LogMel
from earmark.sensor import payload
from earmark.sensor.packet import Packet
from earmark.sensor.quantiser import Quantiser
from earmark.sensor.selector import Selector, weight_shapes
from earmark.settings import SensorSettings

SILENCE = FULL_SCALE - 95 * UNITS_PER_DB  # the dither of 16-bit audio stays below this in every band
BATCH = 4  # windows whose work stays in the cache


class Sensor:
    """Takes mono float samples at `rate`. The packets do not depend on how those are cut into blocks."""

    def __init__(self, model: ModelSource = DEFAULT, *, every_window: bool = False) -> None:
        self._model = load_model(model)
        self._settings = settings = self._model.manifest.sensor
        if {name: values.shape for name, values in self._model.selector.items()} != weight_shapes(settings):
            raise EarmarkError(f"{self._model.manifest.name}: the selector's weights do not fit its settings")
        self._log_mel, self._selector, self._quantiser = _stages(settings)
        self._every_window = every_window
        self._held = np.empty(settings.window, np.float32)
        self._filled = self._heard = self._windows = self._sequence = 0

    @property
    def rate(self) -> int:
        return self._settings.rate

    @property
    def seconds(self) -> float:
        """How much sound it has been given."""
        return self._heard / self.rate

    def push(self, samples: ArrayLike) -> list[Packet]:
        """The packets of the windows that these samples complete."""
        block, size = _checked(samples), self._settings.window
        self._heard += len(block)
        packets = []
        while len(block):
            if not self._filled and (count := min(len(block) // size, BATCH)):
                taken = count * size
                packets += self._send(block[:taken].reshape(count, size), size)
            else:
                taken = min(len(block), size - self._filled)
                self._held[self._filled : self._filled + taken] = block[:taken]
                self._filled += taken
                if self._filled == size:
                    packets += self.flush()
            block = block[taken:]
        return packets

    def flush(self) -> list[Packet]:
        """The sound has ended: the packet of the unfinished window, if there is one."""
        filled, self._filled = self._filled, 0
        if not filled:
            return []
        self._held[filled:] = self._held[:filled].mean()  # zeros would click if the input has a DC offset
        return self._send(self._held[None], filled)

    def stream(self, blocks: Iterable[ArrayLike]) -> Iterator[list[Packet]]:
        """Push each block, then flush."""
        yield from map(self.push, blocks)
        yield self.flush()

    def _send(self, windows: Floats, heard: int) -> list[Packet]:
        peaks, levels = self._quantiser.normalise(self._log_mel(windows))
        sketch = self._quantiser.quantise(peaks, levels, self._selector(levels, self._model.selector))
        packets = []
        for peak, content in zip(peaks, payload.pack(sketch), strict=True):
            if self._every_window or peak > SILENCE:
                packet = Packet(
                    half=self._model.sensor_half_id,
                    sequence=self._sequence,
                    uptime_ms=self._windows * self._settings.window_ms,
                    heard_ms=heard * 1000 // self.rate,
                    payload=content,
                )
                packets.append(packet)
                self._sequence += 1
            self._windows += 1
        return packets


@cache
def _stages(settings: SensorSettings) -> tuple[LogMel, Selector, Quantiser]:
    """Their tables take longer to make than a short file takes to encode."""
    return LogMel(settings), Selector(settings), Quantiser(settings)


def _checked(samples: ArrayLike) -> Floats:
    block = np.asarray(samples)
    if block.ndim != 1 or block.dtype.kind != "f":
        raise EarmarkError(f"samples: need one channel of floats within ±1, not {block.dtype} {block.shape}")
    if not np.isfinite(block).all():
        raise EarmarkError("samples: NaN or infinite values")
    return block.astype(np.float32, copy=False)
