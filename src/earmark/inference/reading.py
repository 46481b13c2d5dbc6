"""Reads files and folders as packets, and keeps the results of damaged ones."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from earmark import audio
from earmark.common.errors import EarmarkError, PartlyRead
from earmark.common.parallel import each
from earmark.common.progress import counted
from earmark.inference.events import Event
from earmark.sensor.from_files import Source, packet_batches
from earmark.sensor.packet import Packet
from earmark.sensor.recording import SUFFIX
from earmark.sensor.stream import Sensor

Result = TypeVar("Result")
Whole = TypeVar("Whole")


@dataclass(frozen=True, order=True, slots=True)
class FileEvent(Event):
    """An event in one of a folder's files."""

    filename: str = ""


def sound_files(paths: Iterable[Path]) -> list[Path]:
    """Replace each folder by the audio files, videos and `.emk` recordings below it."""
    return audio.find_files(paths, audio.AUDIO_SUFFIXES | {SUFFIX})


class Reading:
    """The packets of one source, a few at a time. Damage is reported by `checked`, after the work is done."""

    def __init__(self, source: Source, sensor: Sensor, rate: int | None = None) -> None:
        self._source, self._sensor, self._rate = source, sensor, rate
        self._damage = ""
        self.holes: Sequence[tuple[float, float]] = ()

    def __iter__(self) -> Iterator[list[Packet]]:
        try:
            yield from packet_batches(self._source, self._sensor, self._rate)
        except PartlyRead as error:
            self._damage, self.holes = str(error), error.holes
            yield self._sensor.flush()

    def checked(self, result: Result) -> Result:
        """Return the result, or raise `PartlyRead` with it if some of the source was missing."""
        if self._damage:
            raise PartlyRead(self._damage, result)
        return result


def gather(
    job: Callable[[Path], Result],
    paths: Sequence[Path],
    combine: Callable[[Iterable[tuple[Path, Result]]], Whole],
) -> Whole:
    """Run `job` on all files and combine the results. If any file fails, `PartlyRead` carries the rest."""
    faults = []

    def results() -> Iterator[tuple[Path, Result]]:
        for path, outcome in zip(counted(paths, "files"), each(job, paths), strict=True):
            if not isinstance(outcome, EarmarkError):
                yield path, outcome
                continue
            faults.append(str(outcome))
            if isinstance(outcome, PartlyRead) and outcome.result is not None:
                yield path, outcome.result

    whole = combine(results())
    if faults:
        more = f" (the first of {len(faults)} files with faults)" if faults[1:] else ""
        raise PartlyRead(faults[0] + more, whole, faults)
    return whole
