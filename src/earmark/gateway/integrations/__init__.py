"""Sends events and alerts to other systems: Home Assistant, webhooks, and the services of Apprise.

A library is imported only once an output needs it.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from earmark.gateway.database.connection import StoreError
from earmark.gateway.database.outputs import OutputKind, Target, list_outputs, register_configured
from earmark.gateway.integrations.dispatcher import Dispatcher, Sender
from earmark.gateway.service import Gateway
from earmark.gateway.settings import Settings
from earmark.gateway.threads import on_thread
from earmark.transport import urls
from earmark.transport.mqtt import Broker

POLL_SECONDS = 0.5  # Polling is needed because another gateway can change the outputs too.


def target_of(kind: OutputKind, url: str, name: str = "") -> Target:
    """Check an output's URL. No error repeats more of it than its scheme and host."""
    if kind == OutputKind.APPRISE:
        from earmark.gateway.integrations.apprise_services import service_of

        service = str(service_of(url).service_name)  # In many of Apprise's URLs, even the host is a token.
        return Target(kind, name or service, service, url)
    if kind == OutputKind.HOME_ASSISTANT:
        return Target(kind, name or "Home Assistant", Broker(url).name, url)
    urls.split(url, urls.WEB)
    return Target(kind, name or "Webhook", urls.shown(url), url)


def configured_targets(settings: Settings) -> list[Target]:
    targets = [target_of(OutputKind.WEBHOOK, url) for url in settings.alerts.webhooks]
    if settings.mqtt.url and settings.mqtt.home_assistant:
        targets.append(target_of(OutputKind.HOME_ASSISTANT, settings.mqtt.url))
    return targets


@contextmanager
def running(gateway: Gateway) -> Iterator[None]:
    """Run every output, and follow the changes that the user makes to them."""
    outputs = _Outputs(gateway)
    outputs.update()
    with on_thread("outputs", outputs.follow):
        yield


class _Outputs:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._configured = gateway, configured_targets(gateway.settings)
        self._registered = False
        self._running: dict[int, ExitStack] = {}

    def follow(self, stopping: threading.Event) -> None:
        while not stopping.wait(POLL_SECONDS):
            self.update()
        for output in self._running.values():
            output.close()

    def update(self) -> None:
        store, in_file = self._gateway.store, {target.digest: target.url for target in self._configured}
        with suppress(StoreError):  # The pipeline reports database faults.
            if not self._registered:
                register_configured(store, self._configured)
                self._registered = True
            wanted = {row.id: row for row in list_outputs(store) if row.url or row.digest in in_file}
            for gone in self._running.keys() - wanted:
                self._running.pop(gone).close()
            for row in (row for row in wanted.values() if row.id not in self._running):
                with ExitStack() as stack:
                    sender = stack.enter_context(self._sender(row.kind, row.url or in_file[row.digest]))
                    stack.enter_context(
                        Dispatcher(store, row, sender, self._gateway.settings.alerts.fresh_seconds)
                    )
                    self._running[row.id] = stack.pop_all()

    def _sender(self, kind: str, url: str) -> Sender:
        if kind == OutputKind.APPRISE:
            from earmark.gateway.integrations.apprise_services import AppriseService

            return AppriseService(url)
        if kind == OutputKind.HOME_ASSISTANT:
            from earmark.gateway.integrations.home_assistant import HomeAssistant

            return HomeAssistant(self._gateway, url)
        from earmark.gateway.integrations.webhooks import Webhook

        return Webhook(url)
