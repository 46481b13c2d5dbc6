"""A set of sound packets to learn from, with their spectrograms and embeddings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from earmark.adaptation.inputs import Excerpt, Stream, at_most
from earmark.audio.log_mel import decibels
from earmark.common.arrays import Flags, Floats
from earmark.common.errors import error_context
from earmark.common.progress import counted
from earmark.inference.embedding import CHUNK, FeatureCache, History, batches, embed, history_of
from earmark.inference.networks import networks_of
from earmark.inference.speech_blurring import is_blurred
from earmark.model.event_model import Model
from earmark.model.traits import Traits
from earmark.sensor.packet import Kind, Packet
from earmark.sensor.quantiser import Coefficients

LARGEST_INCREMENT = 2000  # packets
BACKGROUND_SHARE = 0.3  # of each sensor's windows

EmbeddingCache = LRUCache[tuple[int, tuple[History, ...]], Floats]  # by `embedding_key`, and the histories
# An increment and its check both embed a home's packets and some replayed mixtures, through
# the equalisers of the running model and of the candidate. This cache lets them share that work.
INCREMENT_CACHE = EmbeddingCache(8)


@dataclass(frozen=True, eq=False)
class Windows:
    """Sound packets from several streams, each with its history. They are decoded only once."""

    packets: tuple[Packet, ...]
    histories: tuple[History, ...]
    streams: NDArray[np.intp]  # the number of each packet's stream
    model: Model  # any model with the sensor half that made the packets
    cache: EmbeddingCache = field(default_factory=lambda: EmbeddingCache(3))

    @classmethod
    def of(cls, streams: Iterable[Stream], model: Model) -> Self:
        packets, histories, owners = [], [], []
        for number, stream in enumerate(streams):
            recent: list[Packet] = []
            for packet in dict.fromkeys(each for each in stream if each.kind == Kind.SOUND):
                recent.append(packet)
                packets.append(packet)
                histories.append(history_of(recent, model.manifest))
                owners.append(number)
        return cls(tuple(packets), tuple(histories), np.array(owners, np.intp), model)

    @classmethod
    def of_mixtures(cls, mixtures: Iterable[Sequence[bytes]], model: Model) -> Self:
        """Makes a stream of each mixture, which is given as the payloads of consecutive windows."""
        half, ms = model.sensor_half_id, model.manifest.sensor.window_ms

        def packet(number: int, payload: bytes) -> Packet:
            return Packet(half=half, sequence=number, uptime_ms=number * ms, heard_ms=ms, payload=payload)

        return cls.of(([packet(n, each) for n, each in enumerate(mixture)] for mixture in mixtures), model)

    def __len__(self) -> int:
        return len(self.packets)

    def only(self, indices: NDArray[np.intp]) -> "Windows":
        """Returns some of the windows, which keep their histories."""
        packets, histories = (tuple(own[at] for at in indices) for own in (self.packets, self.histories))
        return Windows(packets, histories, self.streams[indices], self.model)  # type: ignore[arg-type]

    def shared(self) -> "Windows":
        """Returns the same windows, with their embeddings kept in the cache that increments share."""
        return replace(self, cache=INCREMENT_CACHE)

    def levels(self) -> Floats:
        """Returns the spectrograms, (packets, frames, bands), each scaled so that its peak is DEPTH."""
        return np.concatenate([*map(networks_of(self.model).quantiser.restore, self._batches())])

    def decibels(self) -> Floats:
        """Returns the spectrograms in decibels relative to full scale."""
        frames = np.concatenate([*map(networks_of(self.model).quantiser.frames, self._batches())])
        return np.asarray(decibels(frames))

    def loudness(self) -> Floats:
        """Returns each frame's level in decibels: (packets, frames)."""
        return np.asarray(10 * np.log10((10 ** (self.decibels() / 10)).sum(2)))

    @cached_property
    def quietest(self) -> Flags:
        """Flags the windows whose loudest frame is quietest, for each sensor, as their gains differ.

        A home is mostly quiet, so these can be taken as its background without any labels.
        """
        level, quiet = self.loudness().max(1), np.zeros(len(self), bool)
        for own in self.by_sensor():
            quiet[own] = level[own] < np.quantile(level[own], BACKGROUND_SHARE)
        return quiet

    def embeddings(self, model: Model) -> Floats:
        """Returns the model's embeddings of the packets: (packets, steps, width)."""
        networks = networks_of(model)
        if (key := (networks.embedding_key, self.histories)) not in self.cache:
            histories, decode = counted(self.histories, "listening"), self._decoded.__getitem__
            embedded = embed(networks, histories, decode, FeatureCache(CHUNK))
            self.cache[key] = np.concatenate([embeddings for embeddings, _ in embedded])
        return self.cache[key]

    def scores(self, model: Model) -> Floats:
        """Returns the model's scores for the packets: (packets, steps, classes)."""
        return networks_of(model).scores(self.embeddings(model), self.levels() if model.matcher else None)

    def traits(self, model: Model) -> Traits:
        """Returns the traits of each step: (packets, steps, ...)."""
        return Traits.of(self.embeddings(model), self.levels())

    def blurred(self) -> Flags:
        return np.concatenate([is_blurred(each, self.model.manifest.sensor) for each in self._batches()])

    def by_sensor(self) -> list[Flags]:
        """Returns a mask over the packets for each sensor."""
        sensors = np.array([packet.sensor for packet in self.packets])
        return [sensors == sensor for sensor in np.unique(sensors)]

    def heard(self, parts: int) -> Flags:
        """Cuts each window into equal parts, and flags those before its sound ended: (packets, parts)."""
        heard_ms = np.array([packet.heard_ms for packet in self.packets])
        return np.arange(parts) * self.model.manifest.sensor.window_ms / parts < heard_ms[:, None]

    def inside(self, excerpts: Sequence[Excerpt], parts: int) -> Flags:
        """Flags the parts between onset and offset, (packets, parts), where each stream is one excerpt."""
        length = self.model.manifest.sensor.window_ms / 1000 / parts
        starts = np.array([[packet.uptime_ms / 1000] for packet in self.packets]) + np.arange(parts) * length
        spans = np.array([(each.onset, each.offset) for each in excerpts])[self.streams]
        begun, unfinished = starts + 0.9 * length > spans[:, :1], starts + 0.1 * length < spans[:, 1:]
        return np.asarray(begun & unfinished & self.heard(parts))

    def _batches(self) -> Iterable[Coefficients]:
        return map(Coefficients.join, batches(map(self._decoded.__getitem__, self.packets), 16))

    @cached_property
    def _decoded(self) -> dict[Packet, Coefficients]:
        decode = networks_of(self.model).decode
        packets = {packet for history in self.histories for packet in history if packet}
        with error_context("packet", ValueError):
            return {packet: decode([packet]) for packet in packets}


def sample(streams: Sequence[Stream], model: Model) -> Windows:
    """Returns as many of a home's packets as one increment may use, evenly spread."""
    return Windows.of(at_most(LARGEST_INCREMENT, streams), model).shared()
