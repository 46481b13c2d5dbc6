"""Chooses a shipped model's thresholds, and cross-validates that choice on wild. See docs/model-card.md.

Wild alone is too small and lacks half the classes, so each class's threshold also rests on the clips of
fold 4, on home20 validation and on new variants of the synthesised alarms, bells and beepers.
"""

import argparse
import json
import zlib
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from scipy.signal import fftconvolve

import earmark
from earmark import audio
from earmark.datasets import synthetic
from earmark.datasets.clips import wanted
from earmark.datasets.layouts import read_corpora, together
from earmark.datasets.synthetic_signals import SIGNALS
from earmark.datasets.writing import write_audio
from earmark.evaluation import Benchmark, metrics, score_files
from earmark.inference.networks import logistic, logit
from earmark.training.data.acoustics import HELD_BACK
from earmark.training.recipe import load_recipe

GRID = np.linspace(-2.4, 2.8, 27)  # logits
SOFTNESS = 0.4  # A clip this many logits from a threshold counts in part, as the next one will differ.
UNFAMILIAR = 1.0  # Sounds from a new source score about this many logits below those of fold 4.
ENOUGH = 15  # clips of a class, at which a set has half its full say
OTHERS_PER_CLIP = 40  # for the F1 of a class that wild lacks
SOUNDSCAPES, POOLING = 0.6, 0.5  # the weights of home20's segment F1, and of all classes' mean curve
FALSE_COST, URGENT_COST = 0.002, 0.003  # in F1, for each clip an hour that fires in a LONG_RUNNING group
URGENT = "baby_cry", "co_alarm", "doorbell", "glass_break", "scream", "siren", "smoke_alarm"
MISS_COSTS = {"smoke_alarm": 10, "co_alarm": 4}  # A missed alarm counts as this many false ones.
LONG_RUNNING = "music", "machines", "quiet", "soundtrack"
MARGIN = 0.3  # logits
FOLDS = 5
RATE, SIGNAL_CLIPS = 16000, 24


class Clips(NamedTuple):
    peaks: np.ndarray  # (clips, classes): the highest logit
    present: np.ndarray  # (clips, classes)
    absent: np.ndarray  # (clips, classes): neither present nor unjudged
    hourly: np.ndarray  # (clips,): one over its group's hours, if that is a sound that may go on all day

    def part(self, rows):
        return Clips(*(each[rows] for each in self))

    def fired(self, weights, shift=0):
        """Returns (thresholds, classes): the weight of the clips that reach each threshold."""
        return (logistic((self.peaks - shift - GRID[:, None, None]) / SOFTNESS) * weights).sum(1)


def choose(labels, wild, familiar, soundscapes, floor):
    """Returns the logit for each class with the best expected F1, less the cost of false events."""
    counts = [each.present.sum(0) for each in (wild, familiar)]
    recalls = wild.fired(wild.present), familiar.fired(familiar.present, UNFAMILIAR)
    says = counts[0] / (counts[0] + ENOUGH), 0.5 * counts[1] / (counts[1] + ENOUGH)
    total = sum(say * hits / count.clip(1) for say, hits, count in zip(says, recalls, counts, strict=True))
    typical = (recalls[0] / counts[0].clip(1))[:, counts[0] > 0].mean(1, keepdims=True)
    recall = (total + 0.1 * typical) / (sum(says) + 0.1)

    both = Clips(*map(np.concatenate, zip(wild, familiar, strict=True)))
    false_share = sum(each.fired(each.absent) / each.absent.sum(0).clip(1) for each in (wild, familiar)) / 2
    others = (wild.absent.sum(0) / counts[0].clip(1)).clip(max=OTHERS_PER_CLIP)
    miss = np.array([MISS_COSTS.get(label, 1) for label in labels])
    merit = (1 + miss) * recall / (miss + recall + others * false_share) + SOUNDSCAPES * soundscapes
    hourly = both.fired(both.absent * both.hourly[:, None])
    merit -= hourly * np.where(np.isin(labels, URGENT), URGENT_COST, FALSE_COST)
    merit += POOLING * merit.mean(1, keepdims=True)
    chosen = GRID[(merit - 10 * (GRID[:, None] < floor.clip(max=GRID[-1]))).argmax(0)]
    # `alarm` must fire beside `smoke_alarm`, and scores a little lower on the same sound.
    alarm, smoke = labels.index("alarm"), labels.index("smoke_alarm")
    chosen[alarm] = min(chosen[alarm], max(chosen[smoke] - SOFTNESS, floor[alarm]))
    return chosen


def f1(clips, fired):
    hits, true = (fired & clips.present).sum(0), clips.present.sum(0)
    return round(
        float((2 * hits / (true + hits + (fired & clips.absent).sum(0)).clip(1))[true > 0].mean()), 3
    )


def cross_validated(labels, wild, names, *others):
    """Scores each clip with thresholds that were chosen without any clip of its recording."""
    folds = np.array([zlib.crc32(name.rpartition("-")[0].encode()) % FOLDS for name in names])
    chosen = np.array([choose(labels, wild.part(folds != fold), *others) for fold in range(FOLDS)])
    return f1(wild, wild.peaks >= chosen[folds])


