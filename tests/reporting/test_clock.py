import subprocess
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
import soundfile
from fixtures.media import RATE, chirp, write
from fixtures.programs import program

from earmark.reporting.clock import local, start_of, time_in_name
from earmark.reporting.periods import Periods

LONDON = ZoneInfo("Europe/London")


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("20270131_220005.WAV", "2027-01-31T22:00:05"),
        ("SMA01234_20270131$220005.wav", "2027-01-31T22:00:05"),
        ("cam2-20270131220005123.mp4", "2027-01-31T22:00:05"),
        ("garden 2027-01-31 22.00.m4a", "2027-01-31T22:00:00"),
        ("2027-01-31_22h00m05s.flac", "2027-01-31T22:00:05"),
        ("Recording 2027-01-31 at 9.00.05 PM.m4a", "2027-01-31T21:00:05"),
        ("20270131T220005Z.ogg", "2027-01-31T22:00:05Z"),
        ("20270131T220005+0530.wav", "2027-01-31T22:00:05+05:30"),
        ("20270131T220005-0500.wav", "2027-01-31T22:00:05-05:00"),
        ("2027-01-31T22:00:05-03:30.wav", "2027-01-31T22:00:05-03:30"),
        ("20270131T0400-0500.wav", "2027-01-31T04:00:00"),
        ("20270131T040000-050000.wav", "2027-01-31T04:00:00"),
        ("20270131T220005-0010.wav", "2027-01-31T22:00:05"),
        ("PXL_20270131_220005123.mp4", "2027-01-31T22:00:05Z"),
        ("20270131.wav", None),
        ("20270131_001.wav", None),
        ("20271331_220005.wav", None),
        ("01-02-2027 22.00.wav", None),
    ],
)
def test_times_in_names(name, time):
    assert time_in_name(name) == (time and datetime.fromisoformat(time))


def test_audiomoth_says_which_zone_its_names_are_in(tmp_path):
    with soundfile.SoundFile(path := tmp_path / "20270131_220000.WAV", "w", RATE, 1) as file:
        file.comment = "Recorded at 22:00:00 31/01/2027 (UTC-3:30) by AudioMoth 24F319055FDF2F5B"
        file.write(chirp())
    assert start_of(path) == datetime.fromisoformat("2027-01-31T22:00-03:30")


@pytest.mark.parametrize(
    ("name", "options", "time"),
    [
        ("memo.m4a", "-metadata creation_time=2027-01-31T22:00:05Z", "2027-01-31T22:00:05Z"),
        (
            "ZOOM0001.wav",
            "-write_bext 1 -metadata origination_date=2027-01-31 -metadata origination_time=22:00:05",
            "2027-01-31T22:00:05",
        ),
        ("song.flac", "-metadata date=2027", None),
    ],
)
def test_times_in_metadata(tmp_path, name, options, time):
    source = write(tmp_path / "source.wav")
    subprocess.run(
        [program("ffmpeg"), "-v", "error", "-i", source, *options.split(), tmp_path / name], check=True
    )
    assert start_of(tmp_path / name) == (time and datetime.fromisoformat(time))


@pytest.mark.parametrize(("by", "hours"), [("day", [12, 25, 11]), ("night", [10, 9]), ("hour", [1] * 48)])
def test_periods_follow_the_clock_when_summer_time_ends(by, hours):
    noon = datetime(2027, 10, 30, 12, tzinfo=LONDON).timestamp()
    periods = list(Periods(by, LONDON).split(noon, noon + 48 * 3600))
    assert [seconds / 3600 for _, seconds in periods] == hours
    assert len({local(start, LONDON) for start, _ in periods}) == len(hours)
