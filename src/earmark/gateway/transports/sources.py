"""Runs the cameras and microphones that the gateway hears itself, as the database lists them."""

import logging
import secrets
import threading
from concurrent.futures import wait
from contextlib import AbstractContextManager, suppress
from typing import TYPE_CHECKING

from earmark.common.errors import EarmarkError
from earmark.gateway.database import sources
from earmark.gateway.database.sources import Assignment
from earmark.gateway.service import Gateway
from earmark.gateway.threads import on_thread

if TYPE_CHECKING:
    from earmark.gateway.transports.source_sensor import SourceSensor

WATCH_SECONDS = 1.0
STOP_SECONDS = 3  # On shutdown, the sources have this long to store their last windows.

log = logging.getLogger(__name__)


def running(gateway: Gateway) -> AbstractContextManager[None]:
    return on_thread("sources", Supervisor(gateway).run)


class Supervisor:
    """Starts and stops the sources, and records how each is doing. They go on while the database is away."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._name = gateway, secrets.token_hex(8)
        self._sensors: dict[Assignment, SourceSensor] = {}

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            try:
                self._follow_database()
            except EarmarkError as error:
                log.debug("sources will try again: %s", error)  # The pipeline reports database faults.
            stopping.wait(WATCH_SECONDS)
        wait([sensor.stop() for sensor in self._sensors.values()], STOP_SECONDS)
        if self._sensors:
            with suppress(EarmarkError):  # The leases then run out instead.
                sources.release(self._gateway.store, self._name)

    def _follow_database(self) -> None:
        store = self._gateway.store
        wanted = sources.claim(store, self._name)
        for assignment in self._sensors.keys() - wanted.keys():
            self._sensors.pop(assignment).stop()
        for assignment, recorded in wanted.items():
            if assignment not in self._sensors:
                # A gateway with no sources is spared the memory that FFmpeg takes.
                from earmark.gateway.transports.source_sensor import SourceSensor

                self._sensors[assignment] = SourceSensor(self._gateway, assignment, recorded)
            if (status := self._sensors[assignment].status) != recorded:
                sources.report(store, self._name, assignment, status)
