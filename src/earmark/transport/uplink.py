"""Sends one body of packets to the gateway and returns its receipts, over HTTP or MQTT."""

import logging
import secrets
import ssl
from contextlib import suppress
from itertools import count
from queue import Empty, SimpleQueue
from typing import Protocol

import httpx
from paho.mqtt.client import MQTTMessage

from earmark.common.errors import EarmarkError, error_context
from earmark.transport import urls
from earmark.transport.mqtt import Broker
from earmark.transport.outage import Unreachable
from earmark.transport.urls import MQTT, WEB
from earmark.transport.wire_format import HTTP_PATH, MAX_BODY_BYTES

TIMEOUT_SECONDS = 10.0
MAX_UNREAD_FAULTS = 16


class Uplink(Protocol):
    name: str

    def exchange(self, body: bytes) -> bytes:
        """Send a body, and return the gateway's answer.

        Raises Unreachable for a temporary fault, and EarmarkError for a permanent one.
        """

    def close(self) -> None: ...


def open_uplink(url: str) -> Uplink:
    return HttpUplink(url) if urls.split(url, WEB + MQTT).scheme in WEB else MqttUplink(url)


def web_client(timeout: float, trusted: str | None = None) -> httpx.Client:
    # httpx would log whole URLs, which may hold passwords.
    logging.getLogger("httpx").setLevel(logging.WARNING)
    return httpx.Client(timeout=timeout, verify=ssl.create_default_context(cafile=trusted))


def may_pass(status: int) -> bool:
    return status in (httpx.codes.REQUEST_TIMEOUT, httpx.codes.TOO_MANY_REQUESTS) or status >= 500


class HttpUplink:
    def __init__(self, url: str) -> None:
        parts = urls.split(url, WEB)
        # Users may paste the dashboard's link, so the fragment with its token is removed.
        path = parts.path.rstrip("/").removesuffix(HTTP_PATH) + HTTP_PATH
        self.name, self._url = urls.shown(url), parts._replace(path=path, query="", fragment="").geturl()
        self._client = web_client(TIMEOUT_SECONDS)

    def exchange(self, body: bytes) -> bytes:
        headers = {"content-type": "application/octet-stream", "accept-encoding": "identity"}
        try:
            with (
                error_context(self.name, httpx.InvalidURL),
                self._client.stream("POST", self._url, content=body, headers=headers) as response,
            ):
                if may_pass(status := response.status_code):
                    raise Unreachable(f"answers with status {status}")
                if status != httpx.codes.OK:
                    raise EarmarkError(
                        f"{self.name}: answers with status {status}; is it an earmark gateway?"
                    )
                return next(response.iter_raw(MAX_BODY_BYTES + 1), b"")
        except httpx.TransportError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                advice = "name it in SSL_CERT_FILE, or use http:// on a home network"
                raise EarmarkError(f"{self.name}: its certificate is not trusted; {advice}") from error
            raise Unreachable(str(error).rpartition("] ")[2].lower() or "no answer") from error

    def close(self) -> None:
        self._client.close()


class MqttUplink:
    """An uplink through a broker.

    It waits for the gateway's receipts, because the broker's own acknowledgement does not show that a gateway
    has the packets.
    """

    def __init__(self, url: str) -> None:
        self._broker = broker = Broker(url)
        self.name, self._inbox = broker.name, f"{broker.receipts_topic}/{secrets.token_hex(8)}"
        self._numbers = count()
        # None in this queue means that the broker has connected.
        self._news: SimpleQueue[MQTTMessage | Exception | None] = SimpleQueue()
        broker.subscribe(self._inbox, self._news.put)
        broker.on_ready, broker.on_fault = lambda: self._news.put(None), self._on_fault
        broker.on_unheard = lambda: self._news.put(Unreachable("no gateway is subscribed"))
        broker.start()

    def exchange(self, body: bytes) -> bytes:
        old = [self._news.get() for _ in range(self._news.qsize())]
        # Only permanent errors still matter. The other items are out of date.
        refusals = [news for news in old if isinstance(news, EarmarkError)]
        if refusals and not self._broker.ready.is_set():
            raise refusals[-1]
        number, sent = str(next(self._numbers)).encode(), None
        with suppress(Empty):
            while True:
                sent = sent or self._broker.publish(
                    self._broker.packets_topic, body, ResponseTopic=self._inbox, CorrelationData=number
                )
                if isinstance(news := self._news.get(timeout=TIMEOUT_SECONDS), Exception):
                    raise news
                if news and getattr(news.properties, "CorrelationData", None) == number:
                    return bytes(news.payload)
        raise Unreachable("no gateway answers")

    def close(self) -> None:
        self._broker.close()

    def _on_fault(self, cause: str, lasting: bool) -> None:
        # The queue is bounded because nothing reads it while there is nothing to send.
        if self._news.qsize() < MAX_UNREAD_FAULTS:
            self._news.put(EarmarkError(f"{self.name}: {cause}") if lasting else Unreachable(cause))
