"""The Python interface. Files and arrays go through both halves, as the packets that a device would send."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from earmark.common.errors import EarmarkError, error_context
from earmark.inference.detector import Detector
from earmark.inference.events import Event
from earmark.inference.reading import FileEvent, Reading, gather, sound_files
from earmark.model.classes import narrowed
from earmark.model.event_model import DEFAULT, Model, ModelSource, load_model
from earmark.sensor.from_files import Source, Traffic, is_recording
from earmark.sensor.packet import Packet
from earmark.sensor.recording import SUFFIX, write_recording
from earmark.sensor.stream import Sensor

if TYPE_CHECKING:
    from datetime import tzinfo

    from earmark.reporting.from_files import Start
    from earmark.reporting.report import Report

FilePath = str | os.PathLike[str]


def detect(
    source: Source,
    rate: int | None = None,
    *,
    model: ModelSource = DEFAULT,
    labels: str | Iterable[str] = (),
    thresholds: Mapping[str, float] | None = None,
    every_window: bool = False,
    packet_bytes: int | None = None,
) -> list[Event]:
    """Returns the events in an audio file, a `.emk` recording, a folder or an array, sorted by onset.

    `rate` is an array's sample rate; without it, the array is taken to be at the model's. A folder's events
    come file by file, as `FileEvent`. A damaged file raises `PartlyRead`, with the events as `result`.
    `labels` are the only classes to detect, and may be any of AudioSet's. `packet_bytes` is the most that a
    window may take on the air, from 244 to 488.
    """
    model = load_model(model)
    if labels:
        model, thresholds = narrowed(model, labels, thresholds)
    detector, events = Detector(model, thresholds=thresholds), []
    if isinstance(source, str | os.PathLike) and (paths := sound_files([Path(source)])) != [Path(source)]:
        job = partial(
            detect, model=model, thresholds=thresholds, every_window=every_window, packet_bytes=packet_bytes
        )
        return gather(job, paths, _with_filenames)
    reading = Reading(source, Sensor(model, every_window=every_window, packet_bytes=packet_bytes), rate)
    for packets in reading:
        with error_context(source if isinstance(source, str | os.PathLike) else "array", ValueError):
            events += detector.follow(detector.score(packets))
    return reading.checked(sorted(events + detector.flush()))


def _with_filenames(results: Iterable[tuple[Path, list[Event]]]) -> list[Event]:
    return [FileEvent(e.onset, e.offset, e.label, e.score, str(path)) for path, own in results for e in own]


def encode(
    source: Source,
    out: str | os.PathLike[str],
    rate: int | None = None,
    *,
    model: ModelSource = DEFAULT,
    every_window: bool = False,
    packet_bytes: int | None = None,
) -> Traffic:
    """Write the packets that a sensor would send for an audio file or an array, as a `.emk` recording."""
    out, name = Path(out), "array"
    if isinstance(source, str | os.PathLike):
        if is_recording(Path(source)):
            raise EarmarkError(f"{source}: is a recording of packets already")
        if Path(source).is_dir():
            raise EarmarkError(f"{source}: is a folder; a recording is made of one file")
        name = Path(source).name
    if not is_recording(out):
        raise EarmarkError(f"{out}: a recording's name ends in {SUFFIX}")
    sensor, traffic = Sensor(model, every_window=every_window, packet_bytes=packet_bytes), Traffic()
    reading = Reading(source, sensor, rate)

    def timed() -> Iterator[tuple[int, Packet]]:
        for packet in chain.from_iterable(reading):
            traffic.count(packet)
            yield packet.uptime_ms, packet

    write_recording(out, timed(), source=name, packet_bytes=sensor.packet_bytes)
    return reading.checked(replace(traffic, seconds=sensor.seconds))


def report(
    paths: FilePath | Iterable[FilePath] = (),
    *,
    data: FilePath | None = None,
    sensor: str | None = None,
    days: int | None = None,
    labels: str | Iterable[str] = (),
    by: str = "hour",
    start: "Start" = None,
    timezone: "str | tzinfo | None" = None,
    night: tuple[int, int] = (22, 7),
    excerpts: FilePath | None = None,
    model: ModelSource = DEFAULT,
    thresholds: Mapping[str, float] | None = None,
) -> "Report":
    """Counts the sounds in files, folders or `.emk` recordings for each hour, day or night.

    Each file is dated by its name or metadata, unless `start` is a time or "modified". If a file is damaged
    or has no date, `PartlyRead` is raised, with the report of the rest as `result`.

    With `data` in place of `paths`, it reports on that gateway's history, of one `sensor` or the last `days`.
    """
    # Imported late, to keep `detect` quick to start.
    from earmark.reporting.clock import zone_named
    from earmark.reporting.from_files import FileListener, report_files
    from earmark.reporting.periods import Periods

    periods = Periods(by, zone_named(timezone), night)
    labels = [labels] if isinstance(labels, str) else list(dict.fromkeys(labels))
    named = list(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))
    if data is not None and not named:
        from earmark.gateway.reports import report_data

        if start or excerpts or thresholds or model != DEFAULT:
            raise EarmarkError("start, excerpts, model and thresholds are for files, and none is named")
        return report_data(Path(data), periods, labels, sensor=sensor, days=days)
    if data is not None or sensor or days is not None or not named:
        raise EarmarkError(
            "a report is of either files or a gateway's data, which alone takes sensor and days"
        )
    model = load_model(model)
    if labels:
        model, thresholds = narrowed(model, labels, thresholds)
    Detector(model, thresholds=thresholds)  # a fault in these is reported once, not for each file
    listener = FileListener(model, thresholds, start, periods.zone)
    return report_files(
        named, listener, periods, labels and model.labels, Path(excerpts) if excerpts else None
    )


def teach(
    label: str,
    examples: Iterable[Source],
    rate: int | None = None,
    *,
    counter_examples: Iterable[Source] = (),
    model: ModelSource = DEFAULT,
) -> Model:
    """Returns a model that also detects `label`. An example is a file, a folder of them or an array.

    `counter_examples` are similar sounds that must not raise it. `rate` is the arrays' sample rate; without
    it, they are taken to be at the model's.
    """
    from earmark.adaptation.from_files import teach_sources  # imported late, to keep `detect` quick to start

    return teach_sources(load_model(model), label, examples, counter_examples, rate)[0]
