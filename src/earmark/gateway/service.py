"""The running gateway: its database, its pipeline and its background upkeep.

Transports, integrations and the web app all share one.
"""

import logging
import shutil
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from earmark.common.errors import EarmarkError
from earmark.gateway.database.base_models import add_shipped
from earmark.gateway.database.connection import DiskFullError, Store, StoreError
from earmark.gateway.database.retention import make_room, sweep, trusted_time
from earmark.gateway.database.speech_originals import erase_originals
from earmark.gateway.ingest.pipeline import Pipeline
from earmark.gateway.ingest.work_queue import Health, Intake
from earmark.gateway.jobs.runner import Jobs
from earmark.gateway.settings import Settings, read_settings
from earmark.gateway.threads import on_thread
from earmark.transport.wire_format import Envelope, Receipt, now_ms

SWEEP_MS = 600_000
WATCH_SECONDS = 10

log = logging.getLogger(__name__)


class Gateway:
    """A gateway, which accepts packets while inside a `with` block. Any thread may use it."""

    def __init__(self, data: Path, settings: Settings | None = None) -> None:
        self.data, self.settings = data, settings or read_settings(data)
        self.store = Store(data, self.settings.database)
        self.jobs = Jobs(data, self.settings, self.store)
        self._intake = Intake(Pipeline(self.store, self.settings.alerts).ingest)
        self._running = ExitStack()
        self._swept_ms, self._log_is_clean = 0, False

    @property
    def health(self) -> Health:
        return self._intake.health

    def submit(self, envelopes: Sequence[Envelope]) -> Future[list[Receipt]]:
        """Queue envelopes, without blocking or raising.

        The future gets a receipt for each of them once they are on disk.
        """
        return self._intake.submit(envelopes)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self.store)
            try:
                if not self.store.shared:  # Two gateways on one SQLite file would each publish every event.
                    stack.enter_context(FileLock(self.data / "gateway.lock", 0, 0o600, thread_local=False))
            except Timeout:
                raise EarmarkError(f"{self.data}: another gateway is running on this folder") from None
            stack.callback(self.jobs.close)
            try:
                if upgrades := add_shipped(self.store):
                    self.jobs.start("upgrade", versions=upgrades)
            except DiskFullError as error:  # The models that are already stored can still serve.
                log.warning("%s", error)
            # Erase all speech on shutdown, because the gateway may stay stopped for months.
            stack.callback(self._erase_speech, everything=True)
            stack.enter_context(self._intake)
            stack.enter_context(on_thread("retention", self._run_retention))
            stack.enter_context(on_thread("speech", self._keep_erasing))
            self._running = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def _keep_erasing(self, stopping: threading.Event) -> None:
        """Erase speech regularly. This has its own thread, because a retention sweep may take minutes."""
        self._erase_speech()
        while not stopping.wait(WATCH_SECONDS):
            self._erase_speech()

    def _erase_speech(self, *, everything: bool = False) -> None:
        with suppress(StoreError):  # The pipeline reports database faults.
            if not self.settings.retention.keep_speech and erase_originals(
                self.store, now_ms(), everything=everything
            ):
                self._log_is_clean = False
            self._log_is_clean = self._log_is_clean or self.store.empty_log()

    def _run_retention(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            try:
                for _ in self._retention_steps():
                    if stopping.wait(0.01):  # The pause lets incoming packets be written.
                        return
            except (StoreError, OSError) as error:
                log.debug("retention will try again: %s", error)  # The pipeline reports database faults.
            stopping.wait(WATCH_SECONDS)

    def _retention_steps(self) -> Iterator[None]:
        if not self.store.shared:
            yield from make_room(self.store, now_ms(), free_bytes=shutil.disk_usage(self.data).free)
        self.jobs.start_if_due(now_ms())
        if abs(now_ms() - self._swept_ms) >= SWEEP_MS:
            self._swept_ms = now_ms()
            yield from sweep(self.store, self.settings.retention, trusted_time(self.store, self._swept_ms))
