"""The order in which to ask a person about events: doubtful ones that stand for many, and no two alike."""

from collections.abc import Sequence

import numpy as np

from earmark.bundle import Model
from earmark.detector.networks import networks_of
from earmark.learning.corrections import LONGEST
from earmark.learning.likeness import directions
from earmark.learning.material import Correction, Excerpt
from earmark.learning.windows import Windows

MOST = 1000  # of the events and of the corrections, counted from the end
SURE_WORTH = 0.3  # of an event with the highest score, beside 1 for one at its threshold


def most_useful(
    model: Model,
    events: Sequence[tuple[Excerpt, str]],
    corrections: Sequence[Correction] = (),
    count: int = 50,
) -> list[int]:
    """Indices into `events`, which are excerpts with their labels."""
    asked = [at for at, (excerpt, label) in enumerate(events) if label in model.labels and excerpt.packets][
        -MOST:
    ]
    if not asked:
        return []
    excerpts = [events[at][0] for at in asked] + [each.excerpt for each in corrections[-MOST:]]
    windows = Windows.of([excerpt.packets[:LONGEST] for excerpt in excerpts], model)
    embeddings = windows.embeddings(model)
    inside = windows.inside(excerpts, model, embeddings.shape[1])
    points = directions(model, embeddings, inside, windows.streams, len(excerpts))

    columns = np.array([model.labels.index(events[at][1]) for at in asked])
    best = np.zeros((len(excerpts), len(model.labels)))
    np.maximum.at(best, windows.streams, (networks_of(model).scores(embeddings) * inside[..., None]).max(1))
    doubt = ((1 - best[np.arange(len(asked)), columns]) / (1.001 - model.thresholds[columns])).clip(0, 1)
    worth = (SURE_WORTH + (1 - SURE_WORTH) * doubt) / np.bincount(columns)[columns] ** 0.5

    alike = (points @ points[: len(asked)].T).clip(0) ** 2
    covered, order = alike[len(asked) :].max(0, initial=0), []
    for _ in range(min(count, len(asked))):
        gains = (alike[: len(asked)] - covered).clip(0) @ worth
        gains[order] = -1
        order.append(int(gains.argmax()))
        covered = np.maximum(covered, alike[order[-1]])
    return [asked[at] for at in order]
