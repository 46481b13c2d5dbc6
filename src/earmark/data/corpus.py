"""Finds and loads the clips that a recipe names."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from tqdm import tqdm

from earmark import audio
from earmark.arrays import Floats
from earmark.bundle import check_label
from earmark.data import synthetic
from earmark.data.tables import read_table
from earmark.errors import EarmarkError
from earmark.settings import require

SHORTEST_SECONDS = 0.001


@dataclass(frozen=True)
class Sounds:
    """Which categories of the corpora play which part."""

    classes: dict[str, tuple[str, ...]]  # event label: its categories
    backgrounds: tuple[str, ...]
    folds: tuple[int, ...]
    distractors: tuple[str, ...] = ()  # come and go like events, and must raise none
    far_off: tuple[str, ...] = ()  # classes that count as background when they are faint and never stop
    weights: dict[str, float] = field(default_factory=dict)  # classes to draw more or less often than 1
    synthetic_clips: int = 100  # variants of each synthetic category

    def __post_init__(self) -> None:
        require(bool(self.classes) and all(self.classes.values()), "needs classes, each with a category")
        require(bool(self.backgrounds), "needs a background, such as synthetic:noise")
        require(self.synthetic_clips > 0, "synthetic_clips must be positive")
        for label, weight in self.weights.items():
            require(
                label in self.classes and 0 < weight < np.inf,
                f"weights: {label!r} must be a class, and above 0",
            )
        require(set(self.far_off) <= set(self.classes), "far_off must list classes")
        for label in self.classes:
            check_label(label)
        for category in self.categories:
            require(self.categories.count(category) == 1, f"category {category!r} is listed twice")

    @property
    def categories(self) -> list[str]:
        targets = [category for categories in self.classes.values() for category in categories]
        return [*targets, *self.backgrounds, *self.distractors]


@dataclass(frozen=True)
class Clip:
    category: str
    samples: Floats


def list_clips(corpora: Sequence[Path], sounds: Sounds) -> list[tuple[str, Path]]:
    """The category and file of each wanted clip. A corpus has ESC-50's layout: `audio/` and `meta/*.csv`."""
    wanted = {category.casefold(): category for category in sounds.categories}
    listed = []
    for corpus in corpora:
        tables = sorted((corpus / "meta").glob("[!.]*.[cC][sS][vV]"))
        if not tables:
            raise EarmarkError(f"{corpus}: not a corpus: it needs audio/ and a list in meta/NAME.csv")
        for table in tables:
            for row in read_table(table, ["filename", "fold", "category"]):
                if row["category"].casefold() in wanted and row.number("fold") in sounds.folds:
                    listed.append((wanted[row["category"].casefold()], corpus / "audio" / row["filename"]))
    found = {category for category, _ in listed} | synthetic.SOUNDS.keys()
    if missing := [category for category in sounds.categories if category not in found]:
        where = ", ".join(map(str, corpora))
        raise EarmarkError(f"{where}: folds {list(sounds.folds)} hold no clip of {', '.join(missing)}")
    return listed


def load_clips(corpora: Sequence[Path], sounds: Sounds, *, rate: int, seed: int) -> list[Clip]:
    listed = list_clips(corpora, sounds)
    made = [name for name in sounds.categories if name in synthetic.SOUNDS] * sounds.synthetic_clips

    def load(index: int) -> Clip:
        if index < len(listed):
            category, path = listed[index]
            samples = audio.read(path, rate)
            if np.count_nonzero(np.diff(samples)) < SHORTEST_SECONDS * rate:
                raise EarmarkError(f"{path}: is silent, or too short to hear; take it off the corpus's list")
            return Clip(category, samples)
        category = made[index - len(listed)]
        wave = synthetic.SOUNDS[category](np.random.default_rng([seed, index]))
        blocks = audio.array_blocks(wave / abs(wave).max(), synthetic.RATE, rate)
        return Clip(category, np.concatenate(list(blocks)))

    count = len(listed) + len(made)
    with ThreadPoolExecutor() as pool:
        return list(tqdm(pool.map(load, range(count)), "loading", count, unit="clip", disable=None))
