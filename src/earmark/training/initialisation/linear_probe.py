"""Fits a head for the new classes on frozen embeddings, so that fine-tuning changes the networks less.

It also finds the sounds in the starting model's replay buffer that resemble the new classes.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import trange

from earmark.common.arrays import Flags
from earmark.common.errors import EarmarkError
from earmark.common.parsing import parse
from earmark.common.text import normalise_label
from earmark.datasets.clips import SoundSettings
from earmark.training.data.data_loader import Draw
from earmark.training.initialisation.pretrained import recipe_of
from earmark.training.losses.replay import Replay
from earmark.training.system import System

BATCH = 8
STRIDE = 4  # Only every fourth step is used, as neighbouring steps are much alike.
# A class resembles a replayed sound if this share of its steps lies nearest to that sound.
ALIKE_SHARE = 0.45
RIDGE = 3e-3


@torch.no_grad()
def fit_linear_probe(system: System, draw: Draw, replay: Replay, *, mixtures: int) -> list[str]:
    """Fits the head, and sets `replay.alike` and `replay.mistaken`.

    Returns a warning for each new class that resembles a sound in the replay buffer.
    """
    system.eval()
    parent, replay_buffer, labels = replay.parent, replay.replay_buffer, list(system.recipe.sounds.classes)
    ours, truths, theirs = [], [], []
    for _ in trange(-(-mixtures // BATCH), desc="embedding clips", disable=None, leave=False):
        batch = draw(BATCH)
        steps = system.embed(system.send(batch.samples), batch_size=BATCH)
        steps = steps.view(BATCH, -1, system.detector.width)
        truth = functional.adaptive_avg_pool1d(batch.classes.mT, steps.shape[1]).mT
        ours.append(steps[batch.tagged, ::STRIDE].flatten(0, 1))
        truths.append(truth[batch.tagged, ::STRIDE].flatten(0, 1))  # Weak labels are good enough here.
    for at in trange(
        0, len(replay_buffer), BATCH, desc="embedding the replay buffer", disable=None, leave=False
    ):
        some = replay_buffer[at : at + BATCH]
        steps = system.embed(replay.received(some), batch_size=len(some))
        theirs.append(steps.view(len(some), -1, steps.shape[2])[:, ::STRIDE].clone())
    own, truth, remembered = map(torch.cat, (ours, truths, theirs))
    if not len(own):
        raise EarmarkError("no mixture has labels: weak ones say too little about recordings of over 10 s")

    sounds = parse(SoundSettings, recipe_of(parent)["sounds"])
    names, members = _groups(sounds, len(replay_buffer.class_of_category))
    present = replay_buffer.categories.reshape(len(replay_buffer), -1, len(members))[:, ::STRIDE] @ members
    shares = _shares(own, truth, remembered.flatten(0, 1), own.new_tensor(present).flatten(0, 1))
    same_name = np.array(
        [[normalise_label(name) == normalise_label(label) for label in labels] for name in names]
    )
    # An unlabelled category holds anything. If a class could resemble it, most negative examples would go.
    labelled = ~np.isin(names, sounds.unlabelled)[:, None]
    alike = labelled & (shares.cpu().numpy() >= ALIKE_SHARE) | same_name
    replay.alike = members @ alike

    counted = replay.negative(replay_buffer)[:, None].expand(-1, remembered.shape[1], -1).flatten(0, 1)
    _fit_head(
        system,
        torch.cat([own, remembered.flatten(0, 1)]),
        torch.cat([truth, torch.zeros_like(counted)]),
        torch.cat([1 + truth * (system.recipe.loss.positive - 1), counted * len(own) / len(counted)]),
    )
    replay.mistaken = (
        (system.head(remembered).sigmoid().amax(1) * replay.negative(replay_buffer)).amax(1).cpu()
    )
    return [
        f"{labels[column]!r} is much like {names[row]!r} in {parent.manifest.name}'s training, so that may "
        "raise it; if it must not, put examples in a folder called other"
        for row, column in np.argwhere(alike & ~same_name)
    ]


def _groups(sounds: SoundSettings, count: int) -> tuple[list[str], Flags]:
    """Returns the names of the replayed sounds, and a mask (categories, sounds) of their categories.

    All the categories of one class count as one sound.
    """
    names = [sounds.own_class.get(category, category) for category in sounds.categories]
    names += [f"inherited sound {number + 1}" for number in range(count - len(names))]
    groups = list(dict.fromkeys(names))
    return groups, np.array([[name == group for group in groups] for name in names])


def _shares(own: Tensor, truth: Tensor, remembered: Tensor, present: Tensor) -> Tensor:
    """Returns (sounds, classes): the share of each class's steps that lie nearest to each replayed sound."""
    present = torch.cat([present, 1 - present.amax(1, keepdim=True)], 1) * (present.sum(1, keepdim=True) <= 1)
    means = present.T @ remembered / present.sum(0)[:, None].clamp(min=1)
    spread = (remembered - present @ means)[present.any(1)].T.cov()
    ridge = 0.01 * spread.diag().mean() * torch.eye(len(spread), device=own.device)
    weights = torch.linalg.solve(spread + ridge, means.T)
    nearness = (own @ weights - (means.T * weights).sum(0) / 2).masked_fill(present.sum(0) == 0, -torch.inf)
    nearest = functional.one_hot(nearness.argmax(1), len(means)).float()[:, :-1]
    counts = nearest.T @ (truth * (truth.sum(1, keepdim=True) <= 1))
    return counts / counts.sum(0).clamp(min=1)


def _fit_head(system: System, steps: Tensor, truth: Tensor, weight: Tensor) -> None:
    head = system.head
    optimiser = torch.optim.LBFGS(head.parameters(), max_iter=60, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        total = functional.binary_cross_entropy_with_logits(head(steps), truth, weight / weight.mean())
        total = total * head.out_features + RIDGE * steps.var() * head.weight.square().sum()
        total.backward()  # type: ignore[no-untyped-call]
        return total

    optimiser.step(loss)  # type: ignore[no-untyped-call]
