"""A new class from a few examples: one more column of the head, by linear discriminant analysis.

The examples are mixed into many scenes, and told apart from all that the model remembers of its training.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from earmark.adaptation import affine
from earmark.arrays import Floats
from earmark.bundle import Model, check_label
from earmark.data.labels import letters
from earmark.errors import EarmarkError, blame
from earmark.learning.backgrounds import quietest
from earmark.learning.examples import Example, from_excerpts
from earmark.learning.material import Excerpt, Stream, at_most
from earmark.learning.memory import Flags
from earmark.learning.mixing import mix, send
from earmark.learning.recall import Recall, recall
from earmark.learning.windows import Windows

SCENES = 120
WINDOWS = 2  # in a scene
HOME_PACKETS = 300
THRESHOLD = 0.6
STEEPNESS = 1.5  # logits for each standard deviation of other sounds' scores
PASSED_OVER = 0.975  # of the remembered windows, at the least
QUIET_PASSED_OVER = 0.995  # of those that hold a background alone
MARGIN = 1.0  # of the way from other sounds to an example that was left out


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
    empty = ~np.concatenate(known.memory.categories).any((1, 2))
    beds, quiet = _beds(known, empty), known.embeddings[empty]
    if home := Windows.of(at_most(HOME_PACKETS, streams), model):
        own = quietest(home, model)
        beds, quiet = (
            np.concatenate([beds, home.decibels(model)[own]]),
            np.concatenate([quiet, home.embeddings(model)[own]]),
        )
    beds = 10 ** (beds[rng.integers(len(beds), size=max(SCENES, len(examples)))] / 10)
    scenes, active = mix(examples, np.concatenate([beds[:, :: (-1) ** at] for at in range(WINDOWS)], 1), rng)

    steps = affine(send(scenes, model).embeddings(model), known.whitening).reshape(
        len(scenes), -1, quiet.shape[2]
    )
    active = active.reshape(*steps.shape[:2], -1).any(2)
    sounds = [steps[at :: len(examples)][active[at :: len(examples)]] for at in range(len(examples))]
    return _with_class(model, label, _column(sounds, known, quiet))


def checked_label(model: Model, label: str) -> str:
    """As the model spells it, if it has been taught before."""
    label = label.strip()
    with blame("label", ValueError):
        check_label(label)
    label = {letters(known): known for known in model.labels}.get(letters(label), label)
    if label in model.labels[: recall(model).classes.shape[2]]:
        raise EarmarkError(
            f"{label}: {model.manifest.name} was trained on that class; give yours another name"
        )
    return label


def _beds(known: Recall, empty: Flags) -> Floats:
    decibels = known.windows.decibels(known.model)
    return decibels[empty] if empty.any() else decibels


def _column(sounds: Sequence[Floats], known: Recall, quiet: Floats) -> Floats:
    """`sounds` are each example's whitened steps. In that space the best direction is simply their mean."""
    means = np.array([steps.mean(0) for steps in sounds])
    column = known.whitening @ means.mean(0)
    column /= affine(known.embeddings, column).std()
    others = means.sum(0) - means if len(means) > 1 else means
    unheard = np.median((means * others).sum(1) / np.linalg.norm(others, axis=1))
    cut = max(
        np.quantile(affine(known.embeddings, column).max(1), PASSED_OVER),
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
