"""Makes corrections by comparing a model's detections with a table of true events."""

from bisect import bisect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path, PureWindowsPath

from earmark.adaptation.inputs import Correction, Excerpt, Stream
from earmark.common.errors import error_context
from earmark.common.parsing import require
from earmark.common.text import normalise_label
from earmark.datasets.labels import read_labels
from earmark.inference.detector import Detector
from earmark.inference.events import Event
from earmark.model.event_model import Model


def read_corrections(table: Path, streams: Mapping[Path, Stream], model: Model) -> list[Correction]:
    """Reads a table whose rows name the streams' files. Suffixes and letter case are ignored."""
    by_name: dict[str, list[Path]] = {}
    for path in streams:
        by_name.setdefault(path.stem.casefold(), []).append(path)
    corrections = []
    with error_context(table, ValueError):
        for name, events in read_labels(table).items():
            found = by_name.get(PureWindowsPath(name).stem.casefold(), [])
            require(len(found) == 1, f"lists {name!r}, which matches {len(found)} of the files")
            corrections += corrections_for(streams[found[0]], events, model)
    return corrections


def corrections_for(stream: Stream, truth: Sequence[Event], model: Model) -> list[Correction]:
    """Returns a correction for each true event, and for each detection that overlaps none of its class.

    Raises ValueError for a label that the model lacks.
    """
    spelling, detector = {normalise_label(label): label for label in model.labels}, Detector(model)
    known = []
    for event in truth:
        label = normalise_label(event.label)
        require(label in spelling, f"the model has no class {event.label!r}; teach it first")
        known.append(replace(event, label=spelling[label]))
    corrections = [Correction(excerpt_of(event, stream, model), None, event.label) for event in known]
    for found in detector.push(stream) + detector.flush():
        overlapping = (event for event in known if event.onset < found.offset and found.onset < event.offset)
        if all(event.label != found.label for event in overlapping):
            corrections.append(Correction(excerpt_of(found, stream, model), found.label, None))
    return corrections


def excerpt_of(event: Event, stream: Stream, model: Model) -> Excerpt:
    """Cuts an event's packets and their history from a stream, whose uptime must never restart."""
    earliest = event.onset * 1000 - (model.manifest.look_back + 1) * model.manifest.sensor.window_ms
    first = bisect(stream, earliest, key=attrgetter("uptime_ms"))
    last = bisect(stream, event.offset * 1000 - 1, key=attrgetter("uptime_ms"))
    return Excerpt(tuple(stream[first:last]), event.onset, event.offset)
