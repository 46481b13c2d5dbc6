"""The reference sensor through a day, paying for each thing that it does."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from earmark.audio import Samples
from earmark.events import Seconds
from earmark.firmware.energy.board import VOLTS_PER_STEP
from earmark.firmware.energy.costs import Costs
from earmark.firmware.energy.day import SHORTEST_PAUSE, Day
from earmark.firmware.energy.store import Store
from earmark.progress import followed
from earmark.sensor.packet import Packet
from earmark.sensor.stream import Sensor

SOUND_STEPS_PER_SECOND = 4
QUIET_STEP: Seconds = 10


@dataclass(eq=False)
class Run:
    packets: list[Packet] = field(default_factory=list)  # those delivered, timed from the day's start
    spent_mj: Counter[str] = field(default_factory=Counter)  # by task
    starts: int = 0
    brown_outs: int = 0


def simulate(
    day: Day,
    start: Callable[[], Sensor],
    costs: Costs,
    *,
    store: Store | None = None,
    always_on: bool = False,
) -> Run:
    """Without a store the supply never fails. A brown-out loses the window in hand and all of the state."""
    run, rate, now, booted = Run(), start().rate, 0.0, 0.0
    sensor: Sensor | None = None
    ready: Seconds | None = 0.0 if store is None or store.can_start else None  # when it will have started
    steps = followed(_steps(day, rate), "simulating", lambda _: now / day.seconds)
    for seconds, samples in steps:
        if sensor is None and ready is not None and now >= ready:
            sensor, booted = start(), now
            run.starts += 1
        packets, bill = [], {}
        if sensor:
            sensor.battery = min(255, int(store.volts / VOLTS_PER_STEP)) if store else 0
            before = sensor.sampled_seconds
            packets = sensor.sleep(seconds) if samples is None else sensor.push(samples)
            if not seconds:
                packets += sensor.flush()
            bill = costs.bill(seconds, seconds if always_on else sensor.sampled_seconds - before, packets)
        elif ready is None and store and store.can_start:
            ready, bill = now + costs.restart_seconds, {"restarts": costs.restart_mj}
        run.spent_mj.update(bill)
        if store is None or store.draw(sum(bill.values()), now, now + seconds):
            shift = round(1000 * booted)
            run.packets += [replace(p, boot=run.starts, uptime_ms=p.uptime_ms + shift) for p in packets]
        elif ready is not None:
            sensor = ready = None
            run.brown_outs += 1
        now += seconds
    return run


def _steps(day: Day, rate: int) -> Iterator[tuple[Seconds, Samples | None]]:
    """The day in short steps, with their samples where there is sound. The last takes no time."""
    at, size = 0, rate // SOUND_STEPS_PER_SECOND

    def sound(block: Samples) -> Iterator[tuple[Seconds, Samples]]:
        nonlocal at
        at += len(block)
        return (
            (len(part) / rate, part) for part in np.split(block, range(size, len(block), size)) if len(part)
        )

    def quiet(until: Seconds) -> Iterator[tuple[Seconds, Samples | None]]:
        nonlocal at
        end = round(until * rate)
        # A window that began near the scene's end is paid for in full.
        yield from sound(np.zeros(np.clip(end - at, 0, round(SHORTEST_PAUSE * rate)), np.float32))
        while at < end:
            step = min(end - at, round(QUIET_STEP * rate))
            at += step
            yield step / rate, None

    for scene in day.scenes:
        yield from quiet(scene.start)
        for block in scene.blocks(rate):
            yield from sound(block)
    if day.has_night:
        yield from quiet(day.seconds)
    yield 0, None
