"""Few-shot learning: a taught class is a template of embedding, pitch and rhythm.

Pitch and rhythm count only as far as the examples agree in them. So five rings of one bell teach that bell,
and five different frogs teach frogs.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.adaptation.survey import Survey
from earmark.common.arrays import Floats
from earmark.common.errors import EarmarkError
from earmark.common.parsing import check_label, require
from earmark.common.text import normalise_label
from earmark.model.event_model import Model
from earmark.model.traits import unit

LONGEST_LABEL = 64
# Each of these has a value for embedding, pitch and rhythm.
WEIGHTS = np.array([0.8, 1.0, 0.3])  # where the examples agree fully
CHANCE = np.array([-2.0, 0.3, 0.3])  # the cosine between examples up to which they do not agree
AGREED = np.array([-1.0, 0.5, 0.55])  # and from which they agree fully
OTHER_ROOM = np.array([0.75, 0.75, 0.85])  # the most that a sound from another room is expected to reach
VETO = np.array([0.0, 0.5, 0.65])  # the share of the examples' cosine that a sound needs in each view alone
BEAT = (0.12, 0.3)  # from a sound that does not repeat to one whose rhythm counts in full

RIVALS = 0.6  # how far the embedding is turned away from the surveyed sounds that are most like it
RIVALRY = 15.0  # the inverse temperature of the softmax that picks those sounds
BACKGROUNDS = 0.55  # how far it is turned away from the mean of the surveyed backgrounds
STANDS_OUT = 2.9  # the lowest cut, in standard deviations of the surveyed sounds' similarity
KIND_MARGIN = 0.62  # the cut, as a share of the similarity that a left-out example reaches
PARTICULAR_MARGIN = 0.72
QUIET_PASSED_OVER = 0.995  # the share of background moments that must stay below the cut
STEEPNESS = 1.5  # logits for each standard deviation
PASSED = 5.0  # the logits by which a typical example passes a veto or a rival's test


@dataclass(frozen=True, eq=False)
class Prototype:
    """What a class's examples have in common."""

    mean: Floats  # of their points
    agreement: Floats  # from 0 to 1, in each view
    tests: Floats  # (traits + 1, tests)

    @property
    def particular(self) -> bool:
        """Whether the examples are of one sound, which is told from others by its pitch."""
        return bool(self.agreement[1] > 0.5)


def prototype_of(examples: Sequence[Floats], background: Floats, survey: Survey, *, beat: float) -> Prototype:
    """Fits the tests that a sound must pass. Each example is the points of its windows.

    `beat` is how strongly the sound repeats. A single chime has no rhythm, whatever its echoes agree in.
    """
    space, means = survey.space, np.array([rows.mean(0) for rows in examples])
    others = means.sum(0) - means if len(means) > 1 else means
    direction, *left_out = _directions(np.vstack([means.sum(0), others]), survey)
    reached = [
        [_upper_half(view.sum(1)) for view in space.views(rows * own)]
        for rows, own in zip(examples, left_out, strict=True)
    ]
    cosines = np.median(reached, 0)
    # Some examples of a kind are often cut from one recording, so nearly all must agree, and first in pitch.
    agreement = np.minimum.accumulate(
        ((np.quantile(reached, 0.2, 0) - CHANCE) / (AGREED - CHANCE)).clip(0, 1)
    )
    agreement[2] *= np.interp(beat, BEAT, (0, 1))
    cosines, weights = np.minimum(cosines, OTHER_ROOM), WEIGHTS * agreement

    overall = direction * space.weights(weights)
    usual, quiet = survey.moments @ overall, np.vstack([survey.backgrounds, background]) @ overall
    margin = KIND_MARGIN + agreement[1] * (PARTICULAR_MARGIN - KIND_MARGIN)
    cuts = [usual.mean() + STANDS_OUT * usual.std(), margin * weights @ cosines]
    cuts += [
        np.quantile(own, QUIET_PASSED_OVER) for own in np.split(quiet, [len(survey.backgrounds)]) if len(own)
    ]
    tests = [np.append(overall, -max(cuts)) * STEEPNESS / (usual.std() + 1e-6)]
    for view in np.flatnonzero(VETO * agreement):
        # The less that the examples agree, the further the veto falls below any sound's cosine.
        cut = VETO[view] * cosines[view] - (1 - agreement[view]) * AGREED[view]
        alone = direction * space.weights(np.arange(3) == view)
        tests.append(np.append(alone, -cut) * PASSED / (cosines[view] - cut))
    return Prototype(means.mean(0), agreement.astype(np.float32), np.array(tests, np.float32).T)


def rival_test(own: Prototype, rival: Floats, agreement: Floats, survey: Survey) -> Floats:
    """Returns the test that a sound is nearer to the class than to a rival's mean, in the agreed views."""
    weights = survey.space.weights(np.maximum(own.agreement, agreement))
    difference = (unit(own.mean * weights) - unit(rival * weights)) * weights
    return np.append(difference * PASSED / max(float(own.mean @ difference), 0.02), 0).astype(np.float32)


def _directions(sums: Floats, survey: Survey) -> Floats:
    """Scales each view to unit length, and turns the embedding away from what it shares with other sounds."""
    embedding, *rest = map(unit, survey.space.views(sums))
    moments, backgrounds = (survey.space.views(each)[0] for each in (survey.moments, survey.backgrounds))
    odds = np.exp(RIVALRY * embedding @ moments.T)
    rival = odds @ moments / odds.sum(1, keepdims=True)
    embedding = unit(embedding - RIVALS * (rival - (rival * embedding).sum(1, keepdims=True) * embedding))
    return np.hstack([unit(embedding - BACKGROUNDS * unit(backgrounds.sum(0))), *rest])


def _upper_half(cosines: Floats) -> float:
    """An event needs only one window that matches, so the windows that match best are the measure."""
    return float(np.sort(cosines)[len(cosines) // 2 :].mean())


def checked_label(model: Model, label: str) -> str:
    """Refuses a bad label, and returns one that the model has as the model spells it."""
    label = label.strip()
    try:
        require(len(label) <= LONGEST_LABEL, f"a label is at most {LONGEST_LABEL} characters long")
        require(label.isprintable(), f"label {label!r} holds a control character")
        check_label(label)
    except ValueError as error:
        raise EarmarkError(str(error)) from error
    return {normalise_label(known): known for known in model.labels}.get(normalise_label(label), label)
