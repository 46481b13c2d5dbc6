"""Looks up where a sensor was, and whether it was paused, when it heard a sound that arrives late."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from earmark.gateway.database.schema import SensorState, sensor_changes

# A batch is dated before it waits for its turn to write, and another gateway's clock differs a little. So a
# change that is dated this soon after the batch has already been made.
LEEWAY_MS = 10_000
_CHANGES = (
    sa.select(sensor_changes)
    .where(sensor_changes.c.sensor_id.in_(sa.bindparam("ids")))
    .order_by(sensor_changes.c.id)
)


class SensorPast:
    """The rooms and states, past and present, of a batch's sensors."""

    def __init__(self, db: sa.Connection, sensors: Mapping[int, sa.Row[Any]], now_ms: int) -> None:
        self._sensors = sensors
        self._changes: dict[int, list[sa.Row[Any]]] = {}
        for change in db.execute(_CHANGES, {"ids": list(sensors)}) if sensors else ():
            # A change that is dated further ahead was made by a wrong clock, and must not mute the sensor.
            if change.until_ms <= now_ms + LEEWAY_MS:
                self._changes.setdefault(change.sensor_id, []).append(change)

    def room(self, sensor_id: int, at_ms: int) -> str:
        later = (change for change in self._changes.get(sensor_id, ()) if at_ms < change.until_ms)
        return str(next(later, self._sensors[sensor_id]).room)

    def paused(self, sensor_id: int, since_ms: int, until_ms: int) -> bool:
        """Whether the sensor is paused now, or was at any moment between two times."""
        for change in self._changes.get(sensor_id, ()):
            if since_ms < change.until_ms:
                if change.state == SensorState.PAUSED:
                    return True
                if until_ms <= change.until_ms:
                    break
        return bool(self._sensors[sensor_id].state == SensorState.PAUSED)
