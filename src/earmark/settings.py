"""Typed settings: those of a model's sensor half, and how any are read from JSON or TOML."""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, is_dataclass
from dataclasses import fields as dataclass_fields
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

T = TypeVar("T")

MAX_PACKET_BYTES = 244  # one Bluetooth notification
OVERHEAD_BYTES = 44  # fragment mark, header and authentication tag


@dataclass(frozen=True)
class SensorSettings:
    """How sound becomes packets. A change to any of these means reflashing the sensors."""

    rate: int = 16000
    window: int = 40000  # samples in a packet
    fft: int = 1024
    hop: int = 618  # 64 frames lie wholly inside a window, so a sensor may sleep between windows
    bands: int = 64
    block: int = 4  # frames that the selector pools, and picks together
    selected: int = 8  # blocks that it picks
    coarsening: int = 1  # half-octaves by which the other blocks' quantiser step is wider
    sketch: bool = True  # without it only the selected blocks are sent, as in SEDAC
    packet_bytes: int = MAX_PACKET_BYTES

    def __post_init__(self) -> None:
        require(4000 <= self.rate <= 48000, "rate must be from 4000 to 48000")
        require(0 < self.hop <= self.fft <= min(self.window, 8192), "needs hop <= fft <= window and 8192")
        require(self.window_ms < 2**16 and self.window * 1000 % self.rate == 0, "window must be whole ms")
        require(self.frames in (32, 64, 128, 256), f"needs 32, 64, 128 or 256 frames, not {self.frames}")
        require(self.bands in (32, 64, 128), "bands must be 32, 64 or 128")
        require(self.block in (2, 4, 8, 16), "block must be 2, 4, 8 or 16")
        require(1 <= self.selected <= self.blocks, f"selected must be from 1 to {self.blocks}")
        require(0 <= self.coarsening <= 8, "coarsening must be from 0 to 8")
        require(80 <= self.packet_bytes <= MAX_PACKET_BYTES, "packet_bytes must be from 80 to 244")

    @property
    def frames(self) -> int:
        return (self.window - self.fft) // self.hop + 1

    @property
    def blocks(self) -> int:
        return self.frames // self.block

    @property
    def window_ms(self) -> int:
        return self.window * 1000 // self.rate

    @property
    def payload_bytes(self) -> int:
        return self.packet_bytes - OVERHEAD_BYTES


def require(condition: bool, message: str) -> None:
    if not condition:
        raise ValueError(message)


def parse(kind: type[T], value: Any, name: str = "") -> T:
    """Build a dataclass from plain data. A ValueError names the first setting that does not fit."""
    origin, inner = get_origin(kind) or kind, get_args(kind)
    parsed: Any = value
    if is_dataclass(kind) or origin is dict:
        require(isinstance(value, Mapping), f"{name} must be a table")
        fields = dict.fromkeys(value, inner[1]) if origin is dict else get_type_hints(kind)
        for key in value:
            require(key in fields, f"unknown setting {key!r} (known: {', '.join(fields)})")
        for field in dataclass_fields(kind) if is_dataclass(kind) else ():
            optional = field.default is not MISSING or field.default_factory is not MISSING
            require(optional or field.name in value, f"setting {field.name!r} is missing")
        parsed = origin(**{key: parse(fields[key], item, key) for key, item in value.items()})
    elif origin is tuple:
        require(isinstance(value, list), f"{name} must be a list")
        parsed = tuple(parse(inner[0], item, name) for item in value)
    elif kind is float and type(value) is int:
        parsed = float(value)
    else:
        require(type(value) is kind, f"{name} must be of type {kind.__name__}, not {value!r}")
    return parsed  # type: ignore[no-any-return]
