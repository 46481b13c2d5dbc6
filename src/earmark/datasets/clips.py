"""Finds and loads the clips that a recipe names."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np
from tqdm import tqdm

from earmark import audio
from earmark.common.arrays import Floats
from earmark.common.errors import EarmarkError
from earmark.common.parsing import check_label, require
from earmark.common.text import normalise_label
from earmark.datasets import synthetic
from earmark.datasets.layouts import CorpusFile
from earmark.datasets.synthetic_nature import NATURAL
from earmark.datasets.synthetic_signals import SIGNALS

SYNTHETIC = synthetic.SOUNDS | SIGNALS | NATURAL
WARPED = "synthetic:warped"  # made from the classes' clips
SHORTEST_SECONDS = 0.001
PIECE_SECONDS = 10
PAUSE_DB = 20  # a piece this far below the loudest of its file is a pause, and is dropped
BACKGROUND_PIECES = 200  # the number of pieces to keep from all background recordings together
AHEAD = 32  # files that are decoded before they are asked for


@dataclass(frozen=True)
class SoundSettings:
    """Says which categories of clips are classes, backgrounds and distractors.

    If `classes` is empty, every label becomes a class.
    """

    classes: dict[str, tuple[str, ...]] = field(default_factory=dict)  # event label: its categories
    backgrounds: tuple[str, ...] = ("synthetic:noise", "synthetic:hum")
    folds: tuple[int, ...] = ()  # empty means all folds
    distractors: tuple[str, ...] = ()  # sounds that are mixed like events, but must raise none
    # Classes that count as background when they are faint and continuous. If this is empty, any steady clip
    # may.
    far_off: tuple[str, ...] = ()
    weights: dict[str, float] = field(default_factory=dict)  # classes to draw more or less often than 1
    synthetic_clips: int = 100  # variants of each synthetic category
    noisy: bool = False  # the noise of a clip's room may be nearly as loud as its sound
    mix_events: bool = False  # events with strong labels are cut out and mixed too
    steady: tuple[str, ...] = ()  # classes that go on without a break, so their events outlast longer pauses
    played: tuple[str, ...] = ()  # categories that often come from a loudspeaker
    # The next three need a teacher, whose score stands in wherever a label is unknown.
    unlabelled: tuple[str, ...] = ()  # categories that may hold any class
    unjudged: dict[str, tuple[str, ...]] = field(default_factory=dict)  # label: categories that may hold it
    audioset: dict[str, tuple[str, ...]] = field(default_factory=dict)  # label: its names in AudioSet

    def __post_init__(self) -> None:
        learnable = (categories or label in self.audioset for label, categories in self.classes.items())
        require(all(learnable), "each class needs a category")
        require(bool(self.backgrounds), "needs a background, such as synthetic:noise")
        require(self.synthetic_clips > 0, "synthetic_clips must be positive")
        for label, weight in self.weights.items():
            require(0 < weight < np.inf, f"weights: {label!r} must be above 0")
        for setting in ("weights", "far_off", "steady", "unjudged", "audioset") if self.classes else ():
            for label in getattr(self, setting):
                require(label in self.classes, f"{setting} lists classes, and {label!r} is none")
        for label in self.classes:
            check_label(label)
        for category in self.categories:
            require(self.categories.count(category) == 1, f"category {category!r} is listed twice")

    @property
    def categories(self) -> list[str]:
        """Every category, in order. One may belong to several classes, as a smoke alarm is also an alarm."""
        targets = dict.fromkeys(category for categories in self.classes.values() for category in categories)
        return [*targets, *self.backgrounds, *self.distractors, *self.unlabelled]

    @property
    def own_class(self) -> dict[str, str]:
        """Maps each category of a class to its narrowest class, which is the one with fewest categories."""
        widest_first = sorted(self.classes, key=lambda label: -len(self.classes[label]))
        return {category: label for label in widest_first for category in self.classes[label]}

    @property
    def class_of_category(self) -> list[list[bool]]:
        return [[name in group for group in self.classes.values()] for name in self.categories]


@dataclass(frozen=True)
class Clip:
    category: str
    samples: Floats


def wanted(recordings: Iterable[CorpusFile], sounds: SoundSettings) -> list[CorpusFile]:
    """Return the recordings in the recipe's folds, with their labels spelt as the recipe spells them."""
    spelling = {normalise_label(category): category for category in sounds.categories}
    return [
        recording.relabelled({tag: spelling.get(normalise_label(tag), tag) for tag in recording.tags or ()})
        for recording in recordings
        if recording.fold is None or not sounds.folds or recording.fold in sounds.folds
    ]


