"""Learning from files and arrays."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from earmark import audio
from earmark.bundle import DEFAULT, Model, ModelSource, load_model
from earmark.detector.networks import networks_of
from earmark.errors import EarmarkError, blame
from earmark.learning.examples import Example, from_excerpts, from_samples
from earmark.learning.material import Excerpt, Stream
from earmark.learning.teaching import checked_label, teach_examples
from earmark.offline import Source, is_recording, packet_batches
from earmark.progress import counted
from earmark.sensor.packet import Kind, Packet
from earmark.sensor.stream import Sensor
from earmark.settings import require

MOST_EXAMPLES = 200
LONGEST_SECONDS = 120  # of an example


def teach(
    label: str, examples: Iterable[Source], rate: int | None = None, *, model: ModelSource = DEFAULT
) -> Model:
    """A model that also detects `label`. Each example is an audio file, a `.emk` recording or an array.

    `rate` is the arrays' sample rate; without it, they are taken to be at the model's.
    """
    model = load_model(model)
    label = checked_label(model, label)
    sources = [examples] if isinstance(examples, str | os.PathLike) else list(examples)
    if len(sources) > MOST_EXAMPLES:
        raise EarmarkError(
            f"{label}: {len(sources)} examples are more than {MOST_EXAMPLES}; use `earmark train`"
        )
    return teach_examples(
        model, label, [_example(source, rate, model) for source in counted(sources, "reading")]
    )


def _example(source: Source, rate: int | None, model: Model) -> Example:
    sensor, path = model.manifest.sensor, Path(source) if isinstance(source, str | os.PathLike) else None
    too_long = f"an example is at most {LONGEST_SECONDS} s long; cut out the sound"
    with blame(path or "array", ValueError):
        if path and is_recording(path):
            most = LONGEST_SECONDS * 1000 // sensor.window_ms
            packets = tuple(islice(sounds_in(path, model), most + 1))
            require(len(packets) <= most, too_long)
            return from_excerpts([Excerpt(packets, 0, np.inf)], model)[0]
        if isinstance(source, str | os.PathLike):
            blocks = audio.read_blocks(Path(source), sensor.rate)
        else:
            blocks = audio.array_blocks(source, sensor.rate if rate is None else rate, sensor.rate)
        taken, left = [np.zeros(0, np.float32)], LONGEST_SECONDS * sensor.rate
        for block in blocks:
            taken.append(block)
            require((left := left - len(block)) >= 0, too_long)
        return from_samples(np.concatenate(taken), model)


def sounds_in(path: Path, model: Model) -> Iterator[Packet]:
    """The sound packets of a recording, or those that a sensor would send for an audio file."""
    for packet in chain.from_iterable(packet_batches(path, Sensor(model))):
        if packet.kind == Kind.SOUND:
            with blame(path, ValueError):
                networks_of(model).decode([packet])
            yield packet


def increments(streams: Iterable[Stream], size: int) -> Iterator[list[Stream]]:
    """Of `size` packets each. The last takes in what is too little for one more."""
    numbered = [(number, packet) for number, stream in enumerate(streams) for packet in stream]
    count = max(1, round(len(numbered) / size))
    for part in range(count):
        by_stream: dict[int, list[Packet]] = {}
        for number, packet in numbered[part * size : (part + 1) * size if part + 1 < count else None]:
            by_stream.setdefault(number, []).append(packet)
        yield [*by_stream.values()]
