"""Plots a file's spectrogram, the spectrogram that its packets carry, and its events."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from earmark import audio
from earmark.audio.log_mel import UNITS_PER_DB, LogMel, band_edges, decibels
from earmark.common.arrays import Floats
from earmark.common.errors import PartlyRead, printable
from earmark.evaluation.plots.figure import ACCENT, drawing, shortened
from earmark.inference.events import Event
from earmark.inference.networks import networks_of
from earmark.inference.reading import Reading
from earmark.model.event_model import Model
from earmark.sensor.from_files import is_recording
from earmark.sensor.packet import Packet
from earmark.sensor.settings import SensorSettings
from earmark.sensor.stream import Sensor

MAX_COLUMNS = 4096  # beyond this, a column shows the loudest of several frames
RANGE_DB = 70
SCORE_WIDTH = 1 / 35  # the share of the time axis that a printed score takes up


def draw(
    source: Path, events: Sequence[Event], model: Model, out: Path, *, every_window: bool = False
) -> None:
    settings, networks = model.manifest.sensor, networks_of(model)
    sensor = Sensor(model, every_window=every_window)
    packets = [packet for batch in Reading(source, sensor) for packet in batch]
    start = 0.0 if sensor.seconds or not packets else packets[0].uptime_ms / 1000
    end = sensor.seconds or max([start + 1, *(p.end_ms / 1000 for p in packets)])

    sent, detailed = _Canvas(settings, start, end), _Canvas(settings, start, end, rows=1)
    for packet in (packet for packet in packets if packet.payload):
        coefficients = networks.decode([packet])
        sent.paint(packet.uptime_ms / 1000, networks.quantiser.frames(coefficients)[0])
        detailed.paint(packet.uptime_ms / 1000, coefficients.selected[0].repeat(settings.block)[:, None])
    panels = {_caption(packets): sent}
    if not is_recording(source):
        heard = _Canvas(settings, start, end)
        for number, frames in enumerate(_log_mel_windows(source, settings)):
            heard.paint(number * settings.window_ms / 1000, frames)
        panels = {"heard: the log-mel spectrogram": heard, **panels}

    labels = list(dict.fromkeys(event.label for event in events))
    heights = [2.0] * len(panels) + [0.12, 0.36 * max(2, len(labels))]
    with drawing(out, (11, sum(heights) + 1.8)) as figure:
        figure.suptitle(printable(source.name))
        *spectrograms, strip, timeline = figure.subplots(len(heights), sharex=True, height_ratios=heights)
        top = decibels(np.nanmax(sent.cells, initial=RANGE_DB * UNITS_PER_DB))  # so that silence is black
        for axes, (title, canvas) in zip(spectrograms, panels.items(), strict=True):
            image = canvas.show(axes, decibels(canvas.cells), "magma", top - RANGE_DB, top)
            _label_pitch(axes, settings)
            axes.set_title(title, loc="left", fontsize=10)
        figure.colorbar(image, ax=spectrograms, label="dB re full scale", pad=0.01)
        detailed.show(strip, detailed.cells, "Blues", 0, 1.4)
        strip.set_yticks([0.5], ["selected"])
        _draw_events(timeline, events, labels, end - start)
        timeline.set(xlim=(start, end), xlabel="seconds")


class _Canvas:
    """Frames laid out in time, at a size that does not grow with the file. Unpainted cells stay blank."""

    def __init__(self, settings: SensorSettings, start: float, end: float, rows: int | None = None) -> None:
        self._start, self._frame_seconds = start, settings.window_ms / 1000 / settings.frames
        frames_per_column = np.ceil((end - start) / self._frame_seconds / MAX_COLUMNS)
        self._column_seconds = self._frame_seconds * frames_per_column
        self.cells = np.full((int((end - start) / self._column_seconds) + 1, rows or settings.bands), np.nan)

    def paint(self, onset: float, frames: Floats) -> None:
        times = onset - self._start + (np.arange(len(frames)) + 0.5) * self._frame_seconds
        columns = (times // self._column_seconds).astype(int)
        inside = (columns >= 0) & (columns < len(self.cells))
        np.fmax.at(self.cells, columns[inside], frames[inside])

    def show(self, axes: Axes, cells: np.ndarray, colours: str, low: float, high: float) -> AxesImage:
        extent = (self._start, self._start + len(cells) * self._column_seconds, 0, cells.shape[1])
        axes.set_facecolor("0.88")
        return axes.imshow(
            cells.T, colours, vmin=low, vmax=high, aspect="auto", origin="lower", extent=extent
        )


def _log_mel_windows(source: Path, settings: SensorSettings) -> Iterable[Floats]:
    log_mel, rest = LogMel(settings), np.empty(0, np.float32)
    with suppress(PartlyRead):  # The search for the events has reported the damage.
        for block in audio.read_blocks(source, settings.rate):
            joined = np.concatenate([rest, block])
            whole, rest = np.split(joined, [len(joined) - len(joined) % settings.window])
            yield from log_mel(whole.reshape(-1, settings.window))
    yield log_mel(np.pad(rest, (0, settings.window - len(rest)))[None])[0]


def _caption(packets: Sequence[Packet]) -> str:
    count = f"{len(packets):,} packet{'s' * (len(packets) != 1)}"
    return f"sent: {count}, {sum(p.air_bytes for p in packets):,} bytes (grey: no sound sent)"


def _label_pitch(axes: Axes, settings: SensorSettings) -> None:
    centres = band_edges(settings)[1:-1]
    marks = [hertz for hertz in (250, 1000, 2000, 4000, 7000) if hertz < centres[-1]]
    rows = np.interp(marks, centres, np.arange(settings.bands) + 0.5)
    axes.set_yticks(rows, [f"{hertz / 1000:g}" for hertz in marks])
    axes.set_ylabel("kHz")


def _draw_events(axes: Axes, events: Sequence[Event], labels: Sequence[str], seconds: float) -> None:
    axes.set_title("events, with their scores" if events else "no events", loc="left", fontsize=10)
    for row, label in enumerate(labels):
        own, free = sorted(event for event in events if event.label == label), -np.inf
        bars = [(event.onset, event.offset - event.onset) for event in own]
        axes.broken_barh(bars, (row, 0.4), color=ACCENT)
        for event in own:
            if event.onset >= free:  # otherwise the text would overlap the previous score
                axes.text(event.onset, row, f"{event.score:.2f}", size=7, va="bottom", clip_on=True)
                free = event.onset + SCORE_WIDTH * seconds
    axes.set_yticks(np.arange(len(labels)) + 0.2, list(map(shortened, labels)))
    axes.set_ylim(max(1, len(labels)) - 0.45, -0.55)
