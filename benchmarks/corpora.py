"""CPU time and peak memory of `earmark data` and `earmark evaluate`, on an input and on a tenth of it."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from earmark.data.labels import read_labels
from earmark.data.layouts import read_corpus
from earmark.data.writing import write_labels, write_table

RESULTS = Path(__file__).parent / "results" / "corpora.json"
STEPS = 156  # in a score file of DCASE's baseline


def run(*arguments: object) -> dict:
    """Time is that of all its processes, and memory that of the largest."""
    command = [sys.executable, "-m", "earmark", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | {"OMP_NUM_THREADS": "1"})
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert not process.returncode, command
    return {"cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1), "peak_mb": usage.ru_maxrss // 1024}


def class_folders(esc50: Path, folder: Path, stride: int) -> int:
    recordings = sorted(read_corpus(esc50).recordings, key=lambda recording: recording.tags)[::stride]
    for recording in recordings:
        (folder / recording.tags[0]).mkdir(parents=True, exist_ok=True)
        (folder / recording.tags[0] / recording.name).symlink_to(recording.path.absolute())
    return len(recordings)


def score_files(table: Path, folder: Path, stride: int) -> int:
    """Noise, which has the most thresholds to try."""
    truth, rng = dict(list(read_labels(table).items())[::stride]), np.random.default_rng(0)
    labels = sorted({event.label for events in truth.values() for event in events})
    edges = np.linspace(0, 10, STEPS + 1)
    write_labels(folder / "validation.tsv", truth.items())
    for name in truth:
        rows = np.column_stack([edges[:-1], edges[1:], rng.random((STEPS, len(labels)))]).tolist()
        write_table(folder / "scores" / f"{name[:-4]}.tsv", ["onset", "offset", *labels], rows)
    return len(truth)


def measure(data: Path, work: Path, stride: int) -> dict:
    clips, count = class_folders(data / "esc50", work / "clips", stride), 300 // stride
    scored = score_files(data / "formats/desed/validation.tsv", work, stride)
    mixing = ("--folds", 4, "--count", count, "--quiet", 0, "--out", work / "mixed")
    return {
        "data check": {"files": clips, **run("data", "check", work / "clips")},
        "data mix": {"files": count, **run("data", "mix", data / "kitchen20", *mixing)},
        "evaluate --save": {"files": count, **run("evaluate", work / "mixed", "--save", work / "saved")},
        "evaluate --scores": {
            "files": scored,
            **run("evaluate", work / "validation.tsv", "--scores", work / "scores", "--threshold", 0.99),
        },
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds esc50/, kitchen20/ and formats/desed/validation.tsv")
    results = {}
    for size, stride in (("tenth", 10), ("whole", 1)):
        with tempfile.TemporaryDirectory() as work:
            results[size] = measure(parser.parse_args().data, Path(work), stride)
    RESULTS.write_text(json.dumps(results, indent=1) + "\n")
    print(json.dumps(results))
