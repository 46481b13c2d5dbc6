"""Makes this computer a sensor.

It encodes sound into encrypted packets, and keeps them in a spool until the gateway acknowledges them.
"""

import hmac
import math
import threading
import time
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from earmark import audio
from earmark.common.errors import EarmarkError
from earmark.inference.reading import Reading
from earmark.model.event_model import Model
from earmark.sensor.encryption import Encryptor, acknowledgement, peek
from earmark.sensor.from_files import is_recording
from earmark.sensor.keyfile import SensorKey
from earmark.sensor.policy import Listening
from earmark.sensor.stream import Sensor
from earmark.transport.file_run import FileRun
from earmark.transport.outage import log
from earmark.transport.spool import Spool
from earmark.transport.uploader import EXPLANATIONS
from earmark.transport.wire_format import Envelope, Reason, Receipt, now_ms


class Listener:
    """Encodes sound into a spool.

    Each file or unbroken stretch of sound counts as a new boot of the sensor, so that it does not affect the
    detection of the next.
    """

    def __init__(self, model: Model, key: SensorKey, spool: Spool, *, every_window: bool = False) -> None:
        self._model, self._key, self._spool, self._every_window = model, key, spool, every_window
        self._reason: Reason | None = None
        self.acknowledged = 0

    def hear(self, blocks: Iterable[audio.Samples]) -> None:
        """Encode live sound, and spool each packet as soon as it is made."""
        for envelope in live_envelopes(self._model, self._key, blocks, every_window=self._every_window):
            self._spool.put([envelope])

    def play(
        self,
        path: Path,
        *,
        fast: bool,
        stopping: threading.Event,
        run: FileRun | None = None,
        start: float = math.inf,
    ) -> None:
        """Spool a file's packets in real time or, if `fast`, all at once.

        It is then dated from `start`, in seconds since the epoch, but never so that it ends in the future.
        A damaged file sends all that decodes, and then raises `PartlyRead`.
        """
        sensor, encryptor = _boot(self._model, self._key, self._every_window)
        if is_recording(path):
            raise EarmarkError(f"{path}: is a recording of packets, and not audio")
        packets = [*chain.from_iterable(reading := Reading(path, sensor))]
        if run:
            encryptor = Encryptor(self._key.key, sensor=self._key.sensor, boot=run.boot(packets))
        skipped = sensor.seconds if fast else 0
        began, origin_ms = time.monotonic() - skipped, now_ms() - round(1000 * skipped)
        if math.isfinite(start) and 1000 * start > origin_ms + 60_000:
            log.warning("%s: its time is in the future, so it is dated as just ended; check --timezone", path)
        origin_ms = round(min(origin_ms, 1000 * start))
        for packet in packets:
            end_ms = packet.end_ms
            if stopping.wait(0 if fast else max(0, began + end_ms / 1000 - time.monotonic())):
                return
            self._spool.put([Envelope(encryptor.encrypt(packet), origin_ms + end_ms)])
        reading.checked(None)

    def settle(self, envelope: Envelope, receipt: Receipt) -> bool:
        """Return whether the packet may leave the spool, which takes an acknowledgement made with the key.

        A permanent refusal raises EarmarkError.
        """
        reason = receipt.reason
        if hmac.compare_digest(
            receipt.acknowledgement, acknowledgement(peek(envelope.encrypted), self._key.key)
        ):
            if reason and reason != self._reason:
                log.warning("%s: %s", self._key.name, EXPLANATIONS[reason])
            elif not self.acknowledged:
                log.info("%s: the gateway is storing its packets", self._key.name)
            self._reason = reason or self._reason
            self.acknowledged += 1
            return True
        if reason and receipt.settled:
            raise EarmarkError(f"{self._key.name}: refused: {EXPLANATIONS[reason]}")
        return False


def live_envelopes(
    model: Model, key: SensorKey, blocks: Iterable[audio.Samples], *, every_window: bool = False
) -> Iterator[Envelope]:
    """Encode an unbroken stretch of live sound, and date each packet as it is made."""
    sensor, encryptor = _boot(model, key, every_window)
    for packet in chain.from_iterable(sensor.stream(blocks)):
        yield Envelope(encryptor.encrypt(packet), now_ms())


def _boot(model: Model, key: SensorKey, every_window: bool) -> tuple[Sensor, Encryptor]:
    sensor = Sensor(model, every_window=every_window, listening=Listening(heartbeats=True))
    return sensor, Encryptor(key.key, sensor=key.sensor)
