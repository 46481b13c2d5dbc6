"""Hears audio files and `.emk` recordings for a report, and places them on the clock."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from itertools import chain
from pathlib import Path
from typing import Literal

from earmark.common.errors import EarmarkError, PartlyRead, error_context
from earmark.inference.detector import Detector
from earmark.inference.networks import networks_of
from earmark.inference.reading import Reading, gather, sound_files
from earmark.model.event_model import Model
from earmark.reporting import clock
from earmark.reporting.measuring import Heard, Meter, Sound
from earmark.reporting.periods import Periods
from earmark.reporting.report import Report
from earmark.sensor.from_files import is_recording
from earmark.sensor.recording import Recording
from earmark.sensor.stream import Sensor

Start = datetime | Literal["modified"] | None
FIRST_CLOCK_TIME = 1e9  # A recording's times count from the epoch if they are this many seconds or more.


@dataclass(frozen=True)
class FileListener:
    """Hears one file at a time."""

    model: Model
    thresholds: Mapping[str, float] | None = None
    start: Start = None
    zone: tzinfo | None = None

    def __post_init__(self) -> None:
        if not (self.start in (None, "modified") or isinstance(self.start, datetime)):
            raise EarmarkError(f'start is a datetime or "modified", not {self.start!r}')

    def __call__(self, path: Path) -> Heard:
        origin = self._origin(path)  # first, so that a file with no time is refused at once
        sensor, detector = Sensor(self.model), Detector(self.model, thresholds=self.thresholds)
        reading, meter = Reading(path, sensor), Meter(networks_of(self.model))
        sounds, first, last = list[Sound](), None, 0.0
        with error_context(path, ValueError):
            for packets in filter(None, reading):
                first = packets[0].uptime_ms / 1000 if first is None else first
                last = max(last, *(packet.end_ms / 1000 for packet in packets))
                meter.add(packets)
                sounds += meter.measure(detector.follow(detector.score(packets)))
                meter.forget(min((event.onset for event in detector.ongoing), default=last))
            sounds += meter.measure(detector.flush())
        if first and first >= FIRST_CLOCK_TIME:
            return reading.checked(Heard(0, [(first, last)], sounds))
        seconds = sensor.seconds or last
        origin -= seconds * (self.start == "modified")
        edges = [0, *chain.from_iterable(reading.holes), seconds]
        recorded = list(zip(edges[::2], edges[1::2], strict=True))
        return reading.checked(Heard(origin, recorded, sounds, None if is_recording(path) else path))

    def in_sequence(self, paths: Sequence[Path], results: Iterable[tuple[Path, Heard]]) -> Iterator[Heard]:
        """Yield what was heard. If the start is a time, each file begins where the last one ended."""
        if not isinstance(self.start, datetime):
            yield from (heard for _, heard in results)
            return
        now = clock.timestamp(self.start, self.zone)
        for expected, (path, heard) in zip(paths, results, strict=False):
            if path != expected:
                raise EarmarkError(
                    f"{expected}: cannot be read, so the times of the files after it are unknown"
                )
            first, last = heard.recorded[0][0], heard.recorded[-1][1]
            yield replace(heard, origin=now - first)
            now += last - first

    def _origin(self, path: Path) -> float:
        if self.start:
            return path.stat().st_mtime if self.start == "modified" else 0
        if not is_recording(path):
            start = clock.start_of(path)
        elif next(iter(recording := Recording(path)), (0,))[0] / 1000 >= FIRST_CLOCK_TIME:
            return 0
        else:
            start = clock.time_in_name(path.name) or clock.time_in_name(recording.source)
        if start is None:
            raise EarmarkError(
                f"{path}: neither its name nor its metadata says when it began; name it like "
                f"20270131_220000{path.suffix}, or give --start 2027-01-31T22:00 or --start modified"
            )
        return clock.timestamp(start, self.zone)


def report_files(
    named: Sequence[Path],
    listener: FileListener,
    periods: Periods,
    labels: Sequence[str],
    excerpts: Path | None,
) -> Report:
    """Report on files and folders, in parallel. If a file fails, `PartlyRead` carries the rest's report."""
    paths = list(dict.fromkeys(sound_files(named)))
    if isinstance(listener.start, datetime):
        paths = clock.in_order(paths)
    if excerpts:
        from earmark.reporting.excerpts import check_folder, write_excerpts

        check_folder(excerpts, named)
    partly = None
    try:
        heard = gather(listener, paths, lambda results: list(listener.in_sequence(paths, results)))
    except PartlyRead as error:
        heard, partly = error.result, error
    report = Report.of(heard, periods, labels)
    if excerpts:
        report.notes.append(write_excerpts(report, excerpts, listener.model))
    if partly:
        report.notes[:0], partly.result = partly.faults, report
        raise partly
    return report
