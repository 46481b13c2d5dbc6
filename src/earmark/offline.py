"""Whole files and arrays through both halves, on the packets that a device would send."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from numpy.typing import ArrayLike

from earmark import audio
from earmark.bundle import DEFAULT, ModelSource, load_model
from earmark.detector.stream import Detector
from earmark.errors import EarmarkError, blame
from earmark.events import Event
from earmark.sensor.packet import Packet
from earmark.sensor.recording import SUFFIX, Recording, write_recording
from earmark.sensor.stream import Sensor

Source = str | os.PathLike[str] | ArrayLike


@dataclass
class Traffic:
    """What a sensor sends for some sound. Bytes are counted as sealed for the air."""

    seconds: float = 0.0
    packets: int = 0
    bytes: int = 0
    max_packet_bytes: int = 0

    def count(self, packet: Packet) -> None:
        self.add(Traffic(0, 1, packet.air_bytes, packet.air_bytes))

    def add(self, other: "Traffic") -> None:
        self.seconds += other.seconds
        self.packets += other.packets
        self.bytes += other.bytes
        self.max_packet_bytes = max(self.max_packet_bytes, other.max_packet_bytes)


def detect(
    source: Source,
    rate: int | None = None,
    *,
    model: ModelSource = DEFAULT,
    thresholds: Mapping[str, float] | None = None,
    every_window: bool = False,
) -> list[Event]:
    """The events in an audio file, a `.emk` recording or an array, sorted by onset.

    `rate` is an array's sample rate; without it, the array is taken to be at the model's (16 kHz for home20).
    """
    model = load_model(model)
    detector, events = Detector(model, thresholds=thresholds), []
    for packets in packet_batches(source, Sensor(model, every_window=every_window), rate):
        with blame(source if isinstance(source, str | os.PathLike) else "array", ValueError):
            events += detector.follow(detector.score(packets))
    return sorted(events + detector.flush())


def encode(
    source: Source,
    out: str | os.PathLike[str],
    rate: int | None = None,
    *,
    model: ModelSource = DEFAULT,
    every_window: bool = False,
) -> Traffic:
    """Write the packets that a sensor would send for an audio file or an array, as a `.emk` recording."""
    out, name = Path(out), "array"
    if isinstance(source, str | os.PathLike):
        if is_recording(Path(source)):
            raise EarmarkError(f"{source}: is a recording of packets already")
        name = Path(source).name
    if not is_recording(out):
        raise EarmarkError(f"{out}: a recording's name ends in {SUFFIX}")
    sensor, traffic = Sensor(model, every_window=every_window), Traffic()

    def timed() -> Iterator[tuple[int, Packet]]:
        for packet in chain.from_iterable(packet_batches(source, sensor, rate)):
            traffic.count(packet)
            yield packet.uptime_ms, packet

    write_recording(out, timed(), source=name)
    return replace(traffic, seconds=sensor.seconds)


def is_recording(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def packet_batches(source: Source, sensor: Sensor, rate: int | None = None) -> Iterator[list[Packet]]:
    """A few packets at a time, so that memory does not grow with the source."""
    if not isinstance(source, str | os.PathLike):
        yield from sensor.stream(
            audio.array_blocks(source, sensor.rate if rate is None else rate, sensor.rate)
        )
    elif is_recording(Path(source)):
        # The recording's clock runs on where the sensor's uptime restarts.
        packets = (replace(packet, uptime_ms=time_ms) for time_ms, packet in Recording(Path(source)))
        yield from iter(lambda: list(islice(packets, 16)), [])
    else:
        yield from sensor.stream(audio.read_blocks(Path(source), sensor.rate))
