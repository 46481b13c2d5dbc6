"""Gives a model file a new memory, from its recipe's corpora. `earmark train` does the same as it ends,
but blurs speech, which in the shipped models is public.

usage: learning_memory.py MODEL RECIPE CORPUS...
"""

import sys
from pathlib import Path

import torch

from earmark import load_model
from earmark.data.bank import OVERSAMPLING, Bank
from earmark.data.clips import load_clips
from earmark.data.mixing import Mixer
from earmark.learning.recall import surveyed
from earmark.nets.context import STEPS
from earmark.training.ending.remembering import remember
from earmark.training.recipe import load_recipe

if __name__ == "__main__":
    path, name, *corpora = sys.argv[1:]
    model, recipe = load_model(path), load_recipe(name)
    sensor = model.manifest.sensor
    torch.manual_seed(recipe.seed)
    clips = load_clips(
        [*map(Path, corpora)], recipe.sounds, rate=sensor.rate * OVERSAMPLING, seed=recipe.seed
    )
    bank = Bank(clips, recipe.sounds, rate=sensor.rate, device=torch.device("cpu"))
    mixer = Mixer(bank, sensor, recipe.variety, steps_per_window=STEPS)
    surveyed(remember(model, mixer, bank.class_of_category)).save(path)
