"""The cross compiler with its emulator, and sounds and models to give the firmware."""

from dataclasses import replace

import numpy as np
import pytest
from parts.programs import missing

from earmark import EarmarkError, load_model
from earmark.firmware.toolchain import require_tools
from earmark.sensor import payload
from earmark.sensor.keyfile import SensorKey
from earmark.sensor.packet import Kind
from earmark.sensor.quantiser import Quantiser
from earmark.sensor.selector import weight_shapes

KEY = SensorKey(0x1234, "kitchen", bytes(range(100, 132)))


@pytest.fixture(scope="session")
def cross_compiler():
    try:
        require_tools()
    except EarmarkError as error:
        missing(error)


def model_with(settings, *, largest=60):
    """A sensor half with random weights."""
    model, random = load_model(), np.random.default_rng(0)
    weights = {
        name: random.integers(-largest - 1, largest + 1, shape).astype(np.float32)
        for name, shape in weight_shapes(settings).items()
    }
    return replace(model, manifest=replace(model.manifest, sensor=settings), selector=weights)


def chirps(seconds, rate=16000):
    """16-bit samples that are never steady, over soft noise."""
    time = np.arange(round(seconds * rate)) / rate
    tone = np.sin(2 * np.pi * 900 * time + 400 * np.sin(5 * time)) * (time % 0.7 < 0.3)
    return pcm(0.3 * tone + 0.003 * np.random.default_rng(0).standard_normal(len(time)))


def pcm(samples):
    return np.rint(samples * 2**15).clip(-(2**15), 2**15 - 1).astype(np.int16)


def floats(samples):
    return samples / np.float32(2**15)


def assert_alike(packets, expected, settings):
    """The same headers, and the same spectrograms but for the rare level that rounds the other way."""
    assert [replace(p, sensor=0, boot=0, payload=b"") for p in packets] == [
        replace(p, payload=b"") for p in expected
    ]
    for ours, theirs in zip(packets, expected, strict=True):
        if ours.kind == Kind.SOUND:
            levels = Quantiser(settings).restore(payload.unpack([ours.payload, theirs.payload], settings))
            assert abs(levels[0] - levels[1]).mean() < 1.5
