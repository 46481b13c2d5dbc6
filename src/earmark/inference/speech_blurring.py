"""Finds the packets that may hold speech, and blurs them so that no words remain. See docs/privacy.md."""

from dataclasses import replace
from itertools import chain

import numpy as np

from earmark.common.arrays import Array, Flags, Floats
from earmark.common.parsing import parse
from earmark.model.event_model import COMMERCIAL, FILES, Manifest, Model, load_model, shipped_names, successor
from earmark.model.file_format import ModelFiles
from earmark.sensor import payload
from earmark.sensor.packet import Packet
from earmark.sensor.quantiser import Coefficients
from earmark.sensor.settings import SensorSettings

LABEL = "speech"
SUSPECT = 0.02  # the speech score from which a packet is blurred, far below an event's threshold
SPECTRUM_MS = 600  # a blurred packet has one spectrum for at least this long: several syllables


def speech_detector_for(model: Model) -> Model | None:
    """Returns the shipped model that looks for speech in the packets of `model`, if any can read them.

    Speech is always detected by a shipped model, because a user's own or a corrected one may miss it. The
    first choice has the same networks, so that they run only once. The second is `base`, which is the only
    choice for a model that descends from it, since the others are not for commercial use.
    """
    manifests = ModelFiles(FILES.kind, FILES.shipped, lambda fields, _: parse(Manifest, fields))
    shipped = {name: manifests.load(name) for name in shipped_names()}
    readers = [name for name in shipped if shipped[name].sensor == model.manifest.sensor]
    # A model has the licences of any that it descends from, so of the others only the manifest is read.
    forebears = [name for name in readers if {*shipped[name].licences} <= {*model.manifest.licences}]
    if COMMERCIAL in shipped and {*shipped[COMMERCIAL].licences} <= {*model.manifest.licences}:
        return load_model(COMMERCIAL) if COMMERCIAL in readers else None
    same = (each for each in map(load_model, forebears) if each.networks_id == model.networks_id)
    current = sorted((name for name in readers if successor(name) == name), key=COMMERCIAL.__ne__)
    return next(chain(same, map(load_model, current)), None)


def may_hold_words(scores: Floats, detector: Model) -> bool:
    """Says whether one window may hold speech, given the (steps, classes) scores of `detector`."""
    return bool(scores[:, detector.labels.index(LABEL)].max() >= SUSPECT)


def blur(packet: Packet, settings: SensorSettings) -> Packet:
    """Erases the coefficients that describe quick changes of the spectrum. The loudness contour remains."""
    coefficients = payload.unpack([packet.payload], settings)
    _quick_changes(coefficients, settings)[:] = 0
    return replace(packet, payload=payload.pack(coefficients)[0])


def is_blurred(coefficients: Coefficients, settings: SensorSettings) -> Flags:
    """Flags the blurred windows. A clear one has no quick changes only if even the finest step found none."""
    return np.asarray(~_quick_changes(coefficients, settings).any((1, 2)) & (coefficients.step > 0))


def _quick_changes(coefficients: Coefficients, settings: SensorSettings) -> Array:
    spectra = 1 << max(0, (settings.window_ms // SPECTRUM_MS).bit_length() - 1)
    return coefficients.values.reshape(-1, settings.frames, settings.bands)[:, spectra:, 1:]
