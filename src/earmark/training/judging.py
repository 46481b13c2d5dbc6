"""Gives a trained model its thresholds, and says how it does with them on what was held back."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from earmark import metrics
from earmark.bundle import Model
from earmark.detector.stream import Detector
from earmark.evaluation import Heard, hear
from earmark.events import Event
from earmark.learning.memory import Memory
from earmark.offline import Traffic
from earmark.sensor.packet import Packet
from earmark.training import thresholds
from earmark.training.held_back import HeldBack

OTHERS_PER_SOUND = 2  # remembered scenes that count against precision, for each held-back sound


@dataclass(frozen=True)
class Judgement:
    segment_f1: dict[str, float]
    hit_f1: dict[str, float]
    confusion: NDArray[np.int64]  # (truths, answers), each the classes and then none of them
    false: Counter[str]  # events in backgrounds that training never heard
    quiet_hours: float


def judge(
    model: Model, held: HeldBack, others: Memory | None, *, false_per_hour: float
) -> tuple[Model, Judgement]:
    """`others` are scenes of other sounds. The rate holds for the unheard backgrounds, and for all."""
    benchmark, labels = held.benchmark, model.labels
    heard = dict(zip(benchmark.files, hear(model, list(benchmark.files.values())), strict=True))
    quiet, familiar = hear(model, benchmark.quiet), hear(model, held.familiar)
    remembered = _hear_scenes(model, others) if others else {}
    heard |= dict(list(remembered.items())[: OTHERS_PER_SOUND * sum(map(len, held.asked.values()))])
    truth = {name: benchmark.truth.get(name, []) for name in heard}

    def choose(calm: Sequence[Heard]) -> list[float]:
        def events_at(threshold: float) -> tuple[dict[str, list[Event]], list[Event]]:
            trial = dict.fromkeys(labels, threshold)
            false = chain.from_iterable(file.events(model, trial) for file in calm)
            return {name: file.events(model, trial) for name, file in heard.items()}, list(false)

        limits = thresholds.choose(
            labels, truth, events_at, quiet_hours=_hours(calm), false_per_hour=false_per_hour
        )
        return list(limits.values())

    chosen = np.max([choose(calm) for calm in ([quiet, quiet + familiar] if familiar else [quiet])], axis=0)
    if not any(truth.values()):  # nothing says how low they may go
        chosen = np.maximum(chosen, list(model.manifest.thresholds.values()))
    manifest = replace(model.manifest, thresholds=dict(zip(labels, chosen.tolist(), strict=True)))
    model = replace(model, manifest=manifest)

    found = {name: file.events(model) for name, file in (heard | remembered).items()}
    claimed = {name: found[name] for name in benchmark.truth}
    return model, Judgement(
        metrics.segment_f1(benchmark.truth, claimed),
        metrics.hit_f1(benchmark.truth, claimed),
        confusion(held.asked | {name: [] for name in remembered}, found, labels),
        Counter(event.label for file in quiet for event in file.events(model)),
        _hours(quiet),
    )


def confusion(
    asked: Mapping[str, Sequence[Event]], found: Mapping[str, Sequence[Event]], labels: Sequence[str]
) -> NDArray[np.int64]:
    """A sound is taken for the surest event during it that no other true sound explains."""
    index = {label: number for number, label in enumerate(labels)}
    counts = np.zeros((len(labels) + 1, len(labels) + 1), np.int64)
    for name, truths in asked.items():
        for sound in truths or [Event(0, np.inf, "")]:
            explained = {other.label for other in _during(truths, sound)} - {sound.label}
            rivals = (event for event in _during(found[name], sound) if event.label not in explained)
            answer = max(rivals, key=lambda event: event.score, default=None)
            counts[index.get(sound.label, -1), index[answer.label] if answer else -1] += 1
    return counts


def _during(events: Sequence[Event], span: Event) -> list[Event]:
    return [event for event in events if event.onset < span.offset and event.offset > span.onset]


def _hours(files: Sequence[Heard]) -> float:
    return sum(file.traffic.seconds for file in files) / 3600


def _hear_scenes(model: Model, memory: Memory) -> dict[str, Heard]:
    window_ms, heard = model.manifest.sensor.window_ms, {}
    for number, scene in enumerate(memory.payloads):
        packets = [
            Packet(
                half=model.sensor_half_id,
                sequence=at,
                uptime_ms=at * window_ms,
                heard_ms=window_ms,
                payload=row.tobytes(),
            )
            for at, row in enumerate(scene)
        ]
        heard[f"remembered {number}"] = Heard(
            Detector(model).score(packets), Traffic(len(scene) * window_ms / 1000)
        )
    return heard
