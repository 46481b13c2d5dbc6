"""What training minimises: SEDAC's loss, and two more that shape the embeddings."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from earmark.data.mixing import Scenes
from earmark.nets.context import STEPS
from earmark.training.system import RARE, System
from earmark.training.teacher import Imitation, Opinion


def weighted_cross_entropy(logits: Tensor, truth: Tensor, sent: Tensor, *, positive: float) -> Tensor:
    """SEDAC's first two terms: positives count for more, and steps that were not sent for nothing."""
    loss = -positive * truth * functional.logsigmoid(logits) - (1 - truth) * functional.logsigmoid(-logits)
    return (loss.mean(-1) * sent).sum() / sent.sum()


def presence_loss(attention: Tensor, present: Tensor) -> Tensor:
    """SEDAC's third term: attention belongs on blocks that hold a sound, of any kind."""
    return functional.binary_cross_entropy(attention.clamp(1e-4, 1 - 1e-4), present)


def _resample(track: Tensor, length: int) -> Tensor:
    pooled: Tensor = functional.adaptive_max_pool1d(track[:, None], length)
    return pooled[:, 0]


class Objective(nn.Module):
    def __init__(self, system: System) -> None:
        super().__init__()
        self.system, recipe = system, system.recipe
        self.categories = nn.Linear(recipe.network.width, len(recipe.sounds.categories))
        nn.init.constant_(self.categories.bias, RARE)
        self.imitation = Imitation(recipe.network.width)

    def forward(self, scenes: Scenes, opinion: Opinion | None) -> dict[str, Tensor]:
        """The terms of the loss, weighted."""
        sensor, weights = self.system.recipe.sensor, self.system.recipe.loss
        received = self.system.send(scenes.samples)
        embeddings = self.system.embed(received, scenes=len(scenes.samples))
        classes, categories = (
            t.reshape(len(embeddings), STEPS, -1) for t in (scenes.classes, scenes.categories)
        )
        sent = torch.ones_like(classes[..., 0]) if sensor.sketch else _resample(received.selected, STEPS)

        def entropy(head: nn.Module, truth: Tensor) -> Tensor:
            return weighted_cross_entropy(head(embeddings), truth, sent, positive=weights.positive)

        present = _resample(categories.amax(-1), sensor.blocks)
        terms = {
            "classes": entropy(self.system.head, classes),
            "presence": weights.presence * presence_loss(received.attention, present),
            "categories": weights.categories * entropy(self.categories, categories),
        }
        if opinion is not None:
            terms["teacher"] = weights.teacher * self.imitation(embeddings, opinion)
        return terms
