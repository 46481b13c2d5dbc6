"""Runs a model's gateway half on ONNX Runtime."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark.common.arrays import Floats
from earmark.common.errors import EarmarkError
from earmark.common.parsing import require
from earmark.inference.onnx_session import session
from earmark.model.event_model import Model
from earmark.model.traits import Traits
from earmark.sensor import payload
from earmark.sensor.packet import Packet
from earmark.sensor.quantiser import Coefficients, Quantiser

MISSING = -1  # the peak of a window that has no packet


class Features(NamedTuple):
    """The backbone's output for one packet, with the packet's peak level and its spectrogram."""

    tokens: Floats  # (tokens, width)
    peak: float
    levels: NDArray[np.uint8]  # (frames, bands), before any equaliser


class Networks:
    """The steps from packets to scores. It keeps no state between calls, so streams can share one."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.quantiser = Quantiser(model.manifest.sensor)
        # Models with the same key give the same embeddings, so they can share cached ones.
        learned = model.learned
        self.embedding_key = hash((model.graphs, learned.signatures.tobytes(), learned.equalisers.tobytes()))
        try:
            self._backbone, self._context = map(_session, model.graphs)
            fits = self._fits()
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise EarmarkError(f"{model.manifest.name}: ONNX Runtime cannot run this model") from error
        if not fits:
            raise EarmarkError(f"{model.manifest.name}: its networks do not fit its manifest")

    def _fits(self) -> bool:
        """Checks the graphs' shapes and runs them once, so that a fault shows before the first packet."""
        model = self.model
        sensor, (_, *tokens) = model.manifest.sensor, self._backbone.get_outputs()[0].shape
        needed = {
            "levels": [sensor.frames, sensor.bands],
            "selected": [sensor.blocks],
            "features": [model.manifest.look_back + 1, *tokens],
            "peaks": [model.manifest.look_back + 1],
        }
        given = {
            each.name: each.shape[1:] for net in (self._backbone, self._context) for each in net.get_inputs()
        }
        if given != needed:
            return False
        silence = {name: np.zeros((1, *needed[name]), np.float32) for name in ("levels", "selected")}
        features = Features(self._backbone.run(None, silence)[0][0], 0, silence["levels"][0].astype(np.uint8))
        return len(self.embed([[features]])[0, 0]) == model.head.width

    def decode(self, packets: Sequence[Packet]) -> Coefficients:
        """Unpacks the packets' coefficients. Raises ValueError for a packet that this model cannot read."""
        for packet in packets:
            if packet.half != self.model.sensor_half_id:
                raise ValueError(
                    f"made for sensor half {packet.half:08x}, but model {self.model.manifest.name} has "
                    f"{self.model.sensor_half_id:08x}; use the model that made it"
                )
            require(
                packet.heard_ms <= self.model.manifest.sensor.window_ms, "a packet is longer than a window"
            )
        return payload.unpack([packet.payload for packet in packets], self.model.manifest.sensor)

    def features(self, coefficients: Coefficients) -> list[Features]:
        """Restores and equalises the spectrograms, and runs the backbone, which takes most of the time."""
        restored = self.quantiser.restore(coefficients)
        levels, peaks = self.model.learned.equalise(restored, coefficients.peak)
        selected = coefficients.selected.astype(np.float32)
        tokens = self._backbone.run(None, {"levels": levels, "selected": selected})[0]
        return list(map(Features, tokens, peaks.tolist(), restored.round().astype(np.uint8)))

    def embed(self, histories: Sequence[Sequence[Features | None]]) -> Floats:
        """Runs the context network on each history's features, and returns (packets, steps, width)."""
        shape = self._context.get_inputs()[0].shape[1:]
        tokens = np.zeros((len(histories), *shape), np.float32)
        peaks = np.full(tokens.shape[:2], MISSING, np.float32)
        for row, history in enumerate(histories):
            for slot, features in enumerate(history):
                if features:
                    tokens[row, slot], peaks[row, slot] = features.tokens, features.peak
        embeddings: Floats = self._context.run(None, {"features": tokens, "peaks": peaks})[0]
        return embeddings

    def scores(self, embeddings: Floats, levels: Floats | None = None) -> Floats:
        """Turns embeddings into scores from 0 to 1, of shape (packets, steps, classes).

        A model's lessons are applied only if the packets' spectrograms are given as `levels`.
        """
        model, logits = self.model, head_logits(self.model, embeddings)
        if model.matcher and levels is not None:
            logits = model.matcher.logits(logits, Traits.of(embeddings, levels), model.labels)
        return logistic(logits)


def head_logits(model: Model, embeddings: Floats) -> Floats:
    """Returns the logits of the head and its adaptation, without the model's lessons."""
    logits = model.head.logits(embeddings)
    return logits + model.adaptation.logits(embeddings) if model.adaptation else logits


def logistic(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))  # unlike the form with exp, this cannot overflow


def logit(scores: Floats) -> Floats:
    scores = scores.clip(1e-6, 1 - 1e-6)
    return np.asarray(np.log(scores / (1 - scores)))


@lru_cache(maxsize=8)
def networks_of(model: Model) -> Networks:
    """Returns a model's networks, which are loaded only once while it is in use."""
    return Networks(model)


_session = lru_cache(maxsize=8)(session)  # taught and adapted models share their base's sessions
