"""The traits by which sounds are compared, and the summary that stores them.

A summary has one row for each window of a sound. No trait keeps the order of anything in time, so a summary
holds no words and cannot be played.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from earmark.audio.log_mel import UNITS_PER_DB
from earmark.common.arrays import Floats
from earmark.common.parsing import require
from earmark.model.head import affine

VERSION = 1  # of a row
LOUDEST_SHARE = 8  # A band's level is its mean over the loudest eighth of the frames.
QUIETEST_SHARE = 3
NEARBY_BANDS = 5
STANDS_OUT_DB = 15  # A band that rises this far over its own quiet frames counts in full.
STEADY_WEIGHT = 0.2  # of a band that never rises, such as a hum
SHORTEST_LAG = 2  # frames; shorter ones overlap


class Traits(NamedTuple):
    """Three views of some sounds. The arrays differ only in their last axis."""

    embedding: Floats
    pitch: Floats
    rhythm: Floats

    @classmethod
    def of(cls, embeddings: Floats, levels: Floats) -> "Traits":
        """Takes (windows, steps, width) and (windows, frames, bands). Steps share their window's levels."""
        steps = embeddings.shape[1]
        return cls(embeddings, *(view(levels)[:, None].repeat(steps, 1) for view in (pitch_profile, rhythm)))

    @classmethod
    def join(cls, parts: Iterable["Traits"]) -> "Traits":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def at(self, index: object) -> "Traits":
        return Traits(*(view[index] for view in self))  # type: ignore[call-overload]

    def pooled(self, weights: np.ndarray) -> "Traits":
        """Averages each window's steps by weights of shape (windows, steps)."""
        shares = (weights / weights.sum(1, keepdims=True).clip(1e-9)).astype(np.float32)
        return Traits(*((shares[:, None] @ view)[:, 0] for view in self))


@dataclass(frozen=True, eq=False)
class TraitSpace:
    """An affine map for each view, which centres and decorrelates it."""

    whitenings: tuple[Floats, Floats, Floats]

    @property
    def widths(self) -> list[int]:
        return [whitening.shape[1] for whitening in self.whitenings]

    def points(self, traits: Traits) -> Floats:
        """Joins the whitened views, each of unit length, so that a dot product is a sum of three cosines."""
        return np.concatenate([*map(unit, map(affine, traits, self.whitenings))], -1)

    def views(self, points: Floats) -> list[Floats]:
        return np.split(points, np.cumsum(self.widths)[:-1], -1)

    def weights(self, of_views: Iterable[float]) -> Floats:
        """Spreads one weight for each view over that view's coordinates."""
        return np.repeat(np.array([*of_views], np.float32), self.widths)


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9))


def pitch_profile(levels: Floats) -> Floats:
    """Returns how far each band stands above its neighbours while it is loud: (windows, bands).

    That keeps a sound's partials, and drops the broad colouring of rooms and microphones.
    """
    ranked, (_, frames, bands) = np.sort(levels, 1) / UNITS_PER_DB, levels.shape
    loud, quiet = ranked[:, -frames // LOUDEST_SHARE :].mean(1), ranked[:, : frames // QUIETEST_SHARE].mean(1)
    nearby = (np.arange(bands)[:, None] + np.arange(NEARBY_BANDS) - NEARBY_BANDS // 2).clip(0, bands - 1)
    return unit((loud - loud[:, nearby].mean(2)) * ((loud - quiet) / STANDS_OUT_DB).clip(STEADY_WEIGHT, 1))


def rhythm(levels: Floats) -> Floats:
    """Returns the autocorrelations of the bands' rises and of all their changes: (windows, 2 * lags).

    The first gives a beat's period, and the second also how long each beat lasts.
    """
    count, frames, _ = levels.shape
    decibels = (levels - levels.max((1, 2), keepdims=True)) / UNITS_PER_DB
    changes = np.diff(np.exp(decibels * np.float32(np.log(10) / 20)), axis=1)
    both = np.stack([changes.clip(0), changes], 1)
    both -= both.mean(2, keepdims=True)
    products = (both @ both.swapaxes(2, 3)).reshape(count, 2, (frames - 1) ** 2)  # of every pair of frames
    return unit(products @ _lags(frames)).reshape(count, frames)


@cache
def _lags(frames: int) -> Floats:
    """Returns a matrix, (pairs of changes, lags), that flags the pairs that lie each lag apart."""
    apart = np.subtract.outer(np.arange(frames - 1), np.arange(frames - 1)).reshape(-1, 1)
    return np.asarray(apart == SHORTEST_LAG + np.arange(frames // 2), np.float32)


def beat_of(rhythms: Floats) -> float:
    """Returns how strongly some windows' rises repeat at one period, from about 0 to 1."""
    return float(rhythms.mean(0)[SHORTEST_LAG : rhythms.shape[1] // 2].max())


@dataclass(frozen=True)
class SummaryFormat:
    """Packs rows of traits. A row names the networks that embedded it, and has 8-bit values with a scale."""

    networks_id: int
    width: int
    frames: int
    bands: int

    @property
    def _row(self) -> np.dtype[np.void]:
        widths = self.width, self.bands, self.frames
        views = [(name, "i1", width) for name, width in zip(Traits._fields, widths, strict=True)]
        return np.dtype([("version", "u1"), ("networks", "<u4"), ("scales", "<f4", len(views)), *views])

    def pack(self, traits: Traits) -> bytes:
        rows = np.zeros(len(traits.embedding), self._row)
        rows["version"], rows["networks"] = VERSION, self.networks_id
        for name, view, scales in zip(Traits._fields, traits, rows["scales"].T, strict=True):
            scales[:] = abs(view).max(1).clip(1e-9) / 127
            rows[name] = (view / scales[:, None]).round()
        return rows.tobytes()

    def unpack(self, summary: bytes) -> Traits:
        """Raises ValueError for a summary that is damaged, or that other networks made."""
        fault = "it was heard by another model, and its packets are gone"
        require(len(summary) % self._row.itemsize == 0, fault)
        rows = np.frombuffer(summary, self._row)
        require(bool(((rows["version"] == VERSION) & (rows["networks"] == self.networks_id)).all()), fault)
        require(bool((abs(rows["scales"]) < 1e6).all()), "its summary is damaged")
        return Traits(*(rows[name] * rows["scales"][:, [at]] for at, name in enumerate(Traits._fields)))
