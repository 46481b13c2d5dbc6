"""Receives packets from the sensors in range of this machine's Bluetooth adapter."""

from contextlib import AbstractContextManager

from earmark.gateway.service import Gateway
from earmark.gateway.threads import on_thread
from earmark.transport.ble_central import Central
from earmark.transport.wire_format import Envelope

STOP_SECONDS = 5  # A Bluetooth stack that hangs must not stop the gateway from shutting down.


def running(gateway: Gateway) -> AbstractContextManager[None]:
    def take(envelopes: list[Envelope]) -> None:
        for envelope, receipt in zip(envelopes, gateway.submit(envelopes).result(), strict=True):
            central.acknowledge(envelope, receipt)

    central = Central(take, gateway.settings.bluetooth.adapter)
    return on_thread("bluetooth", central.run, stop_seconds=STOP_SECONDS)
