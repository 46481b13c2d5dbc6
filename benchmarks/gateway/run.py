"""The gateway under load: `earmark serve` on one core, with SQLite and Home Assistant output to mosquitto.

    python benchmarks/gateway/run.py load AUDIO_FOLDER      # delay from packet to published event
    python benchmarks/gateway/run.py memory AUDIO_FOLDER --packets 300000
    python benchmarks/gateway/run.py disk AUDIO_FOLDER --sensors 8 --seconds 180    # bytes written

Simulated sensors send every window of the audio, each from its own place in it. They and the broker have the
other cores. Needs Linux and mosquitto.
"""

import argparse
import asyncio
import json
import os
import platform
import random
import re
import sys
import time
from collections import Counter
from datetime import datetime
from itertools import chain, islice
from pathlib import Path

import numpy as np
from simulated_home import OTHER_CORES, WINDOW_MS, Exchange, House, Simulated, house, written_bytes

from earmark import Sensor, audio, load_model
from earmark.gateway.database.connection import FILE
from earmark.sensor.from_files import packet_batches
from earmark.transport import wire_format
from earmark.transport.spool import Spool

RESULTS = Path(__file__).parents[1] / "results"
WARM_UP_WINDOWS = 2  # a start's first events are held until its clock is confirmed


def percentiles(delays: list[float]) -> dict[str, int]:
    return {f"p{share}": round(np.percentile(delays, share)) for share in (50, 99, 100)}


async def load(home: House, transport: str, windows: int) -> dict[str, object]:
    """Delays count from when a packet was due to be sent, so a slow answer hides nothing."""
    statuses, acknowledged, published = Counter(), [], []
    home.broker.on_message = lambda *about: published.append((1000 * time.time(), about[2].payload))

    async def send(sensor: Simulated, exchange: Exchange) -> None:
        for window in range(windows):
            await asyncio.sleep((sensor.origin_ms + (window + 1) * WINDOW_MS) / 1000 - time.time())
            envelope = sensor.envelope(window)
            statuses.update(
                r.status
                for r in wire_format.unpack_receipts(await exchange(wire_format.pack_body([envelope])))
            )
            if window >= WARM_UP_WINDOWS:
                acknowledged.append(1000 * time.time() - envelope.received_ms)

    exchanges = [await getattr(home, f"over_{transport}")() for _ in home.sensors]
    rng, began_ms, cpu = random.Random(0), wire_format.now_ms(), home.cpu_seconds()
    for sensor in home.sensors:
        sensor.origin_ms = began_ms - rng.randrange(WINDOW_MS) + 500
    await asyncio.gather(*map(send, home.sensors, exchanges))
    busy = 1000 * (home.cpu_seconds() - cpu) / (wire_format.now_ms() - began_ms - 500)
    await asyncio.sleep(2)
    cpu_ms = 1000 * (home.cpu_seconds() - cpu)
    origins, delays = {sensor.number: sensor.origin_ms for sensor in home.sensors}, []
    for heard_ms, payload in published:
        event = json.loads(payload)
        origin_ms = origins[event["sensor_id"]]
        window = (round(1000 * datetime.fromisoformat(event["onset"]).timestamp()) - origin_ms) // WINDOW_MS
        if window >= WARM_UP_WINDOWS:
            delays.append(heard_ms - origin_ms - (window + 1) * WINDOW_MS)
    return {
        "packets": dict(statuses),
        "events_published": len(published),
        "acknowledged_ms": percentiles(acknowledged),
        "published_ms": percentiles(delays),
        "cpu_ms_per_packet": round(cpu_ms / statuses.total(), 2),
        "share_of_core": round(busy, 2),
        "peak_mb": round(home.megabytes("VmHWM")),
    }


async def memory(home: House, packets: int) -> dict[str, object]:
    """As fast as the gateway takes them, in full bodies on four connections."""
    windows, statuses, resident = packets // len(home.sensors), Counter(), {}
    for sensor in home.sensors:
        sensor.origin_ms = wire_format.now_ms() - windows * WINDOW_MS
    envelopes = (sensor.envelope(window) for window in range(windows) for sensor in home.sensors)

    async def send(exchange: Exchange) -> None:
        while body := list(islice(envelopes, wire_format.MAX_ENVELOPES)):
            receipts = wire_format.unpack_receipts(await exchange(wire_format.pack_body(body)))
            statuses.update(receipt.status for receipt in receipts)
            if (tenth := 10 * statuses.total() // packets) not in resident:
                resident[tenth] = round(home.megabytes("VmRSS"))
                print(f"{statuses.total()} packets: {resident[tenth]} MB", file=sys.stderr)

    began, cpu = time.monotonic(), home.cpu_seconds()
    await asyncio.gather(*[send(await home.over_http()) for _ in range(4)])
    return {
        "packets": dict(statuses),
        "packets_per_second": round(packets / (time.monotonic() - began)),
        "cpu_ms_per_packet": round(1000 * (home.cpu_seconds() - cpu) / packets, 2),
        "resident_mb_at_each_tenth": list(resident.values()),
        "peak_mb": round(home.megabytes("VmHWM")),
        "stored_bytes_per_packet": round((home.data / FILE).stat().st_size / packets),
    }


def disk(home: House, windows: int) -> dict[str, object]:
    """Bytes that the gateway and the spool of `listen` write for a packet, without any file journal."""
    before = written_bytes(home.pid)
    packets = sum(asyncio.run(load(home, "http", windows))["packets"].values())
    by_gateway, spool = written_bytes(home.pid) - before, Spool(home.data / "spool")
    before = written_bytes(os.getpid())
    for window in range(packets):
        spool.put([home.sensors[0].envelope(window)])
        spool.remove(spool.next_request())
    spool.close()
    by_spool = written_bytes(os.getpid()) - before
    return {"packets": packets, "gateway_bytes": by_gateway // packets, "spool_bytes": by_spool // packets}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=("load", "memory", "disk"))
    parser.add_argument("audio", type=Path)
    parser.add_argument("--sensors", type=int, default=1500)
    parser.add_argument("--seconds", type=int, default=60, help="of load, for each transport")
    parser.add_argument("--packets", type=int, default=100_000, help="for memory")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, OTHER_CORES)
    paths = audio.find_files([arguments.audio], audio.AUDIO_SUFFIXES)
    batches = (batch for path in paths for batch in packet_batches(path, Sensor(every_window=True)))
    sound = list(chain.from_iterable(batches))
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    result = {"cpu": cpu[1] if cpu else platform.machine(), "sensors": arguments.sensors}
    result["model"], windows = load_model().manifest.name, 1000 * arguments.seconds // WINDOW_MS
    if arguments.measure == "load":
        name = "gateway-load.json"
        for transport in ("http", "mqtt"):
            with house(sound, arguments.sensors) as home:
                result[transport] = asyncio.run(load(home, transport, windows))
    elif arguments.measure == "disk":
        name = "gateway-disk.json"
        with house(sound, arguments.sensors) as home:
            result |= disk(home, windows)
    else:
        name = f"gateway-memory-{arguments.packets}.json"
        with house(sound, arguments.sensors) as home:
            result |= asyncio.run(memory(home, arguments.packets))
    (RESULTS / name).write_text(text := json.dumps(result, indent=1) + "\n")
    print(text, end="")


if __name__ == "__main__":
    main()
