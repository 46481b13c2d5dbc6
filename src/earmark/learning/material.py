"""What a home gives to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

from earmark.events import Seconds
from earmark.sensor.packet import Packet

Stream = Sequence[Packet]  # one sensor's, in the order of time


@dataclass(frozen=True)
class Excerpt:
    """One sound: its packets, after those that they look back on. Times are the sensor's uptime."""

    packets: tuple[Packet, ...]
    onset: Seconds
    offset: Seconds


@dataclass(frozen=True)
class Correction:
    """A person's judgement of an event. None stands for no class at all."""

    excerpt: Excerpt
    said: str | None
    truth: str | None
