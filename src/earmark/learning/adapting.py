"""One increment of learning: a home's microphones, sounds and backgrounds, and a person's corrections."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from earmark.arrays import Floats
from earmark.bundle import Model
from earmark.detector.networks import logistic, logit, networks_of
from earmark.learning import checks, microphones, self_training
from earmark.learning.backgrounds import quietest
from earmark.learning.corrections import THRESHOLD_SHARE, Judged
from earmark.learning.fitting import Lesson, fit, with_hidden_layer
from earmark.learning.material import Correction, Stream, at_most
from earmark.learning.memory import Flags
from earmark.learning.windows import Windows

FEWEST_PACKETS = 24
FEWEST_EVENTS = 8  # windows: with fewer there is only noise to learn from
HALF_WAY_PACKETS = 200  # an increment of this size counts as much as all that came before
RETREATS = (1, 0.7, 0.45, 0.2)


def adapt(model: Model, streams: Sequence[Stream], corrections: Sequence[Correction] = ()) -> Model:
    """A candidate for `check` to judge, or the same model if there is too little to learn from.

    Give only the new packets, but all the corrections so far.
    """
    running, streams = model, at_most(checks.PACKETS, streams)
    home = Windows.of(streams, model)
    if len(home) >= FEWEST_PACKETS:
        model = microphones.measured(model, streams)
    judged, lessons, quiet = Judged.of(corrections, model), [], []
    if home:
        embeddings, background = home.embeddings(model), quietest(home, model)
        quiet.append(embeddings[background])
        raised = networks_of(model).scores(embeddings).max(1) >= model.thresholds
        if len(home) >= FEWEST_PACKETS and raised.max(1).sum() >= FEWEST_EVENTS:
            lessons.append(_lesson(model, home, embeddings, background, judged))
    if judged:
        if not lessons:  # the sounds around the judged ones are all that there is of the home
            lesson, count = (
                _lesson(model, judged.excerpts.windows, judged.excerpts.embeddings, None, judged),
                len(judged.excerpts.windows),
            )
            lessons.append(lesson._replace(weights=lesson.weights * (count / (count + HALF_WAY_PACKETS))))
        lessons.append(judged.lesson())
    if not lessons:
        return running

    start = with_hidden_layer(model)
    goal = fit(start, [*self_training.rehearsal(model), *lessons])
    if judged:
        goal = goal.with_thresholds(
            logistic(logit(model.learned.thresholds) - THRESHOLD_SHARE * judged.trust)
        )
    share = len(home) / (len(home) + HALF_WAY_PACKETS) if start is model and not judged else 1
    allowed = int(
        (checks.false_alarms(running, [home.embeddings(running)[background]] if home else []) >= 0).sum()
    )
    for retreat in RETREATS:
        candidate = _restrained(_between(start, goal, share * retreat), allowed, quiet)
        if not checks.forgetting(running, candidate):
            break
    return candidate


def _lesson(
    model: Model, windows: Windows, embeddings: Floats, quiet: Flags | None, judged: Judged | None
) -> Lesson:
    trust = judged.trust if judged else np.zeros_like(model.thresholds)
    targets = self_training.targets(model, windows, embeddings, quiet=quiet, trust=trust)
    targets = judged.spread(targets, embeddings, model) if judged else targets
    return Lesson.of(embeddings, targets, windows.heard(model, embeddings.shape[1])[..., None])


def _between(start: Model, goal: Model, share: float) -> Model:
    def part_way(old: Floats, new: Floats) -> Floats:
        return np.asarray(old + share * (new - old), np.float32)

    old, new = start.learned, goal.learned
    learned = replace(new, inner=part_way(old.inner, new.inner), outer=part_way(old.outer, new.outer))
    return replace(goal, adaptation=learned).with_thresholds(part_way(start.thresholds, goal.thresholds))


def _restrained(model: Model, allowed: int, quiet: Sequence[Floats]) -> Model:
    """If it would raise more false events than are allowed, the classes of the faintest become less bold."""
    alarms = checks.false_alarms(model, quiet)
    if not len(surplus := np.sort(alarms[alarms >= 0])[::-1][allowed:]):
        return model
    outer = model.learned.outer.copy()
    outer[-1] -= np.where((alarms >= 0) & (alarms <= surplus[0]), alarms + 0.01, 0).max(0)
    return replace(model, adaptation=replace(model.learned, outer=outer))
