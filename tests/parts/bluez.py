"""A virtual Bluetooth link: a stand-in for BlueZ on a private D-Bus, so that all of bleak runs."""

import asyncio
import os
import subprocess
import threading
from collections import deque
from contextlib import closing, contextmanager
from unittest.mock import patch

import pytest
from dbus_fast import Message, MessageType, Variant
from dbus_fast.aio import MessageBus
from parts.programs import program

from earmark.link.connection import ACKNOWLEDGEMENTS, PACKETS, SERVICE

DAEMON = "org.freedesktop.DBus"
ADAPTER = "/org/bluez/hci0"
BUS = """<busconfig><listen>unix:dir={}</listen><policy context="default">
<allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>"""


class Peripheral:
    """A sensor's radio. Notifications are lost unless a central has subscribed."""

    def __init__(self, bluez, number):
        self._bluez, self.address = bluez, f"C0:00:00:00:00:{number:02X}"
        self.path = f"{ADAPTER}/dev_{self.address.replace(':', '_')}"
        self.subscribed = self.connected = self.refuses = False
        self.written, self.connections = [], 0

    def objects(self):
        service = f"{self.path}/service0010"
        device = {
            "Address": Variant("s", self.address),
            "Alias": Variant("s", "earmark"),
            "Adapter": Variant("o", ADAPTER),
            "UUIDs": Variant("as", [SERVICE]),
            "Paired": Variant("b", False),
            **self._state(),
        }
        found = {
            self.path: {"org.bluez.Device1": device},
            service: {
                "org.bluez.GattService1": {"UUID": Variant("s", SERVICE), "Device": Variant("o", self.path)}
            },
        }
        for name, uuid, flag in ("char0011", PACKETS, "notify"), ("char0014", ACKNOWLEDGEMENTS, "write"):
            about = {
                "UUID": Variant("s", uuid),
                "Service": Variant("o", service),
                "Flags": Variant("as", [flag]),
            }
            found[f"{service}/{name}"] = {"org.bluez.GattCharacteristic1": about}
        return found

    def notify(self, fragments):
        for fragment in fragments if self.subscribed else ():
            path = f"{self.path}/service0010/char0011"
            self._bluez.changed(path, "GattCharacteristic1", {"Value": Variant("ay", fragment)})

    def set_connected(self, connected):
        self.connected, self.subscribed = connected, False
        self.connections += connected
        self._bluez.changed(self.path, "Device1", self._state())

    def called(self, message):
        if message.member == "Connect" and self.refuses:
            return Message.new_error(message, "org.bluez.Error.Failed", "Connection refused")
        if message.member in ("Connect", "Disconnect"):
            self.set_connected(message.member == "Connect")
        elif not self.connected:
            return Message.new_error(message, "org.bluez.Error.Failed", "Not connected")
        elif message.member == "StartNotify" and message.path.endswith("char0011"):
            self.subscribed = True
        elif message.member == "WriteValue" and message.path.endswith("char0014"):
            self.written.append(bytes(message.body[0][:20]))
        return Message.new_method_return(message)

    def _state(self):
        return {name: Variant("b", self.connected) for name in ("Connected", "ServicesResolved")}


class BlueZ:
    def __init__(self, address):
        self.peripherals = [Peripheral(self, number) for number in range(2)]
        self._scanning, self._closing, self._signals = False, False, deque()
        self._loop = asyncio.new_event_loop()
        self._bus = self._loop.run_until_complete(self._connect(address))
        self._thread = threading.Thread(target=self._loop.run_until_complete, args=[self._transmit()])
        self._thread.start()

    def changed(self, path, interface, properties):
        body = [f"org.bluez.{interface}", properties, []]
        signal = Message.new_signal(path, f"{DAEMON}.Properties", "PropertiesChanged", "sa{sv}as", body)
        # BlueZ reports what a call has changed before it answers the call.
        (self._bus.send if threading.current_thread() is self._thread else self._signals.append)(signal)

    def close(self):
        self._closing = True
        self._thread.join()
        self._loop.close()

    async def _connect(self, address):
        bus = await MessageBus(address).connect()
        bus.add_message_handler(self._called)
        await bus.request_name("org.bluez")
        return bus

    async def _transmit(self):
        while not self._closing:
            for peripheral in self.peripherals:
                if self._scanning and not peripheral.connected:
                    self.changed(peripheral.path, "Device1", {"RSSI": Variant("n", -60)})
            while self._signals:
                self._bus.send(self._signals.popleft())
                await self._bus.call(
                    Message(DAEMON, "/", f"{DAEMON}.Peer", "Ping")
                )  # or its socket overflows
            await asyncio.sleep(0.02)
        self._bus.disconnect()

    def _called(self, message):
        if message.message_type != MessageType.METHOD_CALL:
            return None
        if message.member == "GetManagedObjects":
            adapter = {"Powered": Variant("b", True), "Roles": Variant("as", ["central"])}
            objects = {ADAPTER: {"org.bluez.Adapter1": adapter}}
            for peripheral in self.peripherals:
                objects |= peripheral.objects()
            return Message.new_method_return(message, "a{oa{sa{sv}}}", [objects])
        if message.path == ADAPTER:
            self._scanning = message.member == "StartDiscovery"
            return Message.new_method_return(message)
        return next(each for each in self.peripherals if message.path.startswith(each.path)).called(message)


@contextmanager
def virtual_link(folder):
    """Meanwhile it is the system's bus, for this process and its children."""
    (config := folder / "bus.conf").write_text(BUS.format(folder))
    command = [program("dbus-daemon"), f"--config-file={config}", "--print-address"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as daemon:
        try:
            address = daemon.stdout.readline().strip()
            with patch.dict(os.environ, DBUS_SYSTEM_BUS_ADDRESS=address), closing(BlueZ(address)) as stand_in:
                yield stand_in
        finally:
            daemon.kill()


@pytest.fixture
def bluez(tmp_path_factory):
    with virtual_link(tmp_path_factory.mktemp("bus")) as stand_in:
        yield stand_in
