"""How long the dashboard's and the API's requests take with a million events stored.

    python benchmarks/interfaces/dashboard.py

It fills SQLite with made-up rows, starts `earmark serve` on it, and times each request over HTTP.
Two fifths of the rows are of one class, and there is a near miss for each event of the last 29 days.
Needs Linux.
"""

import argparse
import json
import os
import platform
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import repeat
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from earmark import load_model
from earmark.gateway.database.connection import Store
from earmark.gateway.database.rules import CANDIDATE_FLOOR
from earmark.gateway.database.schema import candidates, events, sensors
from earmark.gateway.demo import Room
from earmark.gateway.service import Gateway
from earmark.model import DEFAULT
from earmark.transport.wire_format import now_ms

RESULTS = Path(__file__).parents[1] / "results" / "dashboard.json"
SHAPES = {"house": {"sensors": 4, "days": 90}, "building": {"sensors": 1000, "days": 7}}
LABELS = load_model().labels
COMMON, RARE, THRESHOLD = LABELS[-1], LABELS[0], 0.7
DAY_MS = 86_400_000
REPEATS = 10
COLUMNS = (
    *("sensor_id", "boot_id", "label", "onset_ms", "offset_ms", "onset_uptime_ms", "offset_uptime_ms"),
    *("score", "threshold", "room", "missed"),
)


def fill(data: Path, count: int, shape: dict[str, int]) -> None:
    with Gateway(data) as gateway:
        Room(gateway, "Hall", DEFAULT).catch_up()  # sensor 1 and event 1 are real, with their packets
    rng, silent = np.random.default_rng(0), shape["sensors"] + 2
    shares = np.array([1e-5] + [0.6 / (len(LABELS) - 2)] * (len(LABELS) - 2) + [0.4])

    def sounds(low: float, high: float) -> list[tuple]:
        onsets = now_ms() - 60_000 - np.sort(rng.integers(0, shape["days"] * DAY_MS, count))[::-1]
        columns = (
            rng.integers(2, silent, count),
            np.array(LABELS)[rng.choice(len(LABELS), count, p=shares / shares.sum())],
            *(onsets, onsets + 1500, onsets - onsets[0], onsets - onsets[0] + 1500),
            rng.uniform(low, high, count).round(3),
        )
        sensor, *rest = (column.tolist() for column in columns)
        boots = (-id for id in sensor)  # which no real start will get
        rooms = (f"room {id // 2}" for id in sensor)
        return list(zip(sensor, boots, *rest, repeat(THRESHOLD), rooms, strict=False))

    fired, missed = sounds(THRESHOLD, 1), sounds(CANDIDATE_FLOOR, THRESHOLD - 0.001)
    oldest_ms = now_ms() - 29 * DAY_MS
    recent = [(*row, row[-3] < THRESHOLD) for row in fired + missed if row[3] > oldest_ms]
    with Store(data) as store, store.write() as db:
        first = db.execute(sa.select(sensors)).mappings().one()
        others = [
            {"id": id, "name": f"sensor {id}", "room": f"room {id // 2}"} for id in range(2, silent + 1)
        ]
        db.execute(sensors.insert(), [{**first, **other} for other in others])
        db.execute(sensors.update().filter_by(id=silent).values(name="silent", room="silent"))
        insert(db, events, fired)
        insert(db, candidates, sorted(recent, key=lambda row: row[3]))


def insert(db: sa.Connection, table: sa.Table, rows: list[tuple]) -> None:
    names = [f'"{name}"' for name in COLUMNS[: len(rows[0])]]
    for index in table.indexes:
        index.drop(db)
    db.exec_driver_sql(
        f"INSERT INTO {table.name} ({','.join(names)}) VALUES ({','.join('?' * len(names))})", rows
    )
    for index in table.indexes:
        index.create(db)


def requests(shape: dict[str, int]) -> list[str]:
    halfway_ms, yesterday = now_ms() - shape["days"] * DAY_MS // 2, now_ms() // 1000 - 86400
    silent = f"sensor_id={shape['sensors'] + 2}"
    filters = [
        *("", "sensor_id=2", silent, "room=room+1", "room=silent", f"label={COMMON}", f"label={RARE}"),
        *(f"sensor_id=2&label={COMMON}", f"sensor_id=2&label={RARE}", f"{silent}&label={COMMON}"),
        f"room=room+1&label={RARE}",
    ]
    pages = [*filters, f"cursor={halfway_ms}_0", f"since={yesterday}&limit=1000"]
    return [
        *("/login", "/api/status", "/api/sensors", "/api/refusals", "/api/classes", "/api/events/1/evidence"),
        *(f"/api/{kind}?{query}" for kind in ("events", "near-misses") for query in pages),
        *(f"/api/days?days=90&zone=Europe/London&{query}" for query in filters),
        *(
            f"/api/firings?label={COMMON}&threshold={CANDIDATE_FLOOR}&{query}"
            for query in ("", "sensor_id=2")
        ),
    ]


@contextmanager
def serving(data: Path) -> Iterator[tuple[HTTPConnection, int]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "earmark", "serve", "--data", data, "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            with closing(HTTPConnection("127.0.0.1", port)) as connection:
                yield connection, process.pid
        finally:
            process.terminate()


def cpu_ms(pid: int) -> float:
    """Unlike the time that a request takes, this does not grow with the machine's other work."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return 1000 * (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def measure(data: Path, shape: dict[str, int]) -> dict[str, object]:
    with serving(data) as (connection, pid):
        headers = {"Authorization": f"Bearer {(data / 'token').read_text().strip()}"}

        def milliseconds(path: str) -> float:
            time.sleep(0.01)  # to stay within the limit of rate
            start = time.perf_counter()
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            body = response.read()
            assert response.status == 200, (path, body)
            return round(1000 * (time.perf_counter() - start), 1)

        timed = {}
        for path in requests(shape):
            before_ms = cpu_ms(pid)
            times = [milliseconds(path) for _ in range(REPEATS)]
            timed[path] = {
                "first_ms": times[0],
                "median_ms": round(statistics.median(times), 1),
                "max_ms": max(times),
                "mean_cpu_ms": round((cpu_ms(pid) - before_ms) / REPEATS),
            }
            print(f"{timed[path]['median_ms']:7.1f} ms, at most {max(times):6.1f}  {path}", file=sys.stderr)
        export_ms = milliseconds("/api/events.csv")
    return {
        **shape,
        "slowest_median_ms": max(each["median_ms"] for each in timed.values()),
        "slowest_ms": max(each["max_ms"] for each in timed.values()),
        "most_cpu_ms": max(each["mean_cpu_ms"] for each in timed.values()),
        "load_average": round(os.getloadavg()[0], 1),
        "export_of_all_seconds": round(export_ms / 1000, 1),
        "requests": timed,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--out", type=Path, default=RESULTS)
    arguments = parser.parse_args()
    results: dict[str, object] = {"events": arguments.events, "machine": platform.machine()}
    for name, shape in SHAPES.items():
        with tempfile.TemporaryDirectory() as folder:
            fill(Path(folder), arguments.events, shape)
            results[name] = found = measure(Path(folder), shape)
        print(name, {key: value for key, value in found.items() if key != "requests"})
    arguments.out.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
