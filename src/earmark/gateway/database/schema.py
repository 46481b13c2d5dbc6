"""The database's tables.

A change here needs a migration in migrations/versions. Wall times (`*_ms`) count from the Unix epoch. A
sensor's own times (`*uptime_ms`) count from its boot.
"""

from enum import StrEnum
from typing import Any

import sqlalchemy as sa

# In `rules` this id means all sensors. In `refusals` it means a sender that is not enrolled.
EVERY_SENSOR = 0
NO_SOUNDS = "[[],[]]"  # This is `packets.sounds` of a window with no event and no candidate.
# SQLite makes a primary key the rowid only if its type is INTEGER.
Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

metadata = sa.MetaData()


class SensorState(StrEnum):
    ACTIVE = "active"
    PAUSED = "paused"
    REVOKED = "revoked"


def _required(name: str, kind: Any = sa.BigInteger, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def _partial_index(name: str, *columns: str, where: str, unique: bool = False) -> sa.Index:
    clause = sa.text(where)
    return sa.Index(name, *columns, unique=unique, sqlite_where=clause, postgresql_where=clause)


def _sound_columns() -> list[sa.Column[Any]]:
    """The columns of events and candidates, which record what was decided when the sound was heard.

    Later changes of rooms, thresholds and models leave them as they are. Every class's scores during the
    sound are in `packets.scores`.
    """
    return [
        sa.Column("id", Id, primary_key=True),
        _required("sensor_id", sa.Integer),
        _required("boot_id"),
        _required("label", sa.Text),
        _required("onset_ms"),
        _required("offset_ms"),
        _required("onset_uptime_ms"),
        _required("offset_uptime_ms"),
        _required("score", sa.Double),
        _required("threshold", sa.Double),  # This is the class's threshold when the sound was heard.
        # This is the room in which it happened. `rooms.in_room` selects by it.
        _required("room", sa.Text, server_default=""),
        # This is the highest `packets.level_db` of its windows. It is null in rows of a version 1 database.
        sa.Column("level_db", sa.Double),
        # This is the model version that first scored it, or null if that is not known.
        sa.Column("model_id", sa.Integer),
        # This is what learning needs of the sound once its packets are blurred or deleted. It holds no words.
        sa.Column("summary", sa.LargeBinary),
    ]


models = sa.Table(
    "models",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),  # This is the version's number.
    _required("sensor_half"),
    _required("gateway_half"),
    _required("added_ms"),
    _required("origin", sa.Text),
    _required("note", sa.Text),  # This is the model's name, or what it learned from.
    _required("room", sa.Text, default=""),  # This is the room that the version was made for.
    sa.Column("parent", sa.Integer),
    # Each metric's name maps to the parent's score and this version's.
    _required("scores", sa.JSON, default={}),
    _required("faults", sa.JSON, default=[]),  # These are the failed checks that kept it out of service.
    # These are copied from the manifest, so that listing the classes loads no model.
    _required("thresholds", sa.JSON),
    _required("members", sa.JSON),  # This maps each member of the model file to its digest in `parts`.
    # This is the shipped model or file from which it was derived. It is null for those, and for what a
    # version 1 database had learned.
    sa.Column("base", sa.Integer),
    sa.Column("classes", sa.JSON(none_as_null=True)),  # `taught.classes_of` reads this.
    # This maps each sound whose verdict it was given to that verdict, and to the reason if it does not hold.
    _required("verdicts", sa.JSON, server_default="{}"),
    _required("report", sa.JSON, server_default="[]"),  # These sentences say what it learned.
    sa.Column("summary_key", sa.Text),  # It was derived from the rows of `summaries` with this key.
    sa.Index("models_by_halves", "sensor_half", "gateway_half"),
)

# The examples and counter-examples of taught classes. Rows never change, and versions refer to them.
examples = sa.Table(
    "examples",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _required("identity", sa.Text),  # This is equal for two copies of one sound.
    _required("source", sa.Text),  # This names the sensor or the file.
    sa.Column("onset_ms", sa.BigInteger),
    _required("added_ms"),
    _required("traces", sa.JSON),  # There is a `traces.Trace` for each kind of sensor that can hear it.
    sa.Index("examples_by_identity", "identity", unique=True),
    sqlite_autoincrement=True,
)

# A cache of what learning has computed with one backbone, so that each job computes only what is new.
summaries = sa.Table(
    "summaries",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    _required("content", sa.LargeBinary),
)

parts = sa.Table(
    "parts", metadata, sa.Column("digest", sa.Text, primary_key=True), _required("content", sa.LargeBinary)
)

# The history of versions put in service. The latest row for a sensor half and a room is the current one.
services = sa.Table(
    "services",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _required("sensor_half"),
    _required("room", sa.Text),  # An empty room means the whole home.
    _required("version", sa.Integer),
    _required("since_ms"),
    sqlite_autoincrement=True,
)

