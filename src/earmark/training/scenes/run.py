"""Runs the training of a scene model, from reading the corpus to writing the file."""

import hashlib
import json
import shutil
from dataclasses import asdict
from pathlib import Path

import safetensors.torch

from earmark.common.errors import EarmarkError, error_context
from earmark.common.parsing import check_label, require
from earmark.common.text import normalise_label
from earmark.datasets.fingerprints import marks_of, refuse_heard, refuse_shared
from earmark.datasets.layouts import CorpusFile
from earmark.datasets.scene_splits import SceneSplit
from earmark.model.marks import pack_marks
from earmark.scenes.model import SceneManifest, SceneModel
from earmark.training.losses.distillation import LICENCE
from earmark.training.scenes import ensembles
from earmark.training.scenes.data_loader import Batches
from earmark.training.scenes.feature_cache import Examples
from earmark.training.scenes.measured_microphones import band_gains
from earmark.training.scenes.network import Network
from earmark.training.scenes.recipe import SceneRecipe
from earmark.training.scenes.to_onnx import to_onnx
from earmark.training.scenes.to_tflite import to_tflite
from earmark.training.scenes.trainer import Trainer, new_network

ENSEMBLES = {"ensemble": ensembles.two_group_ensemble, "distilled": ensembles.distilled}


def train(
    recipe: SceneRecipe,
    corpus: SceneSplit,
    out: Path,
    *,
    yamnet: Path | None = None,
    start: SceneModel | None = None,
    microphones: Path | None = None,
    cache: Path | None = None,
) -> SceneModel:
    """Trains a scene model, and writes it to `out`.

    Checkpoints are kept in a folder beside `out`, and the same call resumes from them. Spectrograms go there
    too, unless `cache` names another folder.
    """
    labels, clips = choose(recipe, corpus, with_others=bool(yamnet))
    with error_context(out, ValueError):
        recipe.budget(len(labels)).check()
        require(recipe.method == "compact" or not yamnet, "--teacher is for the compact method")
        require(recipe.method not in ENSEMBLES or not start, "--start-from is for compact and plain methods")
        require(bool(recipe.augmentation.devices) or not microphones, "--microphones needs devices above 0")
    gains = band_gains(microphones, recipe.front_end) if microphones else None
    net = new_network(recipe, recipe.layers(len(labels)))
    if start:
        with error_context(start.manifest.name, ValueError):
            net.inherit(float_network(start))
    heard = {mark for clip in clips for mark in marks_of(clip)}
    heard |= start.marks if start else set()
    refuse_heard(heard, corpus.folder, [clip for clip in corpus.scoring if clip.label in labels])

    work = out.with_name(f"{out.name}.training")
    examples = Examples(corpus.folder, clips, recipe.front_end, recipe.variants, cache or work, yamnet)
    ancestor = hashlib.sha256(start.trainable).hexdigest() if start else ""
    heard_through = "" if gains is None else hashlib.sha256(gains.numpy().tobytes()).hexdigest()
    trainer = Trainer(recipe, Batches(examples, labels, recipe, gains), work, ancestor + heard_through)
    net = ENSEMBLES[recipe.method](trainer) if recipe.method in ENSEMBLES else trainer.teach("float", net)
    if not all(weights.isfinite().all() for weights in net.parameters()):
        raise EarmarkError(f"{out}: training diverged; delete {work} and lower learning_rate")
    quantised = trainer.quantise(net)
    licences = (*recipe.licences, *[LICENCE] * bool(yamnet), *(start.manifest.licences if start else ()))
    devices = {clip.device for clip in clips} | set(start.manifest.devices if start else ())
    manifest = SceneManifest(
        out.stem,
        tuple(labels),
        recipe.front_end,
        recipe.layers(len(labels)),
        *quantised.grids[-1],
        devices=tuple(sorted(devices - {""})),
        licences=tuple(dict.fromkeys(licences)),
        recipe=json.dumps(asdict(recipe)),
    )
    trainable = safetensors.torch.save({name: each.contiguous() for name, each in net.state_dict().items()})
    model = SceneModel(manifest, to_onnx(quantised), to_tflite(quantised), trainable, pack_marks(heard))
    model.save(out)
    shutil.rmtree(work)
    return model


def choose(
    recipe: SceneRecipe, corpus: SceneSplit, *, with_others: bool = False
) -> tuple[list[str], list[CorpusFile]]:
    """Returns the classes and the clips to train on."""
    refuse_shared(corpus.training, corpus.folder, corpus.scoring)
    found = {normalise_label(clip.label): clip.label for clip in corpus.training}
    with error_context(corpus.folder, ValueError):
        for name in recipe.classes:
            require(normalise_label(name) in found, f"has no training clip of the recipe's class {name}")
        labels = sorted({found[normalise_label(name)] for name in recipe.classes} or found.values())
        only = f"only {labels[0]}" if labels else "none"
        require(len(labels) > 1, f"training needs clips of two classes or more, and it has {only}")
        for label in labels:
            check_label(label)
    return labels, [clip for clip in corpus.training if with_others or clip.label in labels]


def float_network(model: SceneModel) -> Network:
    """Returns a scene model's network with the float weights that it had before quantisation."""
    net = Network(model.manifest.layers, model.manifest.front_end)
    with error_context(model.manifest.name, RuntimeError, safetensors.SafetensorError):
        net.load_state_dict(safetensors.torch.load(model.trainable))
    return net.eval()
