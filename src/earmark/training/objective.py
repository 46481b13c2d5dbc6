"""What training minimises: SEDAC's loss on what is labelled, and the terms that need no labels."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from earmark.data.mixing import Scenes
from earmark.nets.interface import Received
from earmark.training import distortion
from earmark.training.barlow import Projector, barlow_twins
from earmark.training.losses import AttentionPooling, presence_loss, weighted_cross_entropy
from earmark.training.mean_teacher import MeanTeacher
from earmark.training.system import RARE, System
from earmark.training.teacher import Imitation, Opinion

DOUBT = 0.05  # a scene's best score must be well above this to mark a sound


class Batch(NamedTuple):
    """Scenes after the front end."""

    frames: Tensor  # (scenes, frames, bands)
    classes: Tensor  # (scenes, steps, classes)
    categories: Tensor
    strong: Tensor  # (scenes,) true where the labels' times hold
    tagged: Tensor  # true where at least their classes do


def _resample(track: Tensor, length: int) -> Tensor:
    """(rows, steps) to (rows, length): any part of a step counts for all of it."""
    pooled: Tensor = functional.adaptive_max_pool1d(track[:, None], length)
    return pooled[:, 0]


class Objective(nn.Module):
    def __init__(self, system: System) -> None:
        super().__init__()
        self.system, recipe, width = system, system.recipe, system.detector.width
        self.categories = nn.Linear(width, len(recipe.sounds.categories))
        nn.init.constant_(self.categories.bias, RARE)
        self.class_pooling = AttentionPooling(width, len(recipe.sounds.classes))
        self.category_pooling = AttentionPooling(width, len(recipe.sounds.categories))
        self.imitation = Imitation(width)
        self.projector = Projector(width) if recipe.loss.barlow else None
        self.mean_teacher = MeanTeacher(system) if recipe.loss.consistency else None
        self._steps_done = 0

    def get_extra_state(self) -> Tensor:
        return torch.tensor(self._steps_done)

    def set_extra_state(self, state: Tensor) -> None:
        self._steps_done = int(state)

    def forward(self, scenes: Scenes, opinion: Opinion | None) -> dict[str, Tensor]:
        frames = self.system.hear(scenes.samples)
        return self.terms(
            Batch(frames, scenes.classes, scenes.categories, scenes.strong, scenes.tagged), opinion
        )

    def terms(self, batch: Batch, opinion: Opinion | None = None) -> dict[str, Tensor]:
        """The terms of the loss, weighted. Each call is one step of the run."""
        system, recipe, done = self.system, self.system.recipe, self._steps_done
        self._steps_done += 1
        if recipe.loss.weak_only:
            batch = batch._replace(strong=torch.zeros_like(batch.strong))
        if recipe.distortion.mixup:
            batch = _mixed_up(batch, recipe.distortion.mixup)
        system.compressor.warming_up = done < system.compressor.warm_up * recipe.steps
        received, scenes = system.compress(batch.frames), len(batch.frames)
        terms = {} if received.mismatch is None else {"mismatch": recipe.loss.mismatch * received.mismatch}
        if system.compressor.warming_up:
            return terms
        steps, summary = system.detect(received, scenes=scenes)
        logits = system.head(steps)
        terms |= self._supervised(batch, received, steps, summary, logits)
        if opinion is not None:
            terms["teacher"] = recipe.loss.teacher * self.imitation(steps, opinion)
        if self.projector:
            other = system.embed(system.compress(batch.frames), scenes=scenes)
            views = (self.projector(view.mean(1)) for view in (steps, other))
            terms["barlow"] = recipe.loss.barlow * barlow_twins(*views)
        if self.mean_teacher:
            terms["consistency"] = self.mean_teacher(system, batch.frames, logits, done)
        return terms

    def _supervised(
        self, batch: Batch, received: Received, steps: Tensor, summary: Tensor | None, logits: Tensor
    ) -> dict[str, Tensor]:
        weights, scenes, (packets, length, _) = self.system.recipe.loss, len(batch.frames), steps.shape
        masked = weights.selected_only and received.kept is not None
        heard = _resample(received.kept, length) if masked else steps.new_ones(packets, length)  # type: ignore[arg-type]
        strong = batch.strong.repeat_interleave(packets // scenes)

        def by_packet(labels: Tensor) -> Tensor:
            return labels.reshape(packets, -1, labels.shape[2])

        def entropy(guess: Tensor, labels: Tensor) -> Tensor:
            truth = functional.adaptive_avg_pool1d(by_packet(labels).mT, length).mT
            return weighted_cross_entropy(guess, truth, heard * strong[:, None], positive=weights.positive)

        def weak_entropy(guess: Tensor, head: nn.Module, pooling: nn.Module, labels: Tensor) -> Tensor:
            """Pooling teaches the steps where a sound is, which a tag token alone would not."""
            tags = [pooling(*(t.reshape(scenes, -1, *t.shape[2:]) for t in (steps, guess, heard)))]
            if summary is not None:
                tags.append(head(summary).view(scenes, -1, guess.shape[2]).amax(1))
            weak = (batch.tagged & ~batch.strong).expand(len(tags), -1)
            return weighted_cross_entropy(torch.stack(tags), labels.amax(1), weak, positive=weights.positive)

        terms = {
            "classes": entropy(logits, batch.classes),
            "tags": weights.tags * weak_entropy(logits, self.system.head, self.class_pooling, batch.classes),
        }
        if weights.categories:
            guess = self.categories(steps)
            terms["categories"] = weights.categories * (
                entropy(guess, batch.categories)
                + weights.tags * weak_entropy(guess, self.categories, self.category_pooling, batch.categories)
            )
        if received.attention is not None:
            present = _resample(by_packet(batch.categories).amax(-1), received.attention.shape[1])
            terms["presence"] = weights.presence * presence_loss(received.attention, present, strong[:, None])
            terms["guessed"] = weights.guessed * _guessed_presence(
                batch, received, received.attention, logits
            )
        return terms


def _guessed_presence(batch: Batch, received: Received, attention: Tensor, logits: Tensor) -> Tensor:
    """Weak labels have no times, so the detector says where among the sent blocks their classes sound."""
    scenes, sent = len(batch.frames), torch.ones_like(attention) if received.kept is None else received.kept
    scores = logits.detach().sigmoid().view(scenes, -1, logits.shape[2]) * batch.classes.amax(1, keepdim=True)
    guess = (_resample(scores.amax(-1).view(len(sent), -1), sent.shape[1]) * sent).view(scenes, -1)
    present = guess / (guess.amax(1, keepdim=True) + DOUBT)
    weak = (batch.tagged & ~batch.strong)[:, None]
    return presence_loss(attention.view(scenes, -1), present, sent.view(scenes, -1) * weak)


def _mixed_up(batch: Batch, share: float) -> Batch:
    """Only scenes that are labelled alike are mixed."""
    alike = (batch.strong == batch.strong.roll(1)) & (batch.tagged == batch.tagged.roll(1))
    frames, classes, categories = distortion.mixup(batch[:3], share * alike)
    return batch._replace(frames=frames, classes=classes, categories=categories)
