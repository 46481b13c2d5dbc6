"""Checks whether a candidate may replace the running model, on held-out mixtures of the replay buffer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean

import numpy as np

from earmark.adaptation.embedded_windows import Windows, sample
from earmark.adaptation.inputs import Stream
from earmark.adaptation.replay_embeddings import embed_replay
from earmark.adaptation.self_training import is_sure
from earmark.common.arrays import Floats
from earmark.inference.networks import logit, networks_of
from earmark.model.event_model import Model

FORGETTING = 0.01  # the F1 that may be lost against the unadapted model, so small losses cannot add up
CLASS_FORGETTING = 0.15
# A class that the replay buffer lacks is checked on the home's windows in which it was confident.
HOME_FORGETTING = 0.25  # the share of those that may be missed
HOME_SURE = 0.7  # logits over the threshold
FEWEST_WINDOWS = 10  # that a class needs for its F1 to count


@dataclass(frozen=True)
class CheckResult:
    """The reasons to refuse a candidate, if any, and the figures on which it was compared."""

    faults: tuple[str, ...]
    scores: dict[str, tuple[float, float]]  # of the running model and of the candidate

    @property
    def passed(self) -> bool:
        return not self.faults

    def __str__(self) -> str:
        changes = "; ".join(f"{name} {old:.3g} to {new:.3g}" for name, (old, new) in self.scores.items())
        return " ".join([f"{changes}.", *self.faults]).removeprefix(". ")


def check(running: Model, candidate: Model, streams: Sequence[Stream] = ()) -> CheckResult:
    """Compares the two for forgetting and false events, without their lessons, which are derived anew."""
    if candidate.sensor_half_id != running.sensor_half_id:
        return CheckResult(("It is for sensors with other firmware.",), {})
    if lost := [label for label in running.labels if label not in candidate.labels]:
        return CheckResult((f"It lacks these classes: {', '.join(lost)}.",), {})
    both = running, candidate = running.untaught, candidate.untaught
    faults, home = forgetting(running, candidate), sample(streams, running)
    scores = {"F1 on remembered sounds": [_mean(_replay_f1(model, running)) for model in both]}
    false = scores["false events"] = [int((false_alarms(model, home) >= 0).sum()) for model in both]
    if false[1] > false[0]:
        faults.append(f"It raises more false events: {false[1]} against {false[0]}.")
    replayed, peaks = _replay_f1(running, running), [home.scores(model).max(1) for model in both if home]
    faults += [
        f"It forgets {label} in your home."
        for label in running.labels
        if home and label not in replayed and _misses(label, running, candidate, peaks)
    ]
    rounded = {name: (round(old, 4), round(new, 4)) for name, (old, new) in scores.items()}
    return CheckResult(tuple(faults), rounded)


def forgetting(running: Model, candidate: Model) -> list[str]:
    """Describes any loss of F1 beyond the limits.

    A running model that was forced into service may be below them already, and then its own F1 is the limit.
    """
    trained, before, after = (_replay_f1(model, running) for model in (running.unadapted, running, candidate))
    if _mean(after) < min(_mean(trained) - FORGETTING, _mean(before)):
        return [f"It forgets: F1 on remembered sounds is {_mean(after):.3f}, and was {_mean(trained):.3f}."]
    least = {label: min(f1 - CLASS_FORGETTING, before[label]) for label, f1 in trained.items()}
    weak = [label for label in trained if after.get(label, 1) < least[label]]
    return [f"It forgets {', '.join(weak)}."] if weak else []


def false_alarms(model: Model, home: Windows) -> Floats:
    """Returns logits over the thresholds, (windows, classes), for windows that should raise no event.

    Those are the replayed mixtures that hold no class, and the home's quietest windows.
    """
    peaks = [_replay_peaks(model)[embed_replay(model, validation=True).classless]]
    if home:
        peaks.append(networks_of(model).scores(home.embeddings(model)[home.quietest]).max(1))
    return logit(np.concatenate(peaks)) - logit(model.thresholds)


def _misses(label: str, running: Model, candidate: Model, peaks: Sequence[Floats]) -> bool:
    """Says whether the candidate misses too many windows in which the running model is sure of `label`."""
    was, now = (
        own[:, each.labels.index(label)] for each, own in zip((running, candidate), peaks, strict=True)
    )
    sure = is_sure(was, running.thresholds[running.labels.index(label)], HOME_SURE)
    return bool((now[sure] < candidate.manifest.thresholds[label]).sum() > 1 + HOME_FORGETTING * sure.sum())


@lru_cache(maxsize=8)  # An increment and its check ask about the same few models many times.
def _replay_peaks(model: Model) -> Floats:
    """Returns the highest scores in each held-out window of the replay buffer: (windows, classes)."""
    embeddings = embed_replay(model, validation=True).equalised(model)
    return np.asarray(networks_of(model).scores(embeddings).max(1))


def _replay_f1(model: Model, running: Model) -> dict[str, float]:
    """Returns each trained class's window-level F1 on the held-out part of the replay buffer."""
    known = embed_replay(model, validation=True)
    raised = _replay_peaks(model) >= model.thresholds
    f1 = {}
    for label, truth in zip(model.labels, known.classes.max(1).T, strict=False):
        if label in running.labels and truth.sum() >= FEWEST_WINDOWS:
            found = raised[:, model.labels.index(label)]
            f1[label] = float(2 * (truth & found).sum() / (truth.sum() + found.sum()))
    return f1


def _mean(f1: dict[str, float]) -> float:
    return fmean(f1.values()) if f1 else 1.0
