"""May a candidate replace the running model? It is judged on remembered scenes that it did not learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from earmark.arrays import Floats
from earmark.bundle import Model
from earmark.detector.networks import logit, networks_of
from earmark.learning.backgrounds import quietest
from earmark.learning.corrections import Judged, is_sure
from earmark.learning.material import Correction, Stream, at_most
from earmark.learning.recall import JUDGING, recall, taught
from earmark.learning.windows import Windows

PACKETS = 2000
FORGETTING = 0.01  # of F1, beside the model as it was trained, so that small losses cannot add up
CLASS_FORGETTING = 0.15
TAUGHT_FORGETTING = 0.25  # of the home's windows in which the running model is sure of a taught class
FEWEST_WINDOWS = 10  # of a class, for its F1 to count


@dataclass(frozen=True)
class Verdict:
    faults: tuple[str, ...]
    scores: dict[str, tuple[float, float]]  # of the running model and of the candidate

    @property
    def passed(self) -> bool:
        return not self.faults

    def __str__(self) -> str:
        changes = "; ".join(f"{name} {old:.3g} to {new:.3g}" for name, (old, new) in self.scores.items())
        return " ".join([f"{changes}.", *self.faults]).removeprefix(". ")


def check(
    running: Model, candidate: Model, streams: Sequence[Stream] = (), corrections: Sequence[Correction] = ()
) -> Verdict:
    if candidate.sensor_half_id != running.sensor_half_id:
        return Verdict(("It is for sensors with other firmware.",), {})
    if lost := [label for label in running.labels if label not in candidate.labels]:
        return Verdict((f"It lacks these classes: {', '.join(lost)}.",), {})
    both, faults = (running, candidate), forgetting(running, candidate)
    scores: dict[str, list[float]] = {
        "F1 on remembered sounds": [_mean(_remembered_f1(model, running)) for model in both]
    }

    home, compared = Windows.of(at_most(PACKETS, streams), running), _not_taught_anew(running, candidate)
    heard = [home.embeddings(model) if home else recall(model, JUDGING).embeddings[:0] for model in both]
    quiet = quietest(home, running) if home else np.zeros(0, bool)
    false = scores["false events"] = [
        int((false_alarms(model, [own[quiet]])[:, [*map(model.labels.index, compared)]] >= 0).sum())
        for model, own in zip(both, heard, strict=True)
    ]
    if false[1] > false[0]:
        faults.append(f"It raises more false events: {false[1]} against {false[0]}.")

    disputed = {each.said for each in corrections if each.truth != each.said}
    was, now = (networks_of(model).scores(own).max(1) for model, own in zip(both, heard, strict=True))
    for label, sure, new_class in zip(
        running.labels, is_sure(was, running.thresholds).T, taught(running), strict=True
    ):
        if new_class and label in compared and label not in disputed:
            kept = now[sure, candidate.labels.index(label)] >= candidate.manifest.thresholds[label]
            if (~kept).sum() > 1 + TAUGHT_FORGETTING * len(kept):
                faults.append(f"It forgets {label}, which you taught.")

    if (before := Judged.of(corrections, running)) and (after := Judged.of(corrections, candidate)):
        old, new = scores["agreement with your labels"] = [
            before.agreement(running),
            after.agreement(candidate),
        ]
        if new < old and len(before.said) == len(after.said):
            faults.append(f"It agrees less with your labels: {new:.0%} against {old:.0%}.")
        if new > old and (count := before.overruled(running)):
            faults.append(f"It follows labels that look mistaken: {count} overrule very sure events.")
    return Verdict(
        tuple(faults), {name: (round(old, 4), round(new, 4)) for name, (old, new) in scores.items()}
    )


def forgetting(running: Model, candidate: Model) -> list[str]:
    """A running model that was forced into service may be below the limit. Then it is the limit."""
    trained, before, after = (
        _remembered_f1(model, running) for model in (running.unadapted, running, candidate)
    )
    if _mean(after) < min(_mean(trained) - FORGETTING, _mean(before)):
        return [f"It forgets: F1 on remembered sounds is {_mean(after):.3f}, and was {_mean(trained):.3f}."]
    weak = [
        label
        for label in trained
        if after.get(label, 1) < min(trained[label] - CLASS_FORGETTING, before[label])
    ]
    return [f"It forgets {', '.join(weak)}."] if weak else []


def false_alarms(model: Model, quiet: Sequence[Floats]) -> Floats:
    """(windows, classes): logits over the threshold, in quiet windows and remembered ones of no class."""
    known = recall(model, JUDGING)
    scores = networks_of(model).scores(np.concatenate([known.embeddings[known.classless], *quiet])).max(1)
    return logit(scores) - logit(model.thresholds)


def _not_taught_anew(running: Model, candidate: Model) -> list[str]:
    """A class that is taught again is a new one, whose examples were its owner's choice."""
    return [
        label
        for label, column, new_class in zip(running.labels, running.head.T, taught(running), strict=True)
        if not new_class
        or running.trunk != candidate.trunk
        or (column == candidate.head[:, candidate.labels.index(label)]).all()
    ]


def _remembered_f1(model: Model, running: Model) -> dict[str, float]:
    """Over windows, for each trained class."""
    known = recall(model, JUDGING)
    raised = networks_of(model).scores(known.embeddings).max(1) >= model.thresholds
    f1 = {}
    for label, truth in zip(model.labels, known.classes.max(1).T, strict=False):
        if label in running.labels and truth.sum() >= FEWEST_WINDOWS:
            found = raised[:, model.labels.index(label)]
            f1[label] = float(2 * (truth & found).sum() / (truth.sum() + found.sum()))
    return f1


def _mean(f1: dict[str, float]) -> float:
    return fmean(f1.values()) if f1 else 1.0