def require_categories(
    recordings: Iterable[CorpusFile], sounds: SoundSettings, corpora: Sequence[Path]
) -> None:
    found = {tag for recording in recordings for tag in recording.tags or ()} | {*SYNTHETIC, WARPED}
    if missing := [category for category in sounds.categories if category not in found]:
        folds = f" in folds {list(sounds.folds)}" if sounds.folds else ""
        raise EarmarkError(f"{', '.join(map(str, corpora))}: no clip of {', '.join(missing)}{folds}")


def stream_clips(
    listed: Sequence[tuple[str, Path]], sounds: SoundSettings, *, rate: int, seed: int
) -> Iterator[Clip]:
    """Load the clips of each listed category and file, and then synthesise the synthetic categories."""
    made = [name for name in sounds.categories if name in SYNTHETIC] * sounds.synthetic_clips
    backgrounds = sum(category in sounds.backgrounds for category, _ in listed)

    def load(index: int) -> list[Clip]:
        if index < len(listed):
            category, path = listed[index]
            steady = category in sounds.backgrounds
            pieces = audible_pieces(audio.read_blocks(path, rate), rate)
            kept = _spread(pieces, max(1, BACKGROUND_PIECES // backgrounds)) if steady else _loud(pieces)
            if not (kept or steady):
                raise EarmarkError(f"{path}: is silent, or too short to hear; take it off the corpus's list")
            return [Clip(category, piece) for piece in kept]
        category = made[index - len(listed)]
        wave = SYNTHETIC[category](np.random.default_rng([seed, index]))
        blocks = audio.array_blocks(wave / abs(wave).max(), synthetic.RATE, rate)
        return [Clip(category, np.concatenate(list(blocks)))]

    count = len(listed) + len(made)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        batches = (pool.map(load, range(count)[first : first + AHEAD]) for first in range(0, count, AHEAD))
        loaded = tqdm(chain.from_iterable(batches), "loading", count, unit="clip", disable=None, leave=False)
        yield from chain.from_iterable(loaded)


def audible_pieces(blocks: Iterable[Floats], rate: int) -> Iterator[Floats]:
    """Cut audio into short pieces and drop the silent ones.

    The mixer starts excerpts at only a few places in a clip, so a long file has to become many clips.
    """
    for block in blocks:
        for piece in np.array_split(block, -(-len(block) // (PIECE_SECONDS * rate))):
            if np.count_nonzero(np.diff(piece)) >= SHORTEST_SECONDS * rate:
                yield piece.copy()


def _loud(pieces: Iterable[Floats]) -> list[Floats]:
    """Drop the pieces that are much quieter than the loudest, which are the pauses between sounds."""
    swings = [(np.ptp(piece), piece) for piece in pieces]
    least = max((swing for swing, _ in swings), default=0) * 10 ** (-PAUSE_DB / 20)
    return [piece for swing, piece in swings if swing >= least]


def _spread(pieces: Iterable[Floats], most: int) -> list[Floats]:
    """Keep at most `most` evenly spaced pieces, without holding them all in memory."""
    kept, stride = [], 1
    for number, piece in enumerate(pieces):
        if number % stride == 0:
            kept.append(piece)
        if len(kept) > most:
            kept, stride = kept[::2], 2 * stride
    return kept
