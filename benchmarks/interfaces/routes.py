"""The HTTP part of run.py: every route of a running gateway."""

import json
import re
import statistics
import time
from http.client import HTTPConnection
from pathlib import Path

import dashboard

from earmark.sensor.encryption import Encryptor
from earmark.sensor.keyfile import SensorKey
from earmark.sensor.recording import Recording
from earmark.transport import wire_format

REPEATS = 5


class Client:
    def __init__(self, connection: HTTPConnection, pid: int, token: str) -> None:
        self._connection, self._pid, self.token = connection, pid, token
        self.address = f"http://{connection.host}:{connection.port}"
        self.timed: dict[str, dict] = {}

    def ask(self, method: str, path: str, body: object = None) -> tuple[int, bytes]:
        headers = {"Authorization": f"Bearer {self.token}"}
        if isinstance(body, dict):
            body, headers["Content-Type"] = json.dumps(body), "application/json"
        self._connection.request(method, path, body, headers)
        response = self._connection.getresponse()
        if path == "/api/stream":  # it never ends
            self._connection.close()
            return response.status, b""
        return response.status, response.read()

    def get(self, path: str):
        return json.loads(self.ask("GET", path)[1])

    def once(self, route: str, *values: object, **options: object):
        """Times a request that changes something, and returns its answer."""
        return json.loads(self.time(route, *values, repeats=1, **options) or "null")

    def time(
        self, route: str, *values: object, query: str = "", body: object = None, repeats=REPEATS
    ) -> bytes:
        """`values` fill the route's braces. A job counts until it is done."""
        method, path = re.sub(r"{\w+}", "{}", route).format(*values).split()
        before, laps = self._cpu_ms(), []
        for _ in range(repeats):
            time.sleep(0.01)  # to stay within the limit of rate
            start = time.perf_counter()
            status, answer = self.ask(method, path + query, body)
            assert status < 400, (route, answer)
            while status == 202 and self.get("/api/learning")["job"]["state"] == "running":
                time.sleep(0.25)
            laps.append(1000 * (time.perf_counter() - start))
        self.timed[route] = {
            "ms": round(statistics.median(laps), 1),
            "cpu_ms": round((self._cpu_ms() - before) / repeats),
            "peak_mb": int(re.search(r"VmHWM:\s*(\d+)", self._about("status"))[1]) // 1000,
        }
        return answer

    def _cpu_ms(self) -> int:
        """With that of the jobs that have ended."""
        return 10 * sum(map(int, self._about("stat").rpartition(")")[2].split()[11:15]))

    def _about(self, name: str) -> str:
        return Path(f"/proc/{self._pid}/{name}").read_text()


def measure(client: Client, folder: Path) -> dict[str, dict]:
    """The gateway has heard long.wav from the sensor of hall.key."""
    key = SensorKey.load(folder / "hall.key")
    encryptor, packets = Encryptor(key.key, sensor=key.sensor), [p for _, p in Recording(folder / "long.emk")]
    sent = packets[: wire_format.MAX_ENVELOPES]
    start_ms = wire_format.now_ms() - 7_200_000
    body = wire_format.pack_body(
        [wire_format.Envelope(encryptor.encrypt(p), start_ms + p.end_ms) for p in sent]
    )
    client.time("PATCH /api/classes/{label}", "knock", body={"threshold": 1})  # so that some are near misses
    client.time("POST /api/packets", body=body, repeats=1)

    for path in ("/", "/login", "/healthz"):
        client.time(f"GET {path}")
    client.time("GET /page/{name}", "main.js")
    client.time("POST /api/login", body={"token": client.token})
    client.time("POST /api/logout")
    for name in ("status", "openapi.json", "sensors", "refusals", "classes", "days", "stream", "queue"):
        client.time(f"GET /api/{name}")
    for name in ("rooms", "audioset-classes", "blueprint.yaml", "enrolment"):
        client.time(f"GET /api/{name}")
    for name in ("events.csv", "report", "report.csv", "report.html"):
        client.time(f"GET /api/{name}", repeats=1)
    for method in ("PUT", "DELETE"):
        client.once(f"{method} /api/audioset-classes/{{label}}", "Frog")
    client.time("GET /api/firings", query=f"?label={dashboard.COMMON}&threshold=0.5")
    client.time("GET /api/sensors/{id}", key.sensor)
    client.time("PATCH /api/sensors/{id}", key.sensor, body={"room": "Porch"})
    for kind in ("near-misses", "events"):
        client.time(f"GET /api/{kind}")
        sounds, _ = client.get(f"/api/{kind}?sensor_id={key.sensor}").values()
        client.time(f"GET /api/{kind}/{{id}}/evidence", sounds[0]["id"])
        client.time(f"GET /api/{kind}/{{id}}/audio", sounds[0]["id"])
        client.time(f"PATCH /api/{kind}/{{id}}", sounds[0]["id"], body={"truth": sounds[0]["label"]})
        client.time(f"GET /api/{kind}/{{id}}", sounds[0]["id"])
    _learning(client, [{"id": sound["id"]} for sound in sounds if sound["label"] == sounds[0]["label"]][:5])
    _lessons(client, sounds[0]["id"])
    _alerts(client, key.sensor)
    _enrolment(client)

    paths = client.get("/api/openapi.json")["paths"]
    untimed = {f"{method.upper()} {path}" for path in paths for method in paths[path]} - client.timed.keys()
    return client.timed | {route: {} for route in sorted(untimed)}


