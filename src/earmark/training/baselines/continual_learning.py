"""SEDAC's continual learning: Barlow Twins, distillation through a predictor, and a separate classifier."""

import copy
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import Tensor, nn
from torch.nn import functional

from earmark.adaptation.embedded_windows import Windows, sample
from earmark.adaptation.feedback import corrected_steps
from earmark.adaptation.head_training import TrainingSet
from earmark.adaptation.increment import FEWEST_PACKETS
from earmark.adaptation.inputs import Correction, Stream
from earmark.adaptation.replay_embeddings import embed_replay
from earmark.adaptation.transfer import with_lessons_of
from earmark.common.parsing import parse
from earmark.inference.networks import networks_of
from earmark.model.event_model import Model
from earmark.nets.interface import Received
from earmark.training import augmentation
from earmark.training.baselines.barlow_twins import Projector, barlow_twins
from earmark.training.export.stored_weights import unpack_weights
from earmark.training.export.to_onnx import export
from earmark.training.loop import fit
from earmark.training.precision import mixed_precision
from earmark.training.recipe import AugmentationSettings, Recipe
from earmark.training.system import System

EPOCHS = 8
BATCH = 32
PARTS = 8  # Each window is cut into this many examples.
PROJECTOR_STEPS = 60
FILTER_UNITS = 12
LOYALTY = 0.02  # the weight of the penalty on changing the classifier


@dataclass(frozen=True)
class ContinualSchedule:
    steps: int
    learning_rate: float
    seed: int = 0
    weight_decay: float = 0.0


def adapt_as_published(
    model: Model, streams: Sequence[Stream], corrections: Sequence[Correction] = (), *, epochs: int = EPOCHS
) -> Model:
    """Runs one increment of SEDAC's method.

    It starts from the trained weights, so whatever earmark's default method has learned since is dropped.
    """
    previous = learned = model.untaught.unadapted
    if len(home := sample(streams, model)) >= FEWEST_PACKETS:
        system = system_of(previous)
        represent(system, received(home, previous), epochs=epochs)
        learned = exported(system, previous)
    return with_lessons_of(model, classify(learned, previous, corrected_steps(corrections, learned)))


def on_mean_networks(models: Sequence[Model]) -> list[Model]:
    """Prepares models for merging, by giving each the mean of all their backbones and context layers."""
    system, states = system_of(models[0]), [system_of(model).detector.state_dict() for model in models]
    averaged = {name: torch.stack([each[name] for each in states]).float().mean(0) for name in states[0]}
    system.detector.load_state_dict(averaged)
    mean = exported(system, models[0])
    return [
        with_lessons_of(each, replace(each.untaught, graphs=mean.graphs, training=mean.training))
        for each in models
    ]


def system_of(model: Model) -> System:
    system = System(parse(Recipe, json.loads(model.manifest.recipe)), torch.device("cpu"))
    system.stored.load_state_dict(unpack_weights(model))
    return system.eval()


def received(windows: Windows, model: Model) -> Received:
    coefficients = networks_of(model).decode(windows.packets)
    arrays = windows.levels(), coefficients.peak, coefficients.selected
    levels, peaks, selected = (torch.tensor(array).float() for array in arrays)
    return Received(levels, peaks, selected)


def exported(system: System, previous: Model) -> Model:
    """Returns `previous` with the system's backbone and context layers. Its sensor half stays as it is."""
    known = embed_replay(previous).windows
    new = export(system, received(Windows.of([known.packets[:128]], previous), previous), name="")
    training = previous.training._replace(weights=new.training.weights)
    return replace(previous, graphs=new.graphs, training=training)


def represent(system: System, packets: Received, *, epochs: int) -> None:
    """Trains the backbone and the context, on two views that are augmented after selection."""
    torch.manual_seed(0)
    system.detector.requires_grad_(True)
    projector = Projector(system.detector.width)

    def embed(net: nn.Module, both: Received) -> Tensor:
        """Returns the embeddings of both views, in the shape (2, examples, width)."""
        with mixed_precision(system.device):
            steps: Tensor = net(both, scenes=len(both.levels)).steps.float()
        return steps.reshape(2, len(steps) // 2 * PARTS, -1, steps.shape[2]).mean(2)

    def draw() -> Received:
        rows = torch.randperm(len(packets.levels))[:BATCH].repeat(2)
        return Received(augmented(packets.levels[rows]), packets.peaks[rows], packets.selected[rows])

    # A model file holds no projector, so one is first fitted to the representation as it is.
    with torch.no_grad():
        pairs = torch.cat([embed(system.detector, draw()) for _ in range(3)], 1)
    warm_up = ContinualSchedule(PROJECTOR_STEPS, 3e-3)
    train(projector, lambda: {"twins": barlow_twins(*map(projector, pairs))}, warm_up)
    frozen, frozen_projector = copy.deepcopy(system.detector), copy.deepcopy(projector)
    predictor = Projector(256, layers=2)

    def losses() -> dict[str, Tensor]:
        # Batch norm keeps its trained statistics, so only the augmentation differs between views.
        system.eval()
        both = draw()
        online = [*map(projector, embed(system.detector, both))]
        with torch.no_grad():
            before = [*map(frozen_projector, embed(frozen, both))]
        distilled = [barlow_twins(predictor(now), then) for now, then in zip(online, before, strict=True)]
        return {"twins": barlow_twins(*online), "distillation": distilled[0] + distilled[1]}

    with torch.no_grad():
        projected = projector(pairs[0])
    train(predictor, lambda: {"start": barlow_twins(predictor(projected), projected)}, warm_up)
    steps = max(2, epochs * len(packets.levels) // BATCH)
    train(nn.ModuleList([system.detector, projector, predictor]), losses, ContinualSchedule(steps, 5e-5))


def classify(model: Model, previous: Model, labelled: Sequence[TrainingSet]) -> Model:
    """Trains only the head, on the model's replay buffer and on any labels from the home."""
    known = embed_replay(model)
    targets = networks_of(previous).scores(embed_replay(previous).embeddings)  # taught classes have no labels
    targets[..., : known.classes.shape[2]] = known.classes
    training_sets = [TrainingSet.of(known.embeddings[:, ::3], targets[:, ::3], 1.0), *labelled]
    filled = (each for each in training_sets if len(each.targets))
    tensors = [[*map(torch.tensor, (*each, model.head.logits(each.embeddings)))] for each in filled]
    change = nn.ParameterList([torch.zeros(model.head.weights.shape)])

    def losses() -> dict[str, Tensor]:
        terms = {"loyalty": LOYALTY * change[0].square().sum()}
        for number, training_set in enumerate(tensors):
            rows = torch.randint(len(training_set[0]), (512,))
            embeddings, truth, weights, before = (each[rows] for each in training_set)
            logits = before + embeddings @ change[0][:-1] + change[0][-1]
            loss = functional.binary_cross_entropy_with_logits(logits, truth, weights)
            terms[f"labels {number}"] = loss * truth.shape[1]
        return terms

    train(change, losses, ContinualSchedule(300, 3e-3))
    return replace(model, head=replace(model.head, weights=model.head.weights + change[0].detach().numpy()))


def augmented(levels: Tensor) -> Tensor:
    filtered = levels + augmentation.filter_gains(levels, FILTER_UNITS)
    return augmentation.mask(filtered.clamp(min=0), AugmentationSettings())


def train(net: nn.Module, losses: Callable[[], dict[str, Tensor]], schedule: ContinualSchedule) -> None:
    with TemporaryDirectory() as folder:  # an increment is too short to need resuming
        fit(net, losses, schedule, Path(folder, "checkpoint"))
