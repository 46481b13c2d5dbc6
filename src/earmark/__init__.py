"""Sound event detection from one Bluetooth packet per 2.5 seconds."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from earmark.api import detect, encode, report, teach
    from earmark.common.errors import EarmarkError, PartlyRead
    from earmark.inference.detector import Detector
    from earmark.inference.events import Event
    from earmark.model.event_model import Model, load_model
    from earmark.sensor.from_files import Traffic
    from earmark.sensor.packet import Packet
    from earmark.sensor.stream import Sensor

__version__ = "0.2.0"
__all__ = [
    "Detector",
    "EarmarkError",
    "Event",
    "Model",
    "Packet",
    "PartlyRead",
    "Sensor",
    "Traffic",
    "detect",
    "encode",
    "load_model",
    "report",
    "teach",
]

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime reads it when it loads

_HOMES = (
    "common.errors",
    "inference.events",
    "model.event_model",
    "sensor.packet",
    "sensor.stream",
    "inference.detector",
    "api",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Names load on first use, so that `earmark --help` does not wait for NumPy."""
        if name not in __all__:
            raise AttributeError(f"module 'earmark' has no attribute {name!r}")
        modules = (import_module(f"earmark.{home}") for home in _HOMES)
        globals()[name] = next(getattr(module, name) for module in modules if hasattr(module, name))
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