def _learning(client: Client, picked: list[dict]) -> None:
    client.once("POST /api/learning/discover")
    client.time("GET /api/clusters")
    for cluster in client.get("/api/clusters")[:1]:  # a small store may have none
        client.time("GET /api/clusters/{id}/examples/{number}/audio", cluster["id"], 0)
        client.once("POST /api/clusters/{id}/name", cluster["id"], body={"label": "chime"})
    client.once("POST /api/learning/correct")
    client.once("POST /api/learning/adapt")
    client.once("POST /api/learning/teach", body={"label": "mine", "sounds": picked})
    client.time("GET /api/learning")
    client.time("GET /api/versions")
    newest = client.get("/api/versions")[0]["id"]
    client.once("POST /api/versions/{id}/rollback", newest)
    client.once("POST /api/versions/{id}/use", newest)


def _lessons(client: Client, judged: int) -> None:
    client.time("GET /api/verdicts")
    client.once("DELETE /api/verdicts/{kind}/{id}", "events", judged)
    (taught,) = (each for each in client.once("GET /api/taught") if each["label"] == "mine")
    client.time("GET /api/examples/{id}/audio", example := taught["examples"][0]["id"])
    client.once("POST /api/learning/drop", body={"label": "mine", "examples": [example]})
    client.once("POST /api/learning/rename", body={"label": "mine", "new_label": "ours"})
    client.once("POST /api/learning/remove", body={"label": "ours"})


def _alerts(client: Client, sensor: int) -> None:
    """The output is the gateway's own health check, which answers at once."""
    rule = {"name": "Often", "label": dashboard.COMMON}
    client.time("POST /api/alert-rules/preview", body=rule)
    number = client.once("POST /api/alert-rules", body=rule)["id"]
    client.time("PUT /api/alert-rules/{id}", number, body=rule)
    output = client.once("POST /api/outputs", body={"kind": "webhook", "url": f"{client.address}/healthz"})
    client.once("POST /api/outputs/{id}/test", output["id"])
    for name in ("alert-rules", "alert-rules/presets", "outputs", "mutes", "alerts"):
        client.time(f"GET /api/{name}")
    client.once("POST /api/alerts/{id}/acknowledge", client.get("/api/alerts")[0]["id"])
    client.once("DELETE /api/outputs/{id}", output["id"])
    client.once("DELETE /api/alert-rules/{id}", number)
    for method in ("PUT", "DELETE"):
        client.time(f"{method} /api/mutes/{{sensor_id}}", sensor)


def _enrolment(client: Client) -> None:
    sensor = client.once("POST /api/sensors", body={"name": "phone"})["id"]
    client.time("POST /api/sensors/{id}/key", sensor)
    code = client.once("POST /api/sensors/{id}/pairing", sensor)["code"]
    client.time("POST /api/qr", body={"text": f"{client.address}/sensor/#{code}"})
    client.once("POST /api/pair", body={"code": code})
