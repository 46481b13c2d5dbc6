"""The sound event model, its parts, and how they are stored in a model file."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from earmark.common.arrays import Floats
from earmark.common.errors import error_context
from earmark.common.parsing import check_label, parse, require
from earmark.model import DEFAULT as DEFAULT
from earmark.model import records
from earmark.model.adapted_weights import Adaptation
from earmark.model.audioset import AudiosetHead
from earmark.model.file_format import Member, ModelFiles, Saveable
from earmark.model.head import Head
from earmark.model.lessons import Lessons
from earmark.model.matcher import Matcher
from earmark.model.traits import SummaryFormat, Traits
from earmark.sensor.settings import MAX_PACKET_BYTES, SensorSettings

COMMERCIAL = "base"  # the shipped model whose terms allow commercial use
# Each of these shipped models has a better one with the same sensor half, to which gateways move.
SUPERSEDED = {"home20": "home", "home20-8k": "home-8k"}


@dataclass(frozen=True)
class Manifest:
    """What a model file says about its model, as JSON."""

    name: str
    sensor: SensorSettings
    thresholds: dict[str, float]  # by label, in the order of the head's columns
    look_back: int  # windows that the context network sees before the current one
    licences: tuple[str, ...]  # of its training data, and of the models that it started from
    recipe: str  # as JSON
    # The most bytes that its sensors send for a window, if that is more than `sensor.packet_bytes`. It is no
    # part of the sensor half, as packets of every size decode alike.
    packet_bytes: int | None = None
    steady: tuple[str, ...] = ()  # the classes that sound without a break, whose events outlast longer pauses

    @property
    def max_packet_bytes(self) -> int:
        return self.sensor.packet_bytes if self.packet_bytes is None else self.packet_bytes

    def __post_init__(self) -> None:
        least = self.sensor.packet_bytes
        require(
            least <= self.max_packet_bytes <= MAX_PACKET_BYTES,
            f"packet bytes must be from {least} to {MAX_PACKET_BYTES}, not {self.packet_bytes}",
        )
        require(0 <= self.look_back <= 16, "look_back must be from 0 to 16")
        for label, threshold in self.thresholds.items():
            check_label(label)
            require(0 < threshold <= 1, f"the threshold of {label} must be above 0 and at most 1")


class Graphs(NamedTuple):
    """The two ONNX networks that turn decoded packets into embeddings."""

    backbone: bytes  # one packet to its features
    context: bytes  # the features of a packet and of those before it, to an embedding for each time step


class TrainingState(NamedTuple):
    """What a model carries only so that it can learn more. Detection never reads it."""

    weights: bytes  # safetensors of the torch modules
    replay_buffer: bytes = b""  # labelled packets like those that it was trained on
    heard: bytes = b""  # hashes of the files that it, or a model that it started from, was trained on


@dataclass(frozen=True, eq=False)
class Model(Saveable):
    """An event model. Sensors run `manifest.sensor` and `selector`; the other parts stay on the gateway."""

    manifest: Manifest
    selector: dict[str, Floats] = field(repr=False)  # whole numbers within INT8
    graphs: Graphs = field(repr=False)
    head: Head = field(repr=False)
    training: TrainingState = field(repr=False)
    lessons: Lessons = field(default=Lessons(), repr=False, kw_only=True)  # what a person has told it
    matcher: Matcher | None = field(default=None, repr=False, kw_only=True)  # derived from the lessons
    adaptation: Adaptation | None = field(default=None, repr=False)  # what it has learned of a home
    audioset: AudiosetHead | None = field(default=None, repr=False)  # further classes, on request

    def __post_init__(self) -> None:
        classes = len(self.labels)
        require(self.head.weights.shape[1:] == (classes,), "the head's weights do not fit the labels")
        fits = not self.audioset or len(self.audioset.weights) == len(self.head.weights)
        require(fits, "the AudioSet head does not fit the embeddings")
        self.learned.require_fit(bands=self.manifest.sensor.bands, width=self.head.width, classes=classes)
        if self.matcher:
            silence = np.zeros((1, self.manifest.sensor.frames, self.manifest.sensor.bands), np.float32)
            self.matcher.require_fit(Traits.of(np.zeros((1, 1, self.head.width), np.float32), silence))

    @cached_property
    def learned(self) -> Adaptation:
        """The model's adaptation, or one that changes nothing if it has none."""
        return self.adaptation or Adaptation.none(
            bands=self.manifest.sensor.bands, width=self.head.width, thresholds=self.thresholds
        )

    @property
    def thresholds(self) -> Floats:
        return np.array([*self.manifest.thresholds.values()], np.float32)

    def with_thresholds(self, thresholds: Floats) -> "Model":
        by_label = {
            label: round(float(value), 4) for label, value in zip(self.labels, thresholds, strict=True)
        }
        return replace(self, manifest=replace(self.manifest, thresholds=by_label))

    def with_labels(self, thresholds: Mapping[str, float]) -> "Model":
        """Returns a model with these classes, in this order. The head has only zeros for a new one."""
        columns = [self.labels.index(label) if label in self.labels else -1 for label in thresholds]

        def chosen(weights: Floats) -> Floats:
            return np.insert(weights, len(self.labels), 0, -1)[..., columns]

        head, learned = self.head, self.adaptation
        prototypes = chosen(head.prototypes_or_zeros)
        head = Head(chosen(head.weights), head.whitening, prototypes if prototypes.any() else None)
        if learned:
            cuts = np.where(np.array(columns) < 0, [*thresholds.values()], chosen(learned.thresholds))
            learned = replace(learned, outer=chosen(learned.outer), thresholds=cuts.astype(np.float32))
        manifest = replace(self.manifest, thresholds=dict(thresholds))
        return replace(self, manifest=manifest, head=head, adaptation=learned)

    def with_packet_bytes(self, packet_bytes: int | None) -> "Model":
        """Returns the model with another byte budget for its sensors. None keeps the one that it has."""
        if packet_bytes is None:
            return self
        with error_context(self.manifest.name, ValueError):
            return replace(self, manifest=replace(self.manifest, packet_bytes=packet_bytes))

    @cached_property
    def unadapted(self) -> "Model":
        """The model as it was trained and taught, without what it has learned of a home."""
        if not self.adaptation:
            return self
        return replace(self, adaptation=None).with_thresholds(self.adaptation.thresholds)

    @cached_property
    def untaught(self) -> "Model":
        """The model without its lessons. It keeps the classes that an older release taught as prototypes."""
        if not self.matcher:
            return self
        trained = compress(self.manifest.thresholds.items(), map(np.any, self.head.weights.T))
        return replace(self, lessons=Lessons(), matcher=None).with_labels(dict(trained))

    @property
    def labels(self) -> list[str]:
        return list(self.manifest.thresholds)

    @property
    def taught_labels(self) -> list[str]:
        templates = {each.label for each in self.matcher.templates} if self.matcher else set()
        return [
            label
            for label, old in zip(self.labels, self.head.taught, strict=True)
            if old or label in templates
        ]

    @cached_property
    def networks_id(self) -> int:
        """A hash of the networks that give the embeddings."""
        return _digest(*self.graphs)

    @cached_property
    def summary_format(self) -> SummaryFormat:
        sensor = self.manifest.sensor
        return SummaryFormat(self.networks_id, self.head.width, sensor.frames, sensor.bands)

    @cached_property
    def sensor_half_id(self) -> int:
        """A hash of all that sensors run. Each packet carries it, and a change means reflashing them."""
        settings = json.dumps(asdict(self.manifest.sensor), sort_keys=True).encode()
        return _digest(
            settings, *(self.selector[name].astype("i1").tobytes() for name in sorted(self.selector))
        )

    @cached_property
    def gateway_half_id(self) -> int:
        """A hash of all that decides which events the gateway finds in a packet."""
        rules = (json.dumps(self.manifest.thresholds) + ",".join(self.manifest.steady)).encode()
        head = self.head
        # The whitening changes a score only where there are prototypes.
        arrays = (
            [head.weights] if head.prototypes is None else [head.weights, head.prototypes, head.whitening]
        )
        weights = (np.asarray(array).tobytes() for array in arrays)
        return _digest(*self.graphs, *weights, rules, self._adaptation_bytes(), self._matcher_bytes())

    def _matcher_bytes(self) -> bytes:
        return records.pack(self.matcher) if self.matcher else b""

    def _adaptation_bytes(self) -> bytes:
        return _tensors(**vars(self.adaptation)) if self.adaptation else b""

    def to_bytes(self, *, compressed: bool = True) -> bytes:
        members = {
            "selector.safetensors": _tensors(**{k: v.astype("i1") for k, v in self.selector.items()}),
            "head.safetensors": _tensors(head=self.head.weights, prototypes=self.head.prototypes),
            "lessons.msgpack": records.pack(self.lessons) if self.lessons else b"",
            "matcher.msgpack": self._matcher_bytes(),
            "trunk.onnx": self.graphs.backbone,
            "context.onnx": self.graphs.context,
            "trainable.safetensors": self.training.weights,
            "memory.safetensors": self.training.replay_buffer,
            "heard.hashes": self.training.heard,
            "whitening.safetensors": _tensors(whitening=self.head.whitening),
            "adaptation.safetensors": self._adaptation_bytes(),
            "audioset.safetensors": self.audioset.to_bytes() if self.audioset else b"",
        }
        manifest = {k: v for k, v in asdict(self.manifest).items() if v not in (None, ())}
        return FILES.pack(manifest, members, compressed=compressed)


