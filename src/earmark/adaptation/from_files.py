"""Reads the examples and packets to learn from, out of files and arrays."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from earmark.adaptation.embedded_windows import Windows
from earmark.adaptation.few_shot import checked_label
from earmark.adaptation.inputs import Excerpt, Stream
from earmark.adaptation.report import ClassReport
from earmark.adaptation.teaching import teach_excerpts
from earmark.audio.log_mel import decibels
from earmark.common.errors import EarmarkError, error_context
from earmark.common.parsing import require
from earmark.common.progress import counted
from earmark.inference.networks import networks_of
from earmark.inference.reading import sound_files
from earmark.inference.speech_blurring import blur, may_hold_words, speech_detector_for
from earmark.model.event_model import Model
from earmark.sensor.from_files import Source, packet_batches
from earmark.sensor.packet import Kind, Packet
from earmark.sensor.policy import SILENCE
from earmark.sensor.settings import MAX_PACKET_BYTES
from earmark.sensor.stream import Sensor

MOST_EXAMPLES = 200
LONGEST_SECONDS = 120  # of an example


def teach_sources(
    model: Model,
    label: str,
    examples: Iterable[Source],
    counter_examples: Iterable[Source] = (),
    rate: int | None = None,
) -> tuple[Model, ClassReport]:
    """Teaches a class from audio files, recordings, folders or arrays."""
    label = checked_label(model, label)

    def read(given: Iterable[Source]) -> list[Excerpt]:
        sources = list[Source]()
        for source in [given] if isinstance(given, str | os.PathLike) else given:
            sources += sound_files([Path(source)]) if isinstance(source, str | os.PathLike) else [source]
        if len(sources) > MOST_EXAMPLES:
            raise EarmarkError(
                f"{label}: {len(sources)} examples are more than {MOST_EXAMPLES}; use `earmark train`"
            )
        return [read_excerpt(source, rate, model) for source in counted(sources, "reading")]

    return teach_excerpts(model, label, read(examples), read(counter_examples))


def read_excerpt(source: Source, rate: int | None, model: Model) -> Excerpt:
    """Returns all the packets of an audio file, a recording or an array, at the largest size."""
    sensor = Sensor(model, every_window=True, packet_bytes=MAX_PACKET_BYTES)
    most = LONGEST_SECONDS * 1000 // model.manifest.sensor.window_ms
    with error_context(source if isinstance(source, str | os.PathLike) else "array", ValueError):
        sent = chain.from_iterable(packet_batches(source, sensor, rate))
        packets = tuple(islice((packet for packet in sent if packet.kind == Kind.SOUND), most + 1))
        require(len(packets) <= most, f"an example is at most {LONGEST_SECONDS} s long; cut out the sound")
        require(
            bool(packets) and Windows.of([packets], model).decibels().max() > decibels(SILENCE),
            "holds no sound",
        )
    return Excerpt(packets, 0, packets[-1].end_ms / 1000)


def without_words(excerpt: Excerpt, model: Model) -> Excerpt:
    """Blurs the packets that may hold speech, as a gateway does, so that the excerpt can be stored."""
    settings, windows = model.manifest.sensor, Windows.of([excerpt.packets], model)
    suspect = [True] * len(windows)
    if judge := speech_detector_for(model):
        theirs = Windows.of(
            [[replace(packet, half=judge.sensor_half_id) for packet in windows.packets]], judge
        )
        suspect = [may_hold_words(scores, judge) for scores in theirs.scores(judge)]
    packets = (
        blur(each, settings) if secret else each
        for each, secret in zip(windows.packets, suspect, strict=True)
    )
    return replace(excerpt, packets=tuple(packets))


def sounds_in(path: Path, model: Model) -> Iterator[Packet]:
    """Yields the sound packets of a recording, or those that a sensor would send for an audio file."""
    for packet in chain.from_iterable(packet_batches(path, Sensor(model))):
        if packet.kind == Kind.SOUND:
            with error_context(path, ValueError):
                networks_of(model).decode([packet])
            yield packet


def increments(streams: Iterable[Stream], size: int) -> Iterator[list[Stream]]:
    """Splits the streams into increments of `size` packets. The last one takes the remainder."""
    numbered = [(number, packet) for number, stream in enumerate(streams) for packet in stream]
    count = max(1, round(len(numbered) / size))
    for part in range(count):
        by_stream: dict[int, list[Packet]] = {}
        for number, packet in numbered[part * size : (part + 1) * size if part + 1 < count else None]:
            by_stream.setdefault(number, []).append(packet)
        yield [*by_stream.values()]
