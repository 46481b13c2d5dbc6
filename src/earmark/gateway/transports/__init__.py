"""The ways in besides HTTP. Each hands envelopes to the gateway, and carries its receipts back."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from earmark.gateway.service import Gateway


@contextmanager
def running(gateway: Gateway) -> Iterator[None]:
    """Those that the settings turn on. The others' libraries are not loaded."""
    with ExitStack() as stack:
        if gateway.settings.mqtt.url:
            from earmark.gateway.transports.mqtt import MqttTransport

            stack.enter_context(MqttTransport(gateway))
        if gateway.settings.bluetooth.enabled:
            from earmark.gateway.transports import bluetooth

            stack.enter_context(bluetooth.running(gateway))
        yield
