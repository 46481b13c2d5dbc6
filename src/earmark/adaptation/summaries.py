"""Summarises sounds from their packets. This is the slow step of learning, so its results can be kept."""

from collections.abc import Sequence
from hashlib import sha256

import numpy as np

from earmark.adaptation.embedded_windows import Windows
from earmark.adaptation.few_shot_examples import FewShotExample, example_of
from earmark.adaptation.few_shot_mixing import mix, send
from earmark.adaptation.inputs import Excerpt, Stream, at_most
from earmark.adaptation.replay_embeddings import embed_replay
from earmark.adaptation.transfer import translate
from earmark.common.arrays import Flags
from earmark.common.progress import counted
from earmark.model.event_model import Model
from earmark.model.traits import Traits

__all__ = ["summarise", "summarise_background", "summary_key", "translate"]

MOST_WINDOWS = 6  # of one sound, evenly spread
MIXTURES = 8  # of each example, each two windows long
FULLEST_SHARE = 0.4  # A window of an example counts if it holds this share of what the fullest one holds.
HOME_PACKETS = 300


def summary_key(model: Model) -> str:
    """Returns a name that is equal for models that give equal summaries and an equal survey."""
    learned = model.learned
    parts = (
        *model.graphs,
        model.training.replay_buffer,
        learned.signatures.tobytes(),
        learned.equalisers.tobytes(),
    )
    return sha256(b"".join(parts)).hexdigest()[:16]


def summarise(model: Model, excerpts: Sequence[Excerpt], *, varied: bool = False) -> list[bytes | None]:
    """Returns each excerpt's summary, or None if it is silent or all its packets are blurred.

    A `varied` summary, which suits an example, also has rows for the sound in simulated rooms.
    """
    return [_summary(model, excerpt, varied) for excerpt in counted(excerpts, "listening")]


def summarise_background(model: Model, streams: Sequence[Stream]) -> bytes:
    """Returns a summary of the quietest windows of a home."""
    if not (home := Windows.of(at_most(HOME_PACKETS, streams), model)):
        return b""
    traits = home.traits(model)
    rows = traits.pooled(home.heard(traits.embedding.shape[1]))
    return model.summary_format.pack(rows.at(home.quietest & ~home.blurred()))


def _summary(model: Model, excerpt: Excerpt, varied: bool) -> bytes | None:
    if not (windows := Windows.of([excerpt.packets], model)):
        return None
    frames = windows.inside([excerpt], model.manifest.sensor.frames) & ~windows.blurred()[:, None]
    if not (example := example_of(windows.decibels()[frames])):
        return None
    if varied:
        frames[frames.copy()] = example.active
        frames = _fullest(frames)
    held = np.flatnonzero(frames.any(1))
    kept = held[np.linspace(0, len(held) - 1, min(len(held), MOST_WINDOWS)).round().astype(int)]
    rows = [_rows(windows.only(kept), frames[kept], model), *([_in_rooms(example, model)] if varied else [])]
    return model.summary_format.pack(Traits.join(rows))


def _in_rooms(example: FewShotExample, model: Model) -> Traits:
    """Returns rows for the example as a sensor would send it from other rooms, at other moments."""
    rng = np.random.default_rng(int(abs(example.power).argmax()) + len(example.power))
    beds = 10 ** (rng.choice(embed_replay(model).backgrounds, MIXTURES) / 10)
    mixtures, active = mix(example, np.concatenate([beds, beds[:, ::-1]], 1), rng)
    frames = np.concatenate([_fullest(own.reshape(2, -1)) for own in active])
    kept = np.flatnonzero(frames.any(1))
    return _rows(send(mixtures, model).only(kept), frames[kept], model)


def _fullest(frames: Flags) -> Flags:
    counts = frames.sum(1, keepdims=True)
    return np.asarray(frames & (counts >= FULLEST_SHARE * counts.max()))


def _rows(windows: Windows, frames: Flags, model: Model) -> Traits:
    traits = windows.traits(model)
    return traits.pooled(frames.reshape(*traits.embedding.shape[:2], -1).mean(2))
