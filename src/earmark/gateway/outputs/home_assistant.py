"""Keeps the broker's picture of the sensors true, and publishes their events."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from paho.mqtt.client import MQTTMessage, MQTTMessageInfo

from earmark.errors import EarmarkError
from earmark.gateway.outputs.discovery import DISCOVERY, Device, status_topic
from earmark.gateway.outputs.messages import describe
from earmark.gateway.service import Gateway
from earmark.gateway.store.models import models_in_service
from earmark.gateway.store.outbox import Feed, Notice, NoticeKind
from earmark.gateway.store.schema import SensorState
from earmark.gateway.store.sensors import list_sensors
from earmark.link.broker import Broker
from earmark.link.outage import Unreachable

POLL_SECONDS = 2.0  # sensors are changed by other processes too


@contextmanager
def running(gateway: Gateway) -> Iterator[None]:
    output = HomeAssistant(gateway)
    watcher = threading.Thread(target=output.watch, name="home assistant", daemon=True)
    output.broker.start()
    watcher.start()
    try:
        with Feed(gateway.store, output.deliver, name="home_assistant", fresh_seconds=output.fresh_seconds):
            yield
    finally:
        output.close()
        watcher.join()


class HomeAssistant:
    def __init__(self, gateway: Gateway) -> None:
        self._store, self.fresh_seconds = gateway.store, gateway.settings.alerts.fresh_seconds
        self._published: dict[int, tuple[Device, dict[str, str]]] = {}  # by sensor, with its states
        self._done = 0  # a retry brings the whole batch again
        self._syncing, self._stale, self._closing = threading.RLock(), threading.Event(), False
        self.broker = broker = Broker(gateway.settings.mqtt.url)
        self._status = status_topic(broker.prefix)
        broker.log_faults("Home Assistant")
        broker.client.will_set(self._status, "offline", 1, retain=True)
        broker.subscribe(f"{DISCOVERY}/status", self._on_home_assistant)
        broker.subscribe(self._status, self._on_status)
        broker.on_ready = self._start_again

    def deliver(self, notices: list[Notice]) -> None:
        """Raises Unreachable for the feed to try again, for as long as the events are fresh."""
        notices = [notice for notice in notices if notice.id > self._done]
        with self._syncing:
            if self._stale.is_set() or not all(map(self._is_expected, notices)):
                self._sync()
            published = [(notice, self._publish(notice)) for notice in notices]
        for notice, sent in published:
            for message in sent:
                self.broker.confirm(message)
            self._done = notice.id

    def watch(self) -> None:
        while not self._closing:
            with suppress(Unreachable, EarmarkError):  # the broker and the store report their own faults
                self._sync()
            self._stale.wait(POLL_SECONDS)

    def close(self) -> None:
        self._closing = True
        self._stale.set()
        self.broker.close(with_will=True)

    def _publish(self, notice: Notice) -> list[MQTTMessageInfo | None]:
        if not (known := self._published.get(notice.sensor_id)) or known[0].revoked:
            return []
        device, messages = known[0], {}
        if notice.kind != NoticeKind.ALERT:
            messages[device.sound_topic(notice.label)] = "ON"
        if notice.kind != NoticeKind.UPDATE:
            messages[device.topic(notice.kind)] = json.dumps({"event_type": notice.label, **describe(notice)})
        expiry = int(self.fresh_seconds)  # or the broker keeps it for a Home Assistant that is away
        return [self.broker.publish(*message, MessageExpiryInterval=expiry) for message in messages.items()]

    def _is_expected(self, notice: Notice) -> bool:
        """Whether Home Assistant has an available entity for it."""
        device, states = self._published.get(notice.sensor_id, (None, {}))
        return bool(device and notice.label in device.labels and states["availability"] == "online")

    def _sync(self) -> None:
        with self._syncing:
            if self._stale.is_set():
                self._stale.clear()
                self._published = {}
            if not self.broker.ready.is_set():
                raise Unreachable(f"{self.broker.name} is away")
            labels = {half: tuple(model.labels) for half, model in models_in_service(self._store).items()}
            for sensor in list_sensors(self._store):
                before, old_states = self._published.get(sensor.id, (None, {}))
                device = Device.of(self.broker.prefix, sensor, labels.get(sensor.sensor_half, ()))
                states = {
                    "availability": "online"
                    if sensor.online and sensor.state == SensorState.ACTIVE
                    else "offline",
                    "battery": str(sensor.battery_mv or ""),
                }
                states = dict.fromkeys(states, "") if device.revoked else states
                news = {
                    device.topic(leaf): state
                    for leaf, state in states.items()
                    if state != old_states.get(leaf)
                }
                news |= device.description() if device != before else {}
                if sent := [self.broker.publish(*message, retain=True) for message in news.items()]:
                    self.broker.confirm(sent[-1])
                self._published[sensor.id] = device, states

    def _start_again(self) -> None:
        """A restarted broker may have lost what it retained."""
        self.broker.publish(self._status, "online", retain=True)
        self._stale.set()

    def _on_home_assistant(self, message: MQTTMessage) -> None:
        if message.payload == b"online" and not message.retain:
            self._stale.set()

    def _on_status(self, message: MQTTMessage) -> None:
        if message.payload == b"offline" and not self._closing:  # the will of another gateway
            self.broker.publish(self._status, "online", retain=True)
