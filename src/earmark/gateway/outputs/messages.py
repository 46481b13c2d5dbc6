"""What every output says about an event."""

from earmark.gateway.export import utc_time
from earmark.gateway.store.outbox import Notice


def describe(notice: Notice) -> dict[str, object]:
    return {
        "event_id": notice.event_id,
        "label": notice.label,
        "score": round(notice.score, 3),
        "onset": utc_time(notice.onset_ms),
        "sensor_id": notice.sensor_id,
        "sensor": notice.sensor,
        "room": notice.room,
    }
