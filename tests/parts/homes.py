"""A home with known events and no recordings: remembered scenes, heard through a bad microphone."""

from dataclasses import replace
from functools import cache

import numpy as np

import earmark
from earmark.learning.labelling import excerpt_of
from earmark.learning.material import Correction
from earmark.learning.memory import Memory
from earmark.learning.mixing import send

KEPT = 480  # scenes that the model goes on remembering. Homes are made of the others.
TINNY_DB = np.interp(np.arange(64), [0, 20, 44, 50, 56, 63], [-40, -20, 0, 24, 0, -15])


@cache
def forgetful():
    """The shipped model with less to remember, which makes it quicker to test."""
    shipped = earmark.load_model()
    return replace(shipped, memory=Memory.of(shipped)[:KEPT].to_bytes())


@cache
def home(first, count):
    """Streams of three packets, and (packets, classes): what is in each."""
    model, scenes = forgetful(), Memory.of(earmark.load_model())[KEPT + first :][:count]
    packets = send(
        10 ** ((scenes.windows(model).decibels() + TINNY_DB) / 10).reshape(count, -1, 64), model
    ).packets
    return [packets[at : at + 3] for at in range(0, len(packets), 3)], np.concatenate(scenes.classes.max(2))


def events(model, stream):
    detector = earmark.Detector(model)
    return detector.push(stream) + detector.flush()


def judged(model, streams, truth):
    """A correction for every event. `truth` says what the event of each label is to be called."""
    found = [(event, stream) for stream in streams for event in events(model, stream)]
    return [Correction(excerpt_of(e, stream, model), e.label, truth(e.label)) for e, stream in found]