def _build(fields: dict[str, Any], member: Member) -> Model:
    def tensors(name: str) -> dict[str, Floats]:
        return safetensors.numpy.load(content) if (content := member(f"{name}.safetensors")) else {}

    head, adaptation = tensors("head"), tensors("adaptation")
    lessons, matcher = member("lessons.msgpack"), member("matcher.msgpack")
    return Model(
        parse(Manifest, fields),
        {name: weights.astype(np.float32) for name, weights in tensors("selector").items()},
        Graphs(member("trunk.onnx"), member("context.onnx")),
        Head(head["head"], tensors("whitening").get("whitening"), head.get("prototypes")),
        TrainingState(member("trainable.safetensors"), member("memory.safetensors"), member("heard.hashes")),
        Adaptation(**adaptation) if adaptation else None,
        AudiosetHead.from_bytes(audioset) if (audioset := member("audioset.safetensors")) else None,
        lessons=records.unpack(lessons, Lessons) if lessons else Lessons(),
        matcher=records.unpack(matcher, Matcher) if matcher else None,
    )


FILES = ModelFiles("events", Path(__file__).parent / "shipped", _build)
shipped_names = FILES.shipped_names
ModelSource = Model | str | os.PathLike[str]


def successor(name: str) -> str:
    """The shipped model that has superseded this one, or else the same name."""
    return SUPERSEDED[name] if SUPERSEDED.get(name) in shipped_names() else name


def load_model(source: ModelSource = DEFAULT) -> Model:
    """Loads a shipped model by its name, or a model file by its path."""
    return source if isinstance(source, Model) else FILES.load(source)


def _tensors(**arrays: np.ndarray | None) -> bytes:
    """Packs the arrays that are not None. If there are none, the member is empty."""
    present = {name: np.ascontiguousarray(array) for name, array in arrays.items() if array is not None}
    return safetensors.numpy.save(present) if present else b""


def _digest(*parts: bytes) -> int:
    return int.from_bytes(hashlib.sha256(b"".join(parts)).digest()[:4], "little")
