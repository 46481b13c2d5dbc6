"""Cuts training excerpts from labelled recordings, which are read from disk so that memory does not grow."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from earmark import audio
from earmark.common.arrays import Floats
from earmark.common.errors import EarmarkError, error_context
from earmark.common.files import replacing
from earmark.common.parallel import on_each
from earmark.common.text import normalise_label
from earmark.datasets.clips import SoundSettings
from earmark.datasets.layouts import CorpusFile
from earmark.inference.spans import merge
from earmark.sensor.settings import SensorSettings
from earmark.training.data.acoustics import amplitude
from earmark.training.data.mixing import Mixtures

SHARES = {"strong": 1.0, "weak": 1.0, "unlabelled": 2.0}  # of a batch, as in DCASE's baseline
# This share of strongly labelled excerpts is placed on an event, or rare classes would hardly ever be drawn.
ON_AN_EVENT = 0.5
TAGS_HOLD = 0.7  # An excerpt keeps its recording's weak labels only if it covers this share of it.
GAIN_DB = 10.0
STORED = np.dtype(np.float16)


class Take(NamedTuple):
    decoded: Path
    length: int  # in samples
    # For each category, its (events, 2) onsets and offsets in seconds, sorted and disjoint. A weak label
    # spans the whole recording.
    spans: dict[int, Floats]


class ExcerptSampler:
    """Draws excerpts with torch's global generator, so that seeding it repeats a batch.

    Labels that name no category of `sounds` are ignored. The folder `cache` is filled with decoded samples.
    """

    def __init__(
        self,
        recordings: Sequence[CorpusFile],
        sounds: SoundSettings,
        sensor: SensorSettings,
        *,
        cache: Path,
        steps_per_window: int,
        windows: int,
        device: torch.device,
    ) -> None:
        self._rate, self._length, self._device = sensor.rate, windows * sensor.window, device
        self._edges = np.linspace(0, self._length / self._rate, windows * steps_per_window + 1)
        self._class_of_category = torch.tensor(sounds.class_of_category, dtype=torch.float32, device=device)
        columns = {normalise_label(name): column for column, name in enumerate(sounds.categories)}
        decoded = on_each(partial(_decode, cache, self._rate), [r.path for r in recordings], "decoding")
        self._takes: dict[str, list[Take]] = {kind: [] for kind in SHARES}
        for recording in recordings:
            if isinstance(path := decoded[recording.path], EarmarkError):
                raise path
            length = path.stat().st_size // STORED.itemsize
            kind = _kind(recording, covered=self._length / length)
            spans = _spans(recording, columns) if kind != "unlabelled" else {}
            self._takes[kind].append(Take(path, length, spans))
        self._shares = np.cumsum([share * bool(self._takes[kind]) for kind, share in SHARES.items()])
        self._ends = {kind: np.cumsum([take.length for take in takes]) for kind, takes in self._takes.items()}
        events: dict[int, list[tuple[Take, Floats]]] = defaultdict(list)
        for take in self._takes["strong"]:
            for column, spans_of_one in take.spans.items():
                events[column] += [(take, span) for span in spans_of_one]
        self._events = list(events.values())

    def __call__(self, count: int) -> Mixtures:
        rng = np.random.default_rng(int(torch.randint(2**62, ())))
        # Even spacing gives each batch its share of each kind of label, and keeps each kind together.
        places = (np.arange(count) + rng.random()) / count * self._shares[-1]
        kinds = np.array(list(SHARES))[np.searchsorted(self._shares, places, side="right")]
        cuts = [self._cut(*self._choose(kind, rng)) for kind in kinds]
        samples, categories, strong, tagged = (
            torch.from_numpy(array).to(self._device)
            for array in (*map(np.stack, zip(*cuts, strict=True)), kinds == "strong", kinds != "unlabelled")
        )
        gain = amplitude(samples.new_tensor(rng.uniform(-GAIN_DB, GAIN_DB, (count, 1))))
        samples *= torch.minimum(gain, 1 / samples.abs().amax(1, keepdim=True))
        classes = (categories @ self._class_of_category).clamp(max=1)
        return Mixtures(samples, samples, categories, classes, strong=strong, tagged=tagged)

    def _choose(self, kind: str, rng: np.random.Generator) -> tuple[Take, int]:
        """Chooses a recording and a first sample, which is negative if the recording is too short."""
        if kind == "strong" and self._events and rng.random() < ON_AN_EVENT:
            of_one_category = self._events[rng.integers(len(self._events))]
            take, span = of_one_category[rng.integers(len(of_one_category))]
            moment = rng.uniform(*span) * self._rate
        else:
            ends = self._ends[kind]
            take = self._takes[kind][np.searchsorted(ends, rng.integers(ends[-1]), side="right")]
            moment = rng.uniform(0, take.length)
        earliest, latest = sorted([0, take.length - self._length])
        return take, int(np.clip(moment - rng.uniform(0, self._length), earliest, latest))

    def _cut(self, take: Take, start: int) -> tuple[Floats, Floats]:
        """Returns the samples, and the share of each step that each category fills, (steps, categories)."""
        samples, lead = np.zeros(self._length, np.float32), max(-start, 0)
        with error_context(take.decoded):
            offset = max(start, 0) * STORED.itemsize
            piece = np.fromfile(take.decoded, STORED, self._length - lead, offset=offset)
        samples[lead:][: len(piece)] = piece
        edges = (start / self._rate + self._edges).clip(0, take.length / self._rate)
        filled = np.zeros((len(edges) - 1, len(self._class_of_category)), np.float32)
        for column, spans in take.spans.items():
            near = spans[(spans[:, 0] < edges[-1]) & (spans[:, 1] > edges[0])]
            filled[:, column] = np.diff(edges.clip(near[:, :1], near[:, 1:])).sum(0) / self._edges[1]
        return samples, filled


def _kind(recording: CorpusFile, *, covered: float) -> str:
    if recording.events is not None or recording.tags == ():
        return "strong"
    return "weak" if recording.tags and covered >= TAGS_HOLD else "unlabelled"


def _spans(recording: CorpusFile, columns: dict[str, int]) -> dict[int, Floats]:
    labelled = [(event.label, event.onset, event.offset) for event in recording.events or ()]
    spans = defaultdict(list)
    for label, onset, offset in labelled or [(tag, 0, np.inf) for tag in recording.tags or ()]:
        if normalise_label(label) in columns and onset < offset:
            spans[columns[normalise_label(label)]].append((onset, offset))
    return {column: np.array(merge(own)) for column, own in spans.items()}


def _decode(cache: Path, rate: int, path: Path) -> Path:
    """Decodes a file into the cache once, as compressed audio is slow to read at random positions."""
    with error_context(path):
        status = path.stat()
    key = ascii((path.resolve(), status.st_size, status.st_mtime_ns, rate))
    if not (decoded := cache / hashlib.sha256(key.encode()).hexdigest()[:32]).exists():
        with replacing(decoded, private=True) as file:
            for block in audio.read_blocks(path, rate):
                file.write(block.astype(STORED).tobytes())
    return decoded
