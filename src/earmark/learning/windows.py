"""Sound packets from any source, each with those that it looks back on."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from earmark.arrays import Floats
from earmark.bundle import Model
from earmark.detector.networks import networks_of
from earmark.detector.windows import history_of
from earmark.errors import blame
from earmark.features import FULL_SCALE, UNITS_PER_DB
from earmark.learning.material import Excerpt, Stream
from earmark.learning.memory import Flags
from earmark.sensor.packet import Kind, Packet
from earmark.sensor.quantiser import DEPTH, Sketch

BATCH = 8  # packets whose work stays in the cache


@dataclass(frozen=True)
class Windows:
    packets: list[Packet]
    histories: list[list[int | None]]  # as indices
    streams: NDArray[np.intp]  # which one each packet is from

    @classmethod
    def of(cls, streams: Iterable[Stream], model: Model) -> Self:
        look_back, window_ms = model.manifest.look_back, model.manifest.sensor.window_ms
        packets: list[Packet] = []
        histories, owners = [], []
        for number, stream in enumerate(streams):
            first = len(packets)
            for packet in dict.fromkeys(each for each in stream if each.kind == Kind.SOUND):
                packets.append(packet)
                before = range(max(first, len(packets) - look_back - 1), len(packets))
                recent = ((packets[at], at) for at in before if packets[at].boot == packet.boot)
                histories.append(history_of(packet, recent, look_back=look_back, window_ms=window_ms))
                owners.append(number)
        return cls(packets, histories, np.array(owners, np.intp))

    @classmethod
    def of_scenes(cls, scenes: Iterable[Sequence[bytes]], model: Model) -> Self:
        """From the payloads of windows in a row."""
        half, ms = model.sensor_half_id, model.manifest.sensor.window_ms
        streams = (
            [
                Packet(half=half, sequence=n, uptime_ms=n * ms, heard_ms=ms, payload=p)
                for n, p in enumerate(scene)
            ]
            for scene in scenes
        )
        return cls.of(streams, model)

    def __len__(self) -> int:
        return len(self.packets)

    def levels(self, model: Model) -> Floats:
        """(packets, frames, bands), up to DEPTH at each one's peak."""
        return np.concatenate([*map(networks_of(model).quantiser.restore, self._sketches(model))])

    def decibels(self, model: Model) -> Floats:
        """The same, where 0 is full scale."""
        peaks = np.array([packet.payload[0] for packet in self.packets], np.float32)
        return (self.levels(model) + (peaks - DEPTH - FULL_SCALE)[:, None, None]) / UNITS_PER_DB

    def embeddings(self, model: Model) -> Floats:
        """(packets, steps, width)"""
        networks = networks_of(model)
        features = [each for sketch in self._sketches(model) for each in networks.features(sketch)]
        histories = [[None if at is None else features[at] for at in history] for history in self.histories]
        return np.concatenate(
            [networks.embed(histories[at : at + BATCH]) for at in range(0, len(self), BATCH)]
        )

    def heard(self, model: Model, parts: int) -> Flags:
        """(packets, parts): those parts of each window that came before its sound ended."""
        heard_ms = np.array([packet.heard_ms for packet in self.packets])
        return np.arange(parts) * model.manifest.sensor.window_ms / parts < heard_ms[:, None]

    def inside(self, excerpts: Sequence[Excerpt], model: Model, parts: int) -> Flags:
        """(packets, parts): those between onset and offset, where each stream is an excerpt's packets."""
        length = model.manifest.sensor.window_ms / 1000 / parts
        starts = (
            np.array([packet.uptime_ms / 1000 for packet in self.packets])[:, None]
            + np.arange(parts) * length
        )
        onsets, offsets = np.array([(each.onset, each.offset) for each in excerpts])[self.streams].T[
            :, :, None
        ]
        return np.asarray(
            (starts + 0.9 * length > onsets) & (starts + 0.1 * length < offsets) & self.heard(model, parts)
        )

    def _sketches(self, model: Model) -> Iterator[Sketch]:
        with blame("packet", ValueError):
            for at in range(0, len(self), BATCH):
                yield networks_of(model).decode(self.packets[at : at + BATCH])
