"""May a candidate replace the running model? It is judged on remembered scenes that it did not learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.arrays import Floats
from earmark.bundle import Model
from earmark.detector.networks import networks_of
from earmark.learning.backgrounds import quietest
from earmark.learning.corrections import Judged
from earmark.learning.material import Correction, Stream, at_most
from earmark.learning.recall import recall
from earmark.learning.windows import Windows

PACKETS = 2000
FORGETTING = 0.01  # of F1, beside the model as it was trained, so that small losses cannot add up
CLASS_FORGETTING = 0.15
FEWEST_WINDOWS = 10  # of a class, for its F1 to be judged alone


@dataclass(frozen=True)
class Verdict:
    faults: tuple[str, ...]
    scores: dict[str, tuple[float, float]]  # of the running model and of the candidate

    @property
    def passed(self) -> bool:
        return not self.faults


def check(
    running: Model, candidate: Model, streams: Sequence[Stream] = (), corrections: Sequence[Correction] = ()
) -> Verdict:
    if candidate.sensor_half_id != running.sensor_half_id:
        return Verdict(("It is for sensors with other firmware.",), {})
    if lost := [label for label in running.labels if label not in candidate.labels]:
        return Verdict((f"It lacks these classes: {', '.join(lost)}.",), {})
    faults, both = [], (running, candidate)

    trained, before, after = (_remembered_f1(model, running) for model in (running.unadapted, *both))
    mean = [float(np.mean([*each.values()] or [1])) for each in (trained, before, after)]
    scores = {"F1 on remembered sounds": (mean[1], mean[2])}
    if (
        mean[2] < min(mean[:2]) - FORGETTING * (mean[1] >= mean[0] - FORGETTING)
        or mean[2] < mean[0] - FORGETTING <= mean[1]
    ):
        faults.append(
            f"It forgets: F1 on remembered sounds is {mean[2]:.3f}, and was {mean[0]:.3f} as trained."
        )
    if weak := [
        label for label in after if after[label] < min(trained[label], before[label]) - CLASS_FORGETTING
    ]:
        faults.append(f"It forgets {', '.join(weak)}.")

    windows = Windows.of(at_most(PACKETS, streams), running)
    false = [int((false_alarms(model, running, windows) >= 0).sum()) for model in both]
    scores["false events"] = false[0], false[1]
    if false[1] > false[0]:
        faults.append(f"It raises more false events: {false[1]} against {false[0]}.")

    if judged := Judged(running, corrections):
        agreement = judged.agreement(running), Judged(candidate, corrections).agreement(candidate)
        scores["agreement with your labels"] = agreement
        if agreement[1] < agreement[0]:
            faults.append(f"It agrees less with your labels: {agreement[1]:.0%} against {agreement[0]:.0%}.")
    return Verdict(tuple(faults), {name: (round(a, 4), round(b, 4)) for name, (a, b) in scores.items()})


def false_alarms(model: Model, running: Model, home: Windows) -> Floats:
    """(windows, the running model's classes): logits over the threshold, in windows that hold no class."""
    known = recall(model, judging=True)
    empty = ~known.memory.classes.any((1, 2, 3))[known.windows.streams]
    embeddings = known.embeddings[empty]
    if home:
        embeddings = np.concatenate([embeddings, home.embeddings(model)[quietest(home, model)]])
    scores = networks_of(model).scores(embeddings).max(1).clip(1e-6, 1 - 1e-6)
    excess = np.log(scores / (1 - scores)) - np.log(model.thresholds / (1 + 1e-6 - model.thresholds))
    return np.asarray(excess[:, [model.labels.index(label) for label in running.labels]])


def _remembered_f1(model: Model, running: Model) -> dict[str, float]:
    """Over windows, for each trained class."""
    known = recall(model, judging=True)
    raised = networks_of(model).scores(known.embeddings).max(1) >= model.thresholds
    f1 = {}
    for label, truth in zip(running.labels, known.classes.any(1).T, strict=False):
        if truth.sum() >= FEWEST_WINDOWS:
            found = raised[:, model.labels.index(label)]
            f1[label] = float(2 * (truth & found).sum() / (truth.sum() + found.sum()))
    return f1
