"""The indexes that a room's sounds are found through also hold the room."""

from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for name, table, columns in (
        ("events_by_label", "events", ["label", "onset_ms", "id"]),
        ("candidates_by_time", "candidates", ["missed", "onset_ms", "id", "sensor_id"]),
        ("candidates_by_label", "candidates", ["label", "missed", "onset_ms", "id", "sensor_id", "score"]),
    ):
        op.drop_index(name, table)
        op.create_index(name, table, [*columns, "room"])
