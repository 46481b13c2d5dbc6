"""Which of a home's windows are mere background. Nobody labels those, but a home is mostly quiet."""

import numpy as np

from earmark.arrays import Floats
from earmark.bundle import Model
from earmark.learning.memory import Flags
from earmark.learning.windows import Windows

SHARE = 0.3  # of a sensor's windows


def loudness(windows: Windows, model: Model) -> Floats:
    """(packets, frames), in decibels."""
    return np.asarray(10 * np.log10((10 ** (windows.decibels(model) / 10)).sum(2)))


def quietest(windows: Windows, model: Model) -> Flags:
    """By their loudest frames, and for each sensor apart, as gains and rooms differ."""
    level, sensors = loudness(windows, model).max(1), np.array([packet.sensor for packet in windows.packets])
    quiet = np.zeros(len(windows), bool)
    for own in (sensors == sensor for sensor in set(sensors)):
        quiet[own] = level[own] < np.quantile(level[own], SHARE)
    return quiet
