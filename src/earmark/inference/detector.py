"""The streaming detector, which turns one sensor's packets into events as they arrive."""

from collections.abc import Iterable, Mapping

import numpy as np

from earmark.common.errors import EarmarkError, error_context
from earmark.common.text import as_spelt
from earmark.inference.embedding import FeatureCache, history_of, listen
from earmark.inference.events import Event, ending_pause, merge
from earmark.inference.networks import networks_of
from earmark.inference.windows import ScoredWindow, events_in, held_windows
from earmark.model.event_model import DEFAULT, ModelSource, load_model
from earmark.sensor.packet import Kind, Packet

__all__ = ["Detector", "ScoredWindow"]


class Detector:
    """Finds events in one sensor's packets, with times in seconds of the sensor's uptime.

    Packets may be missing or repeated, but must not go back in time.
    """

    def __init__(
        self, model: ModelSource = DEFAULT, *, thresholds: Mapping[str, float] | None = None
    ) -> None:
        model = load_model(model)
        self.labels = model.labels
        thresholds = {as_spelt(name, self.labels): each for name, each in (thresholds or {}).items()}
        for label, threshold in thresholds.items():
            if label not in self.labels:
                raise EarmarkError(
                    f"{model.manifest.name}: has no class {label!r} ({', '.join(self.labels)})"
                )
            if not 0 < threshold <= 1:
                raise EarmarkError(f"{label}: a threshold is above 0 and at most 1, not {threshold}")
        self._thresholds = np.array([*(model.manifest.thresholds | thresholds).values()], np.float32)
        self._networks = networks_of(model)
        self._manifest, self._window_ms = model.manifest, model.manifest.sensor.window_ms
        self._features = FeatureCache(model.manifest.look_back + 1)
        self._recent: list[Packet] = []
        self._latest: ScoredWindow | None = None
        self._boot: int | None = None
        self._ongoing: list[Event] = []

    @property
    def ongoing(self) -> list[Event]:
        """The events that the next packet may still lengthen, for callers that cannot wait for their end."""
        return list(self._ongoing)

    def push(self, packets: Packet | Iterable[Packet]) -> list[Event]:
        """Returns the events that these packets end. A bad packet raises an error and changes nothing."""
        with error_context("packet", ValueError):
            return self.follow(self.score([packets] if isinstance(packets, Packet) else packets))

    def flush(self) -> list[Event]:
        """Ends the stream, and returns the events that were still going on."""
        ended, self._ongoing, self._recent, self._latest = self._ongoing, [], [], None
        return ended

    def score(self, packets: Iterable[Packet]) -> list[ScoredWindow]:
        """Scores packets and the skipped windows that they stand for. Raises ValueError for a bad packet.

        This is the first step of `push`.
        """
        packets, windows = list(packets), []
        sounds = self._score_sounds(packets)
        for packet in packets:
            if packet in sounds:
                self._latest = sounds.pop(packet)
                windows.append(self._latest)
            elif packet.kind == Kind.STEADY:
                windows += held_windows(packet, self._latest, window_ms=self._window_ms)
            elif packet.kind == Kind.HEARTBEAT:
                windows.append(ScoredWindow(packet, np.zeros((1, len(self.labels)), np.float32)))
        return windows

    def follow(self, windows: Iterable[ScoredWindow]) -> list[Event]:
        """Joins scored windows into events, and returns those that ended. It is `push`'s second step."""
        ended, steady = [], self._manifest.steady
        for window in windows:
            if window.packet.boot != self._boot:  # the sensor restarted, and so did its uptime
                ended += self._ongoing
                self._ongoing, self._boot = [], window.packet.boot
            end = window.packet.end_ms / 1000
            found = events_in(window, self._thresholds, self.labels, window_ms=self._window_ms)
            events = merge([*self._ongoing, *found], steady)
            self._ongoing = [each for each in events if end - each.offset < ending_pause(each.label, steady)]
            ended += [event for event in events if event not in self._ongoing]
        return ended

    def _score_sounds(self, packets: Iterable[Packet]) -> dict[Packet, ScoredWindow]:
        """Scores the sound packets that are not repeats."""
        networks, recent, fresh, histories = self._networks, self._recent, [], []
        for packet in packets:
            if packet.kind == Kind.SOUND and packet not in recent:
                if recent and packet.boot == recent[-1].boot and packet.uptime_ms <= recent[-1].uptime_ms:
                    raise ValueError(f"number {packet.sequence} is no later than the one before it")
                recent = [*recent, packet][-self._manifest.look_back - 1 :]
                fresh.append(packet)
                histories.append(history_of(recent, self._manifest))
        heard = listen(networks, histories, lambda packet: networks.decode([packet]), self._features)
        scores = [each.scores for each in heard]
        self._recent = recent
        return {window.packet: window for window in map(ScoredWindow, fresh, scores)}
