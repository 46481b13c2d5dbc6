"""What every output says about an event."""

from datetime import UTC, datetime

from earmark.gateway.store.outbox import Notice


def describe(notice: Notice) -> dict[str, object]:
    return {
        "event_id": notice.event_id,
        "label": notice.label,
        "score": round(notice.score, 3),
        "onset": datetime.fromtimestamp(notice.onset_ms / 1000, UTC).isoformat(timespec="milliseconds"),
        "sensor_id": notice.sensor_id,
        "sensor": notice.sensor,
        "room": notice.room,
    }