sensors = sa.Table(
    "sensors",
    metadata,
    # The id is sent in the sensor's packets, and is never reused.
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    _required("name", sa.Text),
    _required("room", sa.Text, default=""),
    _required("state", sa.Text, default=SensorState.ACTIVE.value),
    sa.Column("key", sa.LargeBinary),  # The key is erased when the sensor is revoked.
    # This comes from its latest packet, or else from the model that it was enrolled with.
    _required("sensor_half"),
    _required("enrolled_ms"),
    sa.Column("contact_ms", sa.BigInteger),  # This is when its latest new, authentic packet arrived.
    sa.Column("battery_mv", sa.Integer),
    _required("packets", default=0),
    _required("lost", default=0),
    _required("bytes", default=0),
    # This is the level of its newest window in dBFS, whether or not a class fired. It is null while the
    # sensor hears nothing and sends only heartbeats.
    sa.Column("level_db", sa.Double),
    sa.Column("heard_ms", sa.BigInteger),  # This is the wall time at which its newest window ended.
    _required("recent_loss", sa.Double, server_default="0"),  # This share of its last 20 packets is missing.
    _partial_index("sensors_by_name", "name", where="state != 'revoked'", unique=True),
)

# The sensors that a gateway hears itself. A row is deleted when its sensor is revoked.
sources = sa.Table(
    "sources",
    metadata,
    sa.Column("sensor_id", sa.Integer, primary_key=True, autoincrement=False),
    _required("source", sa.Text),  # This may hold a password.
    _required("machine", sa.Text),  # This is a microphone's host name, and is empty for a stream.
    _required("gateway", sa.Text, default=""),  # This names the running gateway that holds the lease.
    _required("leased_ms", default=0),
    _required("leased_until_ms", default=0),
    _required("state", sa.Text, default="connecting"),  # This is a sources.SourceState.
    sa.Column("error", sa.Text),
    sa.Column("error_ms", sa.BigInteger),
)

# Each row holds the room and state that a sensor had until a change. They apply to packets that arrive late.
sensor_changes = sa.Table(
    "sensor_changes",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _required("sensor_id", sa.Integer),
    _required("until_ms"),
    _required("room", sa.Text),
    _required("state", sa.Text),
    sa.Index("sensor_changes_by_sensor", "sensor_id", "until_ms"),
)

# The one spelling that each room has in all `room` columns. Store only what `rooms.register_room` returns.
rooms = sa.Table(
    "rooms",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),  # `rooms.room_key` computes this.
    _required("room", sa.Text),
)

# Each row is one boot of one sensor. Rows stay until the sensor is revoked, because they are needed to detect
# replayed packets.
boots = sa.Table(
    "boots",
    metadata,
    sa.Column("id", Id, primary_key=True),
    _required("sensor_id", sa.Integer),
    _required("boot"),  # This is the packets' random boot value minus 2**63, so that it fits a signed column.
    _required("last_sequence", default=-1),
    # This is the highest sequence number that retention has deleted.
    _required("forgotten_sequence", default=-1),
    # Bit n is set if the packet n places before `last_sequence` has not arrived.
    _required("recently_lost", server_default="0"),
    # This is the wall time of uptime 0. It and the following columns are the fields of ingest.clock.Clock.
    _required("origin_ms"),
    _required("settled_uptime_ms"),
    _required("trial_origin_ms"),
    _required("trial_since_ms"),
    _required("trial_uptime_ms"),
    sa.Column("held_until_ms", sa.BigInteger),
    sa.Column("behind_uptime_ms", sa.BigInteger),
    sa.Index("boots_by_value", "boot", "sensor_id", unique=True),
    _partial_index("boots_held", "held_until_ms", where="held_until_ms IS NOT NULL"),
)

packets = sa.Table(
    "packets",
    metadata,
    sa.Column("id", Id, primary_key=True, autoincrement=False),  # `packet_id` computes this.
    _required("boot_id"),
    _required("uptime_ms"),
    _required("stored_ms"),
    # Retention keeps this packet, because a labelled sound needs it.
    _required("kept", sa.Boolean, default=False),
    # This is the version that scored the packet, or null if it holds no sound.
    sa.Column("model_id", sa.Integer),
    _required("packet", sa.LargeBinary),  # This is the decrypted packet, as Packet.from_bytes reads it.
    _required("blurred", sa.Boolean, default=False),  # The packet was blurred because it may hold speech.
    _required("sounds", sa.Text),  # This is the window's WindowEvents as JSON.
    # These are the scores from before any blurring, also those under the threshold. Read them with
    # `scores.WindowScores.from_row`. `event_counting` replays them at another threshold.
    sa.Column("scores", sa.LargeBinary),
    # This is `inference.sound_level.sound_levels` of the window, in dBFS. It is null for a heartbeat.
    sa.Column("level_db", sa.Double),
    # This identifies the model version and thresholds that it was scored with. It is scored again only under
    # the same ones, so that a change of settings never rewrites the past.
    sa.Column("limits_digest", sa.BigInteger),
    sa.Index("packets_by_uptime", "boot_id", "uptime_ms"),
    sa.Index("packets_by_age", "stored_ms"),
)

