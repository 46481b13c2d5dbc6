"""Accuracy and speed of `earmark detect`, beside a peer. Linux only. See docs/benchmarks.md."""

import argparse
import json
import os
import platform
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

import earmark
from earmark import audio
from earmark.model.event_model import shipped_names

RATE = 16000
EARMARK = [str(Path(sys.executable).with_name("earmark"))]
ALL_CORES = os.sched_getaffinity(0)
ONE_CORE = {min(ALL_CORES)}


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def timed(command, cores):
    """Wall seconds, start-up included, and the peak memory of its largest process in MB."""
    start = time.perf_counter()
    # Through GNU time: a child of this process would start with this process's peak.
    result = subprocess.run(
        ["time", "-f", "%M", "taskset", "-c", ",".join(map(str, cores)), *command],
        check=True,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    return time.perf_counter() - start, int(result.stderr.split()[-1]) / 1000


def copy_as_wav(paths, folder, decibels=0):
    """16-bit, so that loud copies clip and soft ones meet the noise floor, as on a real microphone."""
    folder.mkdir()
    for path in paths:
        samples = np.clip(audio.read(path, RATE) * 10 ** (decibels / 20), -1, 1)
        soundfile.write(folder / f"{path.stem}.wav", samples, RATE)
    return folder


def accuracy(validation, scorer, work):
    def score(table):
        (work / "found.tsv").write_text(table.replace(".wav\t", ".ogg\t"))
        return json.loads(output(sys.executable, scorer, validation / "labels.tsv", work / "found.tsv"))

    def evaluate(model):
        report = output(*EARMARK, "evaluate", validation, "--model", model, "--json")
        # The backgrounds are named by their full paths, which would differ from one machine to the next.
        return json.loads(report.replace(f"{validation.absolute()}/", ""))

    paths = audio.find_files([validation / "audio"])
    folders = {gain: copy_as_wav(paths, work / f"{gain}dB", gain) for gain in (-12, 12)}
    folders[0] = validation / "audio"
    untuned = [f"--threshold={label}=0.6" for label in earmark.load_model().labels]
    return {
        "by_gain_db": {
            gain: score(output(*EARMARK, "detect", f, "--format=tsv")) for gain, f in folders.items()
        },
        "one_threshold": score(output(*EARMARK, "detect", folders[0], "--format=tsv", *untuned)),
        "evaluate": {name: evaluate(name) for name in shipped_names()},
    }


def speed(validation, peer, work):
    wavs = sorted(copy_as_wav(audio.find_files([validation / "audio"]), work / "wav").iterdir())
    sound = np.concatenate([audio.read(path, RATE) for path in wavs])
    seconds = len(sound) / RATE
    soundfile.write(work / "long.wav", sound, RATE)
    runs = {
        "folder_peer": ([sys.executable, peer, *wavs], ONE_CORE),
        "folder": ([*EARMARK, "detect", *wavs], ONE_CORE),
        "folder_all_cores": ([*EARMARK, "detect", *wavs], ALL_CORES),
        "long_file_peer": ([sys.executable, peer, work / "long.wav"], ONE_CORE),
        "long_file": ([*EARMARK, "detect", work / "long.wav"], ONE_CORE),
        "short_file": ([*EARMARK, "detect", wavs[0]], ALL_CORES),
        "help": ([*EARMARK, "--help"], ALL_CORES),
    }
    rounds = [{name: timed(*run) for name, run in runs.items()} for _ in range(3)]  # interleaved, to be fair
    results = {name: np.median([r[name] for r in rounds], 0).round(2).tolist() for name in runs}

    with soundfile.SoundFile(work / "ten_hours.wav", "w", RATE, 1) as file:
        for _ in range(round(36000 / seconds)):
            file.write(sound)
    results["ten_hours"] = np.round(timed([*EARMARK, "detect", work / "ten_hours.wav"], ONE_CORE), 2).tolist()
    return {
        "sound_seconds": seconds,
        "seconds_and_mb": results,
        "ms_a_packet": streaming(sound[: 600 * RATE]),
    }


def streaming(sound):
    """Each half through the Python API, one window at a time."""
    sensor, detector, laps = earmark.Sensor(every_window=True), earmark.Detector(), []
    for window in sound.reshape(-1, 40000):
        start = time.perf_counter()
        packets = sensor.push(window)
        sent = time.perf_counter()
        detector.push(packets)
        laps.append((sent - start, time.perf_counter() - sent))
    medians = (round(1000 * statistics.median(half), 2) for half in zip(*laps, strict=True))
    return dict(zip(("sensor", "detector"), medians, strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("validation", type=Path)
    parser.add_argument("scorer", help="score.py")
    parser.add_argument("peer", help="peer_yamnet.py")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        report = {
            "machine": f"{platform.machine()}, {len(ALL_CORES)} cores",
            "speed": speed(arguments.validation, arguments.peer, Path(scratch)),
            "accuracy": accuracy(arguments.validation, arguments.scorer, Path(scratch)),
        }
    (Path(__file__).parents[1] / "results/detection.json").write_text(json.dumps(report, indent=1) + "\n")
    print(json.dumps(report["speed"]), json.dumps(report["accuracy"]["by_gain_db"]), sep="\n")
