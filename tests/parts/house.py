"""A whole gateway in the test's process, with the commands that send to it in their own."""

import subprocess
import sys
from contextlib import ExitStack
from functools import cache
from itertools import chain

import pytest
import soundfile
from parts.programs import free_port, program

from earmark import Sensor, audio, detect
from earmark.data import demo
from earmark.gateway import outputs, transports
from earmark.gateway.service import Gateway
from earmark.gateway.settings import AlertSettings, BluetoothSettings, MqttSettings, Settings
from earmark.gateway.store.events import read_events
from earmark.gateway.store.sensors import enrol
from earmark.gateway.web.server import Server
from earmark.link.wire import Envelope, now_ms
from earmark.sensor.seal import Sealer, peek


class House:
    def __init__(self, folder):
        self.folder, self.port, self._running, self._commands = folder, free_port(), ExitStack(), []
        self.url, self.key_file = f"http://127.0.0.1:{self.port}", folder / "hall.key"
        self.key = None

    def start(self, *, mqtt="", bluetooth=False, **alerts):
        settings = Settings(
            mqtt=MqttSettings(mqtt), bluetooth=BluetoothSettings(bluetooth), alerts=AlertSettings(**alerts)
        )
        self.gateway = gateway = self._running.enter_context(Gateway(self.folder / "data", settings))
        self.store = gateway.store
        self.key = self.key or enrol(self.store, "hall", room="Hall", out=self.key_file)
        for part in outputs.running(gateway), transports.running(gateway), Server(gateway, port=self.port):
            self._running.enter_context(part)

    def stop(self):
        self._running.close()

    def command(self, *words):
        """Its standard error goes to the file `.log`."""
        log = self.folder / f"{len(self._commands)}.log"
        with log.open("w") as file:
            command = [sys.executable, "-m", "earmark", *map(str, words), "--spool", self.folder / "spool"]
            self._commands.append(process := subprocess.Popen(command, stderr=file))
        process.log = log
        return process

    def listen(self, *words, to=None):
        return self.command("listen", *words, "--to", to or self.url, "--key", self.key_file)

    def sealed(self, path, key=None):
        key, sensor = key or self.key, Sensor()
        packets = chain.from_iterable(sensor.stream(audio.read_blocks(path, sensor.rate)))
        return [*map(Sealer(key.key, sensor=key.sensor).seal, packets)]

    def envelopes(self, path, *, key=None, age_ms=0):
        sealed = self.sealed(path, key)
        ends = [packet.uptime_ms + packet.heard_ms for packet in map(peek, sealed)]
        origin = now_ms() - age_ms - ends[-1]
        return [Envelope(each, origin + end) for each, end in zip(sealed, ends, strict=True)]

    def hear(self, path, **options):
        return self.gateway.submit(self.envelopes(path, **options)).result()

    def events(self):
        """For each start of a sensor, in the form of `detected`."""
        starts = {}
        for row in read_events(self.store):
            starts.setdefault(row.boot_id, []).append(
                _rounded(row.onset_uptime_ms, row.offset_uptime_ms, row)
            )
        return [sorted(starts[boot]) for boot in sorted(starts)]

    def close(self):
        for process in self._commands:
            process.kill()
            process.wait()
        self.stop()


@cache
def detected(source):
    events = [_rounded(1000 * event.onset, 1000 * event.offset, event) for event in detect(source)]
    assert events, "the test's sound gives no event"
    return sorted(events)


def _rounded(onset_ms, offset_ms, event):
    return round(onset_ms), round(offset_ms), event.label, round(event.score, 3)


@pytest.fixture
def house(tmp_path):
    house = House(tmp_path)
    yield house
    house.close()


@pytest.fixture(scope="session")
def soundscape(tmp_path_factory):
    demo.write(path := tmp_path_factory.mktemp("sound") / "soundscape.wav")
    soundfile.write(path, audio.read(path, 16000), 16000)
    return path


@pytest.fixture(scope="session")
def self_signed(tmp_path_factory):
    """A certificate for 127.0.0.1, and its key."""
    certificate, key = map(tmp_path_factory.mktemp("tls").joinpath, ["certificate.pem", "key.pem"])
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
    names = "-addext", "subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [program("openssl"), *request.split(), *names, "-keyout", key, "-out", certificate], check=True
    )
    return certificate, key
