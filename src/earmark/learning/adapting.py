"""One increment of learning: a home's microphones, sounds and backgrounds, and a person's corrections."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from earmark.bundle import Model
from earmark.detector.networks import networks_of
from earmark.learning import microphones, self_training
from earmark.learning.checks import PACKETS, false_alarms
from earmark.learning.corrections import Judged
from earmark.learning.fitting import Lesson, fit
from earmark.learning.material import Correction, Stream, at_most
from earmark.learning.windows import Windows

FEWEST_PACKETS = 24
HALF_WAY_PACKETS = 200  # an increment of this size counts as much as all that came before
STEADINESS = 0.5  # the weight of leaving alone what no correction speaks of


def adapt(model: Model, streams: Sequence[Stream], corrections: Sequence[Correction] = ()) -> Model:
    """A candidate, for `check` to judge. Give all the corrections so far, and only the new packets."""
    streams = at_most(PACKETS, streams)
    running, home, seen = model, Windows.of(streams, model), []
    if len(home) >= FEWEST_PACKETS:
        for sensor in sorted({packet.sensor for packet in home.packets}):
            own = Windows.of((stream for stream in streams if stream[0].sensor == sensor), model)
            for _ in range(1 if len(model.learned.evidence) else 2):
                scores = networks_of(model).scores(own.embeddings(model))
                model = replace(model, adaptation=microphones.measure(model, own, scores))
        seen.append(home.embeddings(model))
        lessons = [self_training.rehearsal(model), *self_training.lessons(model, home, seen[0])]
        share = len(home) / (len(home) + HALF_WAY_PACKETS * bool(model.learned.inner.size))
        model = fit(model, lessons, share=share)
    if judged := Judged(model, corrections):
        embeddings = np.concatenate([*seen, judged.embeddings])
        steady = Lesson.of(embeddings, networks_of(model).scores(embeddings), STEADINESS)
        model = fit(model, [self_training.rehearsal(model), steady, judged.lesson()])
        model = model.with_thresholds(judged.thresholds(model))
    return model if model is running else restrained(model, running, home)


def restrained(model: Model, running: Model, home: Windows) -> Model:
    """Less bold in every class alike, if it would raise more false events than the running model."""
    allowed = (false_alarms(running, running, home) >= 0).sum()
    ranked = np.sort(false_alarms(model, running, home), axis=None)[::-1]
    if allowed >= len(ranked) or ranked[allowed] < 0:
        return model
    outer = model.learned.outer.copy()
    outer[-1] -= ranked[allowed] + 1e-3
    return replace(model, adaptation=replace(model.learned, outer=outer))