# The originals of blurred packets, kept briefly. On PostgreSQL the table is unlogged, so they reach no log,
# archive or replica.
originals = sa.Table(
    "originals",
    metadata,
    sa.Column("id", Id, primary_key=True, autoincrement=False),  # This is the same id as in `packets`.
    _required("stored_ms"),
    _required("reach", sa.Integer),  # This many packets on either side need this one in order to be scored.
    _required("packet", sa.LargeBinary),
)

events = sa.Table(
    "events",
    metadata,
    *_sound_columns(),
    sa.Column("alerted_ms", sa.BigInteger),
    sa.Column("truth", sa.Text),  # This is the user's correction: a label, or "" for none of the classes.
    sa.Index("events_by_time", "onset_ms", "id"),
    sa.Index("events_by_sensor", "sensor_id", "onset_ms"),
    sa.Index("events_by_room", "room", "onset_ms"),
    # With `room` at its end, an index can filter by room. One more index would cost a page at each write.
    sa.Index("events_by_label", "label", "onset_ms", "id", "room"),
    sa.Index("events_by_sensor_and_label", "sensor_id", "label", "onset_ms"),
    sa.Index("events_by_boot", "boot_id", "offset_uptime_ms"),
    _partial_index("events_alerted", "sensor_id", "alerted_ms", where="alerted_ms IS NOT NULL"),
    _partial_index("events_labelled", "onset_ms", where="truth IS NOT NULL"),
    sqlite_autoincrement=True,
)

# Every sound that reached a low, fixed score, even in a class that is off. These show what other thresholds
# would have detected.
candidates = sa.Table(
    "candidates",
    metadata,
    *_sound_columns(),
    _required("missed", sa.Boolean),  # A near miss is a candidate that stayed below its threshold.
    sa.Column("truth", sa.Text),
    _partial_index("candidates_labelled", "onset_ms", where="truth IS NOT NULL"),
    sa.Index("candidates_by_time", "missed", "onset_ms", "id", "sensor_id", "room"),
    sa.Index("candidates_by_label", "label", "missed", "onset_ms", "id", "sensor_id", "score", "room"),
    sa.Index("candidates_by_sensor", "sensor_id", "missed", "onset_ms", "id", "label", "score"),
    sa.Index("candidates_by_boot", "boot_id", "offset_uptime_ms"),
    sqlite_autoincrement=True,
)

# Recurring sounds that match no class. They stay until the user names them or searches again.
clusters = sa.Table(
    "clusters",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _required("count", sa.Integer),
    _required("examples", sa.JSON),  # These are the most typical sounds, each with the fields of a Span.
    sqlite_autoincrement=True,
)

# A null setting for one sensor falls back to the row for all sensors, and then to the model's default.
rules = sa.Table(
    "rules",
    metadata,
    sa.Column("sensor_id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("label", sa.Text, primary_key=True),
    sa.Column("enabled", sa.Boolean),
    sa.Column("threshold", sa.Double),
    sa.Column("alert", sa.Boolean),
    sa.Column("alert_threshold", sa.Double),
)

refusals = sa.Table(
    "refusals",
    metadata,
    # This is the id that the packet claimed.
    sa.Column("sensor_id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("reason", sa.Text, primary_key=True),  # This is a transport.wire_format.Reason, or "duplicate".
    _required("packets"),
    _required("latest_ms"),
)

outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("id", Id, primary_key=True),
    _required("kind", sa.Text),
    _required("event_id"),
    _required("sensor_id", sa.Integer),
    _required("label", sa.Text),
    _required("onset_ms"),
    _required("offset_ms"),
    _required("score", sa.Double),
    _required("stored_ms"),
    sqlite_autoincrement=True,
)

# These rows record each feed's position in the outbox, when each room was last adapted on schedule, when
# each logged-out session's cookie expires, and the newest shipped model that each sensor half was offered.
cursors = sa.Table("cursors", metadata, sa.Column("name", sa.Text, primary_key=True), _required("position"))


def packet_id(boot_id: int, sequence: int) -> int:
    """Combine a boot and a sequence number into a primary key.

    Finding a duplicate or a packet's neighbours is then a look-up by key.
    """
    return boot_id << 32 | sequence


def split_packet_id(number: int) -> tuple[int, int]:
    return divmod(number, 1 << 32)
