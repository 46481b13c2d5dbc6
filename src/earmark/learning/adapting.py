"""One increment of learning: a home's microphones, sounds and backgrounds, and a person's corrections."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from earmark.arrays import Flags, Floats
from earmark.bundle import Model
from earmark.detector.networks import logistic, logit, networks_of
from earmark.learning import checks, microphones, self_training
from earmark.learning.backgrounds import quietest
from earmark.learning.corrections import THRESHOLD_SHARE, Judged
from earmark.learning.fitting import Lesson, fit, with_hidden_layer
from earmark.learning.material import Correction, Stream
from earmark.learning.windows import Windows, sample

FEWEST_PACKETS = 24
FEWEST_EVENTS = 8  # windows: with fewer there is only noise to learn from
HALF_WAY_PACKETS = 200  # an increment of this size counts as much as all that came before
RETREATS = (1, 0.7, 0.45, 0.2)


def adapt(
    model: Model,
    streams: Sequence[Stream],
    corrections: Sequence[Correction] = (),
    *,
    checked_on: Sequence[Stream] = (),
) -> Model:
    """A candidate for `check` to judge, or the same model if there is too little to learn from.

    Give only the new packets, but all the corrections so far. If the check will have other packets than
    these, give them as `checked_on`, so that the candidate stays as quiet on them.
    """
    running, home = model, sample(streams, model)
    if len(home) >= FEWEST_PACKETS:
        model = microphones.measured(model, home)
    judged = Judged.of(corrections, model)
    if not (lessons := _lessons(model, home, judged)):
        return running

    start = with_hidden_layer(model)
    goal = fit(start, [self_training.rehearsal(model), *lessons])
    if judged:
        cuts = logit(model.learned.thresholds) - THRESHOLD_SHARE * judged.trust
        goal = goal.with_thresholds(logistic(cuts))
    share = len(home) / (len(home) + HALF_WAY_PACKETS) if start is model and not judged else 1
    watched = sample(checked_on, running) if checked_on else home
    allowed = int((checks.false_alarms(running, watched) >= 0).sum())
    for retreat in RETREATS:
        candidate = _restrained(_between(start, goal, share * retreat), allowed, watched)
        if not checks.forgetting(running, candidate):
            break
    return candidate


def _lessons(model: Model, home: Windows, judged: Judged | None) -> list[Lesson]:
    if len(home) >= FEWEST_PACKETS:
        raised = networks_of(model).scores(home.embeddings(model)) >= model.thresholds
        if raised.max((1, 2)).sum() >= FEWEST_EVENTS:
            return [_lesson(model, home, quietest(home), judged), *([judged.lesson()] if judged else [])]
    if not judged:
        return []
    around = judged.excerpts.windows  # all that there is of the home
    lesson, share = _lesson(model, around, None, judged), len(around) / (len(around) + HALF_WAY_PACKETS)
    return [lesson._replace(weights=lesson.weights * share), judged.lesson()]


def _lesson(model: Model, windows: Windows, quiet: Flags | None, judged: Judged | None) -> Lesson:
    embeddings, trust = windows.embeddings(model), judged.trust if judged else np.zeros_like(model.thresholds)
    targets = self_training.targets(model, windows, quiet=quiet, trust=trust)
    targets = judged.spread(targets, embeddings, model) if judged else targets
    return Lesson.of(embeddings, targets, windows.heard(embeddings.shape[1])[..., None])


def _between(start: Model, goal: Model, share: float) -> Model:
    def part_way(old: Floats, new: Floats) -> Floats:
        return np.asarray(old + share * (new - old), np.float32)

    old, new = start.learned, goal.learned
    learned = replace(new, inner=part_way(old.inner, new.inner), outer=part_way(old.outer, new.outer))
    return replace(goal, adaptation=learned).with_thresholds(part_way(start.thresholds, goal.thresholds))


def _restrained(model: Model, allowed: int, home: Windows) -> Model:
    """If it would raise more false events than are allowed, the classes of the faintest become less bold."""
    alarms = checks.false_alarms(model, home)
    if not len(surplus := np.sort(alarms[alarms >= 0])[::-1][allowed:]):
        return model
    outer = model.learned.outer.copy()
    outer[-1] -= np.where((alarms >= 0) & (alarms <= surplus[0]), alarms + 0.01, 0).max(0)
    return replace(model, adaptation=replace(model.learned, outer=outer))
