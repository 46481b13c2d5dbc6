"""`earmark train` with no settings, on five classes of 20 clips that no shipped model has heard.

The recipes were tuned on TUNING alone. Each run replaces its own entry in results/own_sounds.json.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import earmark
from earmark import audio
from earmark.datasets.layouts import read_corpus

RESULTS = Path(__file__).parents[1] / "results/own_sounds.json"
TUNING = ("chainsaw", "cow", "helicopter", "microwave", "sneezing")
SECOND = ("chopping", "frog", "hen", "sheep", "water_drops")
RUNS = {
    "second": (SECOND, []),
    "second-base": (SECOND, ["--start-from", "base"]),
    "second-home20": (SECOND, ["--start-from", "home20"]),
    "second-scratch": (SECOND, ["--from-scratch"]),
    "one-class": (("frog",), ["--start-from", "home20", "--background"]),
}
CLIPS, OTHERS, RATE, ROOM_DB = 20, 3, 16000, 15


def prepare(data, classes, folder):
    """Fills the folder. Gives the unseen clips, none cut from a training clip's source, and other sounds."""
    corpora = [read_corpus(data / name).recordings for name in ("esc50", "kitchen20", "speech")]
    by_label = {}
    for recording in sorted((r for corpus in corpora for r in corpus), key=lambda r: (r.fold, r.name)):
        by_label.setdefault(recording.tags[0], []).append(recording)
    unseen = []
    for label in classes:
        (folder / label).mkdir(parents=True, exist_ok=True)
        given = by_label[label][:CLIPS]
        for recording in given:
            shutil.copy(recording.path, folder / label)
        unseen += [r for r in by_label[label] if r.source not in {g.source for g in given}]
    held_out = {label: [r.path for r in own if r.fold == 4] for label, own in by_label.items()}
    novel = [path for label in (*TUNING, *SECOND) if label not in classes for path in held_out[label]]
    familiar = [
        path for label in held_out if label not in TUNING + SECOND for path in held_out[label][:OTHERS]
    ]
    return unseen, {"household": familiar, "novel": novel}


def in_a_room(path, background):
    """2.5 s into a real background, and ROOM_DB above it in its loudest half second."""
    sound, room = audio.read(path, RATE), audio.read(background, RATE).copy()
    power = np.convolve(sound[::8] ** 2, np.full(RATE // 16, 16 / RATE), "same").max()
    room[RATE * 5 // 2 :][: len(sound)] += sound * np.sqrt(room.var() / power) * 10 ** (ROOM_DB / 20)
    return room / max(1, abs(room).max())


def answer(source, model):
    surest = max(earmark.detect(source, model=model), key=lambda event: event.score, default=None)
    return surest and surest.label


def measure(model, unseen, others, quiet):
    answers = [answer(r.path, model) for r in unseen]
    right = np.array([said == r.tags[0] for said, r in zip(answers, unseen, strict=True)])
    rooms = [
        answer(in_a_room(r.path, quiet[n % len(quiet)]), model) == r.tags[0] for n, r in enumerate(unseen)
    ]
    hours = sum(len(audio.read(path, RATE)) for path in quiet) / RATE / 3600
    return {
        "unseen_clips": len(unseen),
        "right": right.mean().round(3),
        "no_event": round(answers.count(None) / len(unseen), 3),
        "right_by_class": {c: right[[r.tags[0] == c for r in unseen]].mean().round(2) for c in model.labels},
        "right_in_a_room": np.mean(rooms).round(3),
        "other_clips_that_raise_an_event": {
            kind: [sum(bool(answer(path, model)) for path in paths), len(paths)]
            for kind, paths in others.items()
        },
        "quiet_minutes": round(hours * 60, 1),
        "false_per_hour": round(sum(len(earmark.detect(path, model=model)) for path in quiet) / hours, 1),
        "thresholds": model.manifest.thresholds,
    }


def run(name, data, work):
    classes, options = RUNS[name]
    unseen, others = prepare(data, classes, work / name)
    quiet = sorted((data / "home20/validation/quiet").iterdir())
    if "--background" in options:  # half to give, and half to count on
        room = work / f"{name}-room"
        room.mkdir(exist_ok=True)
        for path in quiet[::2]:
            shutil.copy(path, room)
        options, quiet = [*options, room], quiet[1::2]
    command = [
        sys.executable,
        "-m",
        "earmark",
        "train",
        work / name,
        "--out",
        work / f"{name}.model",
        *options,
    ]
    before, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.monotonic()
    status = subprocess.run(command, check=False).returncode  # A class that is never right gives 1.
    cost = {
        "exit_status": status,
        "cpu_seconds": round(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before),
        "wall_seconds": round(time.monotonic() - start),
        "threads": os.environ.get("OMP_NUM_THREADS", "all"),
        "load_average": round(os.getloadavg()[1], 1),
    }
    return cost | measure(earmark.load_model(work / f"{name}.model"), unseen, others, quiet)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds esc50, kitchen20, speech and home20")
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--work", type=Path, help="keeps the folders and models")
    arguments = parser.parse_args()
    with TemporaryDirectory() as temporary:
        for name in arguments.runs:
            result = run(name, arguments.data, arguments.work or Path(temporary))
            results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
            RESULTS.write_text(json.dumps(results | {name: result}, indent=1) + "\n")
            print(name, json.dumps(result))
