import io

import pytest
from fixtures.bench import encrypted, home_packets

from earmark.cli import main
from earmark.gateway.database.connection import Store
from earmark.gateway.database.sensors import list_sensors
from earmark.sensor.keyfile import SensorKey
from earmark.transport.wire_format import Envelope, Reason, ReceiptStatus


@pytest.fixture
def sensors(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def sensors(*words):
        status = main(["sensors", *words, "--data", "data"])
        out, err = capsys.readouterr()
        assert len(err.splitlines()) == status
        return out or err

    return sensors


def test_a_sensors_life(sensors, bench, tmp_path):
    sensors("add", "hall", "--out", "hall.key")
    key = SensorKey.load(tmp_path / "hall.key")
    assert not (tmp_path / "hall.key").stat().st_mode & 0o077
    envelopes = encrypted(key, home_packets())
    sensors("rename", "hall", " Küche ")
    sensors("room", "Ku\u0308che", "ground floor")
    outcomes = []
    for action, envelope in zip(("pause", "resume", "revoke"), envelopes, strict=False):
        sensors(action, "Küche")
        (receipt,) = bench.send([envelope])
        outcomes.append(receipt.reason or receipt.status)
    assert outcomes == [Reason.PAUSED, ReceiptStatus.STORED, Reason.REVOKED]
    bench.send([Envelope(b"noise", 1)])
    _, row, others = sensors("list").splitlines()
    assert row.startswith("1   Küche  ground floor  revoked")
    assert row.endswith("1 paused, 1 revoked")
    assert others.endswith("1 malformed")
    assert "no such sensor" in sensors("resume", "Küche")
    assert "is sensor 2" in sensors("add", "Küche", "--out", "new.key")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("add", "hall", "--out", "other.key"), "has this name already"),
        (("add", "attic", "--out", "hall.key"), "exists already"),
        (("add", "attic", "--out", "hall.key/below"), "hall.key/below"),
        (("add", " ", "--out", "other.key"), "needs a name"),
        (("add", "a\x1b[2J", "--out", "other.key"), "printable"),
        (("add", "attic", "--out", "other.key", "--model", "nothing"), "no such model"),
        (("rename", "attic", "loft"), "no such sensor"),
        (("add", "attic", "--source", "hall.key"), "a source is mic"),
        (("add", "attic", "--source", ""), "a source is mic"),
        (("add", "attic", "--source", "file:///etc/hostname"), "must start with rtsp://"),
        (("add", "attic", "--source", "concat:http://127.0.0.1/|hall.key"), "must start with rtsp://"),
        (("add", "attic", "--source", "admin:s3cret@127.0.0.1/live"), "a source is mic"),
        (("add", "attic", "--source", "rtsp://admin:s3cret#@127.0.0.1/live"), "%23"),
        (("add", "attic", "--source", "rtsp://127.0.0.1/" + "s3cret" * 400), "at most 2048"),
        (("add", "rtsp://admin:s3cret@127.0.0.1", "--source", "mic"), "cannot be a URL"),
        (("source", "hall", "rtsp://admin:s3cret@127.0.0.1"), "not a source"),
    ],
)
def test_a_mistake_changes_nothing(sensors, tmp_path, words, cause):
    sensors("add", "hall", "--out", "hall.key")
    key = (tmp_path / "hall.key").read_bytes()
    assert cause in (message := sensors(*words)) and "s3cret" not in message
    assert [path.read_bytes() for path in tmp_path.glob("*.key")] == [key]
    with Store(tmp_path / "data") as store:
        assert [sensor.name for sensor in list_sensors(store)] == ["hall"]


def test_use_names_the_sensors_that_it_cannot_move(sensors):
    sensors("add", "hall", "--out", "hall.key")
    sensors("add", "shed", "--out", "shed.key", "--model", "home-8k")
    assert sensors("use", "home-8k").endswith("so they keep their model: hall.\n")


def test_a_mistyped_folder_is_not_made(sensors, tmp_path):
    assert "holds no gateway's data" in sensors("list")
    assert not (tmp_path / "data").exists()


def test_a_camera_has_no_key_file_and_its_password_is_not_shown_again(sensors, tmp_path, monkeypatch):
    url = "rtsp://admin:s3cret@127.0.0.1:8554/live?token=s3cret"
    monkeypatch.setattr("sys.stdin", io.StringIO(f" {url}\r\n"))
    shown = sensors("add", "porch", "--source", "-") + sensors("add", "desk", "--source", "MIC:USB")
    shown += (again := sensors("add", "gate", "--source", url)) + (listed := sensors("list"))
    assert "porch has this source already" in again and "gate" not in listed
    assert [line.split() for line in listed.splitlines()[-2:]] == [
        ["porch", "rtsp://127.0.0.1:8554", "stopped"],
        ["desk", "microphone", "USB", "stopped"],
    ]
    assert "s3cret" not in shown and [path.name for path in tmp_path.iterdir()] == ["data"]
    sensors("revoke", "porch")
    assert not any(b"s3cret" in path.read_bytes() for path in (tmp_path / "data").iterdir())
