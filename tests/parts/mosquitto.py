"""A real broker on loopback, and a client that overhears it."""

import getpass
import subprocess
import threading
from urllib.parse import quote

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client, MQTTv5
from paho.mqtt.subscribeoptions import SubscribeOptions
from parts.programs import eventually, free_port, is_open, program


class Mosquitto:
    """It demands a login, and forgets everything when it restarts."""

    user, password = "earmark", "hush/hush@42"

    def __init__(self, folder):
        self.port, self.folder, self._process, self._clients = free_port(), folder, None, []
        self.url = f"mqtt://{self.user}:{quote(self.password, safe='')}@127.0.0.1:{self.port}"
        self._passwords = folder / "passwords"
        subprocess.run(
            [program("mosquitto_passwd"), "-c", "-b", self._passwords, self.user, self.password], check=True
        )

    def start(self, *settings):
        lines = [f"user {getpass.getuser()}", f"listener {self.port} 127.0.0.1", "set_tcp_nodelay true"]
        path = self.folder / "mosquitto.conf"
        path.write_text("\n".join([*lines, f"password_file {self._passwords}", *settings, ""]))
        self._process = subprocess.Popen([program("mosquitto"), "-c", path], stderr=subprocess.DEVNULL)
        eventually(lambda: is_open(self.port))

    def stop(self):
        self._process.kill()
        self._process.wait()

    def overhear(self, *topics):
        """A client whose `heard` lists the messages, with `retain` as it was published."""
        client, subscribed = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5), threading.Event()
        client.heard = heard = []
        client.on_message = lambda client, userdata, message: heard.append(message)
        client.on_subscribe = lambda *_: subscribed.set()
        client.username_pw_set(self.user, self.password)
        client.connect("127.0.0.1", self.port)
        client.subscribe([(topic, SubscribeOptions(1, retainAsPublished=True)) for topic in topics])
        client.payloads = lambda topic: [each.payload.decode() for each in heard if each.topic == topic]
        client.loop_start()
        self._clients.append(client)
        eventually(subscribed.is_set)
        return client

    def close(self):
        for client in self._clients:
            client.disconnect()
        self.stop()


@pytest.fixture
def mosquitto(tmp_path_factory):
    broker = Mosquitto(tmp_path_factory.mktemp("mosquitto"))
    broker.start()
    yield broker
    broker.close()
