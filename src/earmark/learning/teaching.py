"""A new class from a few examples: one more column of the head, by linear discriminant analysis.

The examples are mixed into many scenes, and told apart from all that the model remembers of its training.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from earmark.adaptation import affine
from earmark.arrays import Floats
from earmark.bundle import Model
from earmark.data.labels import letters
from earmark.errors import EarmarkError, blame
from earmark.learning.backgrounds import quietest
from earmark.learning.examples import Example, from_excerpts
from earmark.learning.material import Excerpt, Stream, at_most
from earmark.learning.mixing import mix, send
from earmark.learning.recall import recall, taught, whitening
from earmark.learning.windows import Windows
from earmark.settings import check_label, require

SCENES = 120  # of two windows
HOME_PACKETS = 300
LONGEST_LABEL = 64
THRESHOLD = 0.6
STEEPNESS = 0.8  # logits for each standard deviation of other sounds' scores
PASSED_OVER = 0.994  # of the remembered steps, at the least
QUIET_PASSED_OVER = 0.985  # of the windows that hold a background alone
MARGIN = 0.9  # of the way from other sounds to an example that was left out


def teach_excerpts(
    model: Model, label: str, excerpts: Sequence[Excerpt], *, streams: Sequence[Stream] = ()
) -> Model:
    """From events' packets. The backgrounds in `streams` are those that the new class must stay quiet on."""
    with blame(f"an example of {label}", ValueError):
        examples = from_excerpts(excerpts, model)
    return teach_examples(model, label, examples, streams=streams)


def teach_examples(
    model: Model, label: str, examples: Sequence[Example], *, streams: Sequence[Stream] = ()
) -> Model:
    """A label that was taught before is taught anew. Other classes' scores do not change."""
    label = checked_label(model, label)
    if not examples:
        raise EarmarkError(f"{label}: needs at least one example")
    known, rng = recall(model), np.random.default_rng(0)
    empty = ~np.concatenate(known.memory.categories).max((1, 2))
    beds, quiet = (
        [known.windows.decibels(model)[empty if empty.any() else slice(None)]],
        [known.embeddings[empty]],
    )
    if home := Windows.of(at_most(HOME_PACKETS, streams), model):
        own = quietest(home, model)
        beds.append(home.decibels(model)[own])
        quiet.append(home.embeddings(model)[own])
    drawn = 10 ** (rng.choice(np.concatenate(beds), max(SCENES, len(examples))) / 10)
    scenes, active = mix(examples, np.concatenate([drawn, drawn[:, ::-1]], 1), rng)

    steps = send(scenes, model).embeddings(model).reshape(len(scenes), -1, len(model.head) - 1)
    present = active.reshape(*steps.shape[:2], -1).max(2)
    means = [steps[at :: len(examples)][present[at :: len(examples)]].mean(0) for at in range(len(examples))]
    return _with_class(model, label, _column(np.array(means), model, np.concatenate(quiet)))


def checked_label(model: Model, label: str) -> str:
    """As the model spells it, if it has been taught before."""
    label = label.strip()
    try:
        require(len(label) <= LONGEST_LABEL, f"a label is at most {LONGEST_LABEL} characters long")
        require(label.isprintable(), f"label {label!r} holds a control character")
        check_label(label)
    except ValueError as error:
        raise EarmarkError(str(error)) from error
    label = {letters(known): known for known in model.labels}.get(letters(label), label)
    if label in compress(model.labels, ~taught(model)):
        raise EarmarkError(
            f"{label}: {model.manifest.name} was trained on that class; give yours another name"
        )
    return label


def _column(means: Floats, model: Model, quiet: Floats) -> Floats:
    """From each example's mean embedding. Once whitened, the best direction is simply their mean."""
    white = whitening(model)
    means = affine(means, white)
    column = white @ means.mean(0) / np.linalg.norm(means.mean(0))
    others = means.sum(0) - means if len(means) > 1 else means
    unheard = np.median((means * others).sum(1) / np.linalg.norm(others, axis=1)) * min(1, len(means) / 2)
    cut = max(
        np.quantile(affine(recall(model).embeddings, column), PASSED_OVER),
        np.quantile(affine(quiet, column).max(1), QUIET_PASSED_OVER) if len(quiet) else 0,
        MARGIN * unheard,
    )
    column *= STEEPNESS
    column[-1] += np.log(THRESHOLD / (1 - THRESHOLD)) - STEEPNESS * cut
    return np.asarray(column, np.float32)


def _with_class(model: Model, label: str, column: Floats) -> Model:
    thresholds = model.manifest.thresholds | {label: THRESHOLD}
    at = list(thresholds).index(label)

    def placed(weights: Floats, values: Floats | float) -> Floats:
        widened = np.pad(weights, [(0, 0)] * (weights.ndim - 1) + [(0, len(thresholds) - len(model.labels))])
        widened[..., at] = values
        return widened

    learned = model.adaptation
    return replace(
        model,
        manifest=replace(model.manifest, thresholds=thresholds),
        head=placed(model.head, column),
        adaptation=learned
        and replace(
            learned, outer=placed(learned.outer, 0), thresholds=placed(learned.thresholds, THRESHOLD)
        ),
    )
