"""What the listening policy costs, days on a battery, and days without one.

python benchmarks/energy/run.py DATA/home20/validation
"""

import argparse
import json
import os
from dataclasses import asdict, replace
from functools import cache
from itertools import chain
from multiprocessing import Pool
from pathlib import Path
from statistics import fmean

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from earmark import Detector, Sensor, audio, load_model
from earmark.energy.board import BOARDS
from earmark.energy.day import Soundscape, labelled_soundscapes, simulated_day
from earmark.energy.report import compare
from earmark.energy.study import Study
from earmark.energy.workload import COUNTED, measure, shape_of, workload_of
from earmark.evaluation import Benchmark, metrics
from earmark.sensor.packet import Kind
from earmark.sensor.settings import MAX_PACKET_BYTES, NOTIFICATION_BYTES

RESULTS = Path(__file__).parents[1] / "results" / "energy.json"
MODELS = ("home", "home-8k")
PAPER_COVERAGE = 0.47
EVENING_HOURS = 3
BATTERY_CASES = [
    f"{name} {case}" for name in MODELS for case in (f"nano {EVENING_HOURS}", "nano 0", "paper 0")
]
WAKE_DB_SPL = (59, 71, 77)  # beside the board's own


@cache
def soundscapes_of(folder: Path, name: str) -> list[Soundscape]:
    """Held in memory, as each is heard many times."""
    model = load_model(name)
    soundscapes, rate = labelled_soundscapes(Benchmark.read(folder), model), model.manifest.sensor.rate
    return [replace(soundscape, source=audio.read(soundscape.source, rate)) for soundscape in soundscapes]


def study_of(
    folder: Path,
    name: str,
    board: str,
    *,
    seed: int = 0,
    evening: float = 0,
    size: int = MAX_PACKET_BYTES,
    **figures: float,
) -> Study:
    model = load_model(name).with_packet_bytes(size)
    day = simulated_day(soundscapes_of(folder, name), seed=seed, evening_hours=evening)
    return Study(model, replace(BOARDS[board], **figures), workload_of(model), day)


def policy_cost(folder: Path, gain_db: float) -> dict:
    """Each file on its own, as `earmark evaluate` scores them."""
    model, soundscapes, scores = load_model("home"), soundscapes_of(folder, "home"), {}
    truth = dict(
        enumerate(soundscape.events for soundscape in soundscapes[: len(Benchmark.read(folder).files)])
    )
    for name, every_window in (("every window", True), ("policy", False)):
        found, windows = [], 0
        for soundscape in soundscapes:
            sensor, detector = Sensor(model, every_window=every_window), Detector(model)
            blocks = ((block * 10 ** (gain_db / 20)).clip(-1, 1) for block in soundscape.blocks(sensor.rate))
            packets = [packet for batch in sensor.stream(blocks) for packet in batch]
            found.append(detector.push(packets) + detector.flush())
            windows += sum(packet.kind == Kind.SOUND for packet in packets)
        labelled, false = dict(zip(truth, found, strict=False)), list(chain(*found[len(truth) :]))
        scores[name] = {
            **{
                f1.__name__: fmean(f1(truth, labelled).values())
                for f1 in (metrics.segment_f1, metrics.hit_f1)
            },
            "false_events": len(false),
            "false_seconds": sum(event.offset - event.onset for event in false),
            "windows": windows,
        }
    return scores


def on_battery(folder: Path, case: str) -> dict:
    name, board, evening = case.split()
    study = study_of(folder, name, board, evening=float(evening))
    rows = {"wake on sound": study.wake_on_sound()}
    if board == "nano" and float(evening):
        rows["always on"] = study.always_on()
    return {"comparison": asdict(compare(study))} | {row: asdict(battery) for row, battery in rows.items()}


def waking_at(folder: Path, level: float) -> dict:
    study = study_of(folder, "home-8k", "nano", evening=EVENING_HOURS, wake_db_spl=level)
    return asdict(study.wake_on_sound())


def without_battery(folder: Path, seed: int) -> dict:
    """On the paper's board, at the light level where the paper's costs and policy give its coverage."""
    studies = {name: study_of(folder, name, "paper", seed=seed, size=NOTIFICATION_BYTES) for name in MODELS}
    low, high = 100.0, 420.0
    for _ in range(7):
        lux = (low + high) / 2
        coverage = studies["home-8k"].batteryless_sedac(lux).coverage
        if abs(coverage - PAPER_COVERAGE) < 0.005:
            break
        low, high = (lux, high) if coverage < PAPER_COVERAGE else (low, lux)
    result = {"lux": lux, "sedac_coverage": coverage}
    for name, study in studies.items():
        ours = study.batteryless(lux)
        result[name] = {"coverage": ours.coverage, "hit_f1": ours.hit_f1, "brown_outs": ours.brown_outs}
        result[name]["mains_hit_f1"] = study.always_on().hit_f1
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds labels.tsv, audio/ and quiet/")
    parser.add_argument("--days", type=int, default=5, help="orderings of the soundscapes (default: 5)")
    parser.add_argument("--only", default="", metavar="WORDS", help="redo the parts whose names hold these")
    arguments = parser.parse_args()
    counts = {shape_of(model): asdict(measure(model)) for model in map(load_model, MODELS)}
    COUNTED.write_text(json.dumps(counts, indent=1) + "\n")
    parts = {
        "batteryless by seed": (without_battery, range(arguments.days)),
        "policy by gain in dB": (policy_cost, (0, -12, 12)),
        "battery by model, board and evening": (on_battery, BATTERY_CASES),
        "home-8k by wake threshold": (waking_at, WAKE_DB_SPL),
    }
    with Pool() as pool:
        started = {
            part: {case: pool.apply_async(job, (arguments.folder, case)) for case in cases}
            for part, (job, cases) in parts.items()
            if arguments.only in part
        }
        results = {part: {case: job.get() for case, job in jobs.items()} for part, jobs in started.items()}
    earlier = json.loads(RESULTS.read_text())
    results = {part: results.get(part) or earlier.get(part) for part in parts}
    RESULTS.write_text(text := json.dumps(results, indent=1) + "\n")
    print(text, end="")


if __name__ == "__main__":
    main()
