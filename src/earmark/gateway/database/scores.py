"""The scores that each window had when it was heard, so that nothing has to score a blurred packet again."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import sqlalchemy as sa

from earmark.common.arrays import Floats
from earmark.sensor.packet import Packet

LOWEST_KEPT = 0.05  # A class that stays below this score throughout a window is left out, and reads as 0.
LONGEST_WINDOW_MS = 2**16
STEPS_FROM_PEAKS = 32


class WindowScores(NamedTuple):
    """One packet's scores in thousandths, for evenly spaced steps from the start of its window.

    A steady packet has a single step, which lasts as long as the windows that it stands for.
    """

    step_ms: float
    heard_ms: int  # The sound ends here, even if the steps go on.
    labels: list[str]
    thousandths: Any  # This is an array of shape (labels, steps).

    @classmethod
    def of(cls, scores: Floats, labels: Sequence[str], *, span_ms: int, heard_ms: int) -> Self:
        """Keep what matters of a model's (steps, classes) scores, which cover `span_ms`."""
        kept = np.flatnonzero(scores.max(0) >= LOWEST_KEPT).tolist()
        thousandths = np.rint(1000 * scores.T[kept].astype(float)).astype("<u2")
        return cls(span_ms / len(scores), heard_ms, [labels[at] for at in kept], thousandths)

    def to_bytes(self) -> bytes:
        header = [self.step_ms, self.heard_ms, self.thousandths.shape[1], *self.labels]
        return json.dumps(header, separators=(",", ":")).encode() + b"\n" + bytes(self.thousandths.tobytes())

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        header, _, body = data.partition(b"\n")
        step_ms, heard_ms, steps, *labels = json.loads(header)
        return cls(step_ms, heard_ms, labels, np.frombuffer(body, "<u2").reshape(len(labels), steps))

    @classmethod
    def from_row(cls, row: sa.Row[Any]) -> Self:
        """Read a row of `packets`. One from a version 1 database has only each candidate's peak score."""
        if row.scores is not None:
            return cls.from_bytes(row.scores)
        heard_ms, parts = Packet.from_bytes(row.packet).heard_ms, json.loads(row.sounds)[1]
        labels = sorted({label for _, _, label, _ in parts})
        middles = (row.uptime_ms + heard_ms * (np.arange(STEPS_FROM_PEAKS) + 0.5) / STEPS_FROM_PEAKS) / 1000
        thousandths = np.zeros((len(labels), STEPS_FROM_PEAKS), "<u2")
        for onset, offset, label, score in parts:
            thousandths[labels.index(label), (onset < middles) & (middles < offset)] = round(1000 * score)
        return cls(heard_ms / STEPS_FROM_PEAKS, heard_ms, labels, thousandths)

    def track(self, label: str) -> Floats:
        """One class's score, from 0 to 1, at each step."""
        if label not in self.labels:
            return np.zeros(self.thousandths.shape[1], np.float32)
        return np.asarray(self.thousandths[self.labels.index(label)] / 1000)

    def peaks(self, since_ms: float, until_ms: float) -> dict[str, float]:
        """Each class's highest score between two times, which count from the start of the window."""
        starts = self.step_ms * np.arange(self.thousandths.shape[1])
        # The margins allow for an event's times being rounded to milliseconds.
        during = (starts + self.step_ms - 1 > since_ms) & (starts + 1 < until_ms)
        highest = self.thousandths[:, during].max(1, initial=0) / 1000
        return dict(zip(self.labels, highest.tolist(), strict=True))