def heard(model, clips):
    """Scores clips, each of which is a path, its classes, the classes that are not judged, and a group."""
    files, silence = score_files(model, [clip[0] for clip in clips]), np.zeros((1, len(model.labels)))
    peaks = [np.concatenate([silence, *steps(file)]).max(0) for file in files]
    present, unjudged = (np.array([np.isin(model.labels, clip[at]) for clip in clips]) for at in (1, 2))
    groups, hours = np.array([clip[3] for clip in clips]), [file.traffic.seconds / 3600 for file in files]
    hourly = [(group in LONG_RUNNING) / np.dot(hours, groups == group) for group in groups]
    return Clips(logit(np.array(peaks)), present, ~present & ~unjudged, np.array(hourly))


def steps(file):
    return (scores[: -(-len(scores) * packet.heard_ms // 2500)] for packet, scores in file.windows)


def fold_four(corpora):
    sounds = replace(load_recipe("home").sounds, folds=(4,))
    for recording in wanted(together(read_corpora(corpora)).recordings, sounds):
        if (category := recording.tags[0]) not in sounds.unlabelled:
            yield labelled(recording.path, category, sounds)


def signals(data, folder):
    """Writes synthesised signals into the folder, as heard in the rooms that training left out."""
    rng, sounds = np.random.default_rng(4), load_recipe("home").sounds
    rooms = sorted((data / "impulses/rooms").iterdir())[HELD_BACK - 1 :: HELD_BACK]
    for number, (category, make) in enumerate([*SIGNALS.items()] * SIGNAL_CLIPS):
        wave = np.concatenate([*audio.array_blocks(make(rng), synthetic.RATE, RATE)])
        wave = fftconvolve(np.pad(wave, (rng.integers(3 * RATE), 0)), audio.read(rng.choice(rooms), RATE))
        wave = wave / abs(wave).max() + rng.normal(0, 10 ** rng.uniform(-3, -1.5), len(wave))
        write_audio(path := folder / f"{number}.wav", wave[: 10 * RATE] * 10 ** rng.uniform(-2, -0.3), RATE)
        yield labelled(path, category, sounds)


def labelled(path, category, sounds):
    classes, unjudged = (
        [label for label, categories in table.items() if category in categories]
        for table in (sounds.classes, sounds.unjudged)
    )
    return path, classes, [*unjudged, "speech"], category


def segment_f1(model, truth, files):
    """Returns (thresholds, classes), with zeros for the classes that home20 validation lacks."""
    rows = []
    for threshold in logistic(GRID).tolist():
        found = (file.events(model, dict.fromkeys(model.labels, threshold)) for file in files)
        scores = metrics.segment_f1(truth, dict(zip(truth, found, strict=True)))
        rows.append([scores.get(label, 0) for label in model.labels])
    return np.array(rows)


def floor_of(model):
    """Returns the logits above which hiss and hum raise nothing, at any level."""
    rng, peaks = np.random.default_rng(0), []
    sounds = [make(rng) for make in (synthetic.noise, synthetic.hum) * 4]
    for hertz, count in product((50, 60), (4, 8, 16)):
        sounds.append(synthetic.tone(np.full(len(synthetic.TIME), hertz), 1 / np.arange(1, count + 1)))
    for wave, decibels in product(sounds, range(-90, 1, 10)):
        sound = audio.array_blocks(wave, synthetic.RATE, model.manifest.sensor.rate)
        sound = np.tile(np.concatenate([*sound]), 2)
        packets = earmark.Sensor(model).push((sound / sound.std() * 10 ** (decibels / 20)).clip(-1, 1))
        peaks += [window.scores.max(0) for window in earmark.Detector(model).score(packets)]
    return logit(np.max(peaks, 0)) + MARGIN


def evidence(model, data, debian):
    wild, mixed = Benchmark.read(data / "wild", clips=True), Benchmark.read(data / "home20/validation")
    listed = [(path, each.tags or (), each.unjudged, each.group) for path, each in wild.listed.items()]
    familiar = [*fold_four([data / "esc50", data / "kitchen20", data / "speech", debian])]
    familiar += [(path, (), (), "quiet") for path in mixed.quiet]
    soundscapes = segment_f1(model, mixed.truth, score_files(model, [*mixed.files.values()]))
    with TemporaryDirectory() as folder:
        familiar = heard(model, [*familiar, *signals(data, Path(folder))])
    return heard(model, listed), [path.stem for path in wild.listed], familiar, soundscapes, floor_of(model)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the file, whose thresholds are replaced")
    parser.add_argument(
        "data", type=Path, help="the folder with wild/, home20/, impulses/, esc50/, kitchen20/ and speech/"
    )
    parser.add_argument("debian", type=Path)
    arguments = parser.parse_args()
    model = earmark.load_model(arguments.model)
    wild, names, *others = evidence(model, arguments.data, arguments.debian)
    chosen = choose(model.labels, wild, *others)
    model.with_thresholds(logistic(chosen).round(2)).save(arguments.model)
    scores = {
        "as saved": f1(wild, wild.peaks >= chosen),
        "cross-validated": cross_validated(model.labels, wild, names, *others),
        "best single threshold": max(f1(wild, wild.peaks >= threshold) for threshold in GRID),
    }
    print(json.dumps(scores))
