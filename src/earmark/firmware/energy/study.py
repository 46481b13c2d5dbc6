"""One model on one board through one day: on mains power, on a battery, and under a solar panel."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from statistics import fmean

from earmark import metrics
from earmark.bundle import Model
from earmark.detector.stream import Detector
from earmark.events import Event, Seconds
from earmark.firmware.energy.board import Board, Milliwatts
from earmark.firmware.energy.costs import Costs
from earmark.firmware.energy.day import Day
from earmark.firmware.energy.simulation import Run, simulate
from earmark.firmware.energy.store import Store
from earmark.firmware.energy.workload import Workload
from earmark.metrics.spans import overlaps
from earmark.progress import followed
from earmark.sensor.packet import Kind
from earmark.sensor.policy import Listening
from earmark.sensor.stream import Sensor

BATCH = 64  # packets


@dataclass(frozen=True)
class Battery:
    days: float
    hit_f1: float | None  # None if the day holds no event
    coverage: float | None  # the share of events that a delivered packet of sound overlaps
    power_mw: dict[str, Milliwatts]  # by task, on average


@dataclass(frozen=True)
class Batteryless:
    hit_f1: float | None
    coverage: float | None
    windows: int
    brown_outs: int
    covered: list[bool]  # for each event
    volts: list[tuple[Seconds, float]]


class Study:
    def __init__(self, model: Model, board: Board, workload: Workload, day: Day) -> None:
        self.model, self.board, self.workload, self.day = model, board, workload, day
        self._costs = Costs.of_earmark(board, model.manifest.sensor, workload)
        self._waking = partial(Sensor, model, listening=board.wake_on_sound)
        self._detected: dict[Run, list[Event]] = {}

    @cached_property
    def events(self) -> list[Event]:
        """The day's labels, or without any, what is detected on mains power."""
        return self.day.events or self._detect(self._mains)

    def always_on(self) -> Battery:
        """It hears what a sensor on mains power hears."""
        return self._on_battery(self._mains)

    def wake_on_sound(self) -> Battery:
        return self._on_battery(simulate(self.day, self._waking, self._costs))

    def batteryless(self, lux: float) -> Batteryless:
        store = Store(self.board, self.day, lux=lux)
        run = simulate(self.day, self._waking, self._costs, store=store)
        return replace(self._harvested(run, store), hit_f1=self._hit_f1(run))

    def batteryless_sedac(self, lux: float) -> Batteryless:
        """The paper's costs and policy: every wake sends a window. Its detector is not simulated."""
        store, listening = Store(self.board, self.day, lux=lux), self.board.wake_on_sound
        start = partial(Sensor, self.model, every_window=True, listening=replace(listening, heartbeats=False))
        return self._harvested(simulate(self.day, start, Costs.of_sedac(self.board), store=store), store)

    @cached_property
    def _mains(self) -> Run:
        start = partial(Sensor, self.model, listening=Listening(heartbeats=True))
        return simulate(self.day, start, self._costs, always_on=True)

    def _on_battery(self, run: Run) -> Battery:
        power = {task: spent / self.day.seconds for task, spent in run.spent_mj.items()}
        days = self.board.battery_mah * self.board.volts / sum(power.values()) / 24
        return Battery(days, self._hit_f1(run), _share(self._covered(run)), power)

    def _harvested(self, run: Run, store: Store) -> Batteryless:
        covered, windows = self._covered(run), sum(packet.kind == Kind.SOUND for packet in run.packets)
        return Batteryless(None, _share(covered), windows, run.brown_outs, covered, store.trace)

    def _covered(self, run: Run) -> list[bool]:
        sounds = (packet for packet in run.packets if packet.kind == Kind.SOUND)
        heard = ((p.uptime_ms / 1000, p.end_ms / 1000) for p in sounds)
        return [overlap > 1e-6 for overlap in overlaps(((e.onset, e.offset) for e in self.events), heard)]

    def _hit_f1(self, run: Run) -> float | None:
        scores = metrics.hit_f1({"day": self.events}, {"day": self._detect(run)})
        return fmean(scores.values()) if scores else None

    def _detect(self, run: Run) -> list[Event]:
        """Once for each run: without labels, the one on mains power is both the truth and a contender."""
        if run not in self._detected:
            detector, events, count = Detector(self.model), [], len(run.packets)
            for at in followed(range(0, count, BATCH), "detecting", lambda done: done / count):
                events += detector.push(run.packets[at : at + BATCH])
            self._detected[run] = sorted(events + detector.flush())
        return self._detected[run]


def _share(covered: list[bool]) -> float | None:
    return fmean(covered) if covered else None
