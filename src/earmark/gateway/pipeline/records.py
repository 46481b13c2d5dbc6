"""Writes the packets of a batch, and counts them: for each sensor, and for each reason to refuse."""

from collections import Counter
from collections.abc import Collection, Iterable

import sqlalchemy as sa

from earmark.gateway.pipeline.batch import Boot, Sounds, Values
from earmark.gateway.store.database import upsert
from earmark.gateway.store.schema import packets, refusals, sensors
from earmark.link.wire import Reason, Receipt, Status

MILLIVOLTS_PER_STEP = 25

_INSERT = packets.insert()
_RESCORE = packets.update().where(packets.c.id == sa.bindparam("row"))
_TALLY = (
    sensors.update()
    .where(sensors.c.id == sa.bindparam("row"))
    .values(
        packets=sensors.c.packets + sa.bindparam("new"),
        lost=sensors.c.lost + sa.bindparam("missing"),
        bytes=sensors.c.bytes + sa.bindparam("size"),
        battery_mv=sa.func.coalesce(sa.bindparam("battery", type_=sa.Integer), sensors.c.battery_mv),
        sensor_half=sa.func.coalesce(sa.bindparam("half", type_=sa.BigInteger), sensors.c.sensor_half),
    )
)


def write_packets(db: sa.Connection, boots: Iterable[Boot], now_ms: int) -> None:
    new: list[Values] = []
    rescored: list[Values] = []
    for boot in boots:
        for window in boot.windows.values():
            if window.stored is None or window.sounds is not None:
                row: Values = {"model_id": window.model_id, "sounds": (window.sounds or Sounds()).to_json()}
                if window.stored is None:
                    row |= {"id": window.id, "boot_id": boot.id, "packet": window.packet.to_bytes()}
                    new.append(row | {"uptime_ms": window.packet.uptime_ms, "stored_ms": now_ms})
                else:
                    rescored.append(row | {"row": window.id})
    for statement, rows in ((_INSERT, new), (_RESCORE, rescored)):
        if rows:
            db.execute(statement, rows)


def tally(db: sa.Connection, boots: Collection[Boot], now_ms: int) -> None:
    """A repeat is no contact: anyone can send one."""
    rows = []
    for boot in boots:
        new = [
            arrival.packet
            for arrival in boot.arrivals
            if arrival.receipt.status != Status.DUPLICATE and arrival.receipt.reason != Reason.REPLAYED
        ]
        if new:
            latest = new[-1] if boot.advance else None
            rows.append(
                {
                    "row": boot.sensor_id,
                    "contact_ms": now_ms,
                    "new": len(new),
                    "missing": boot.advance - len(new),  # a late packet is found again
                    "size": sum(packet.air_bytes for packet in new),
                    "battery": latest and (MILLIVOLTS_PER_STEP * latest.battery or None),
                    "half": latest and latest.half,
                }
            )
    if rows:
        db.execute(_TALLY, rows)


def count_refusals(db: sa.Connection, receipts: Iterable[tuple[int, Receipt]], now_ms: int) -> None:
    """Each receipt comes with its sensor."""
    counts = Counter(
        (sensor_id, str(receipt.reason or receipt.status))
        for sensor_id, receipt in receipts
        if receipt.status != Status.STORED
    )
    if counts:
        insert = upsert(db, refusals)
        more = {"packets": refusals.c.packets + insert.excluded.packets, "latest_ms": now_ms}
        db.execute(
            insert.on_conflict_do_update(index_elements=["sensor_id", "reason"], set_=more),
            [
                {"sensor_id": sensor_id, "reason": reason, "packets": count, "latest_ms": now_ms}
                for (sensor_id, reason), count in sorted(counts.items())  # in one order, against deadlock
            ],
        )
