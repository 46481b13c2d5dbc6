import csv
import io
import os
import re
import tracemalloc
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
import soundfile

import earmark
from earmark import Event
from earmark.inference.event_formats import EventWriter
from earmark.reporting.measuring import Heard, Sound
from earmark.reporting.periods import Periods
from earmark.reporting.report import Report

RATE = 16_000
TEN_PM = datetime(2027, 1, 31, 22, tzinfo=UTC)


def barking(*times, label="dog"):
    return Sound(Event(times[0], times[-1] + 1, label), -20.0, times)


def figures(report):
    return [(f"{r.start:%d %H}", r.episodes, r.count, r.seconds, r.recorded_seconds) for r in report.rows]


def test_an_episode_across_files_and_hours_counts_once():
    first = Heard(TEN_PM.timestamp(), [(0, 3600)], [barking(10), barking(3597, 3599)])
    second = Heard(TEN_PM.timestamp() + 3600, [(0, 5400)], [barking(2, 3)])
    hours = [("31 22", 2, 3, 4, 3600), ("31 23", 0, 2, 2, 3600), ("01 00", 0, 0, 0, 1800)]
    assert figures(Report.of([second, first], Periods("hour", UTC))) == hours
    assert figures(Report.of([first, second], Periods("night", UTC))) == [("31 22", 2, 5, 6, 9000)]
    assert figures(Report.of([first, second], Periods("night", UTC, (23, 6)))) == [("31 23", 1, 2, 2, 5400)]


def test_a_copy_of_a_recording_adds_nothing():
    heard = Heard(TEN_PM.timestamp(), [(0, 600)], [barking(10, 11, 12)])
    report = Report.of([heard, heard], Periods("day", UTC))
    assert figures(report) == [("31 00", 1, 3, 3, 600)]
    assert "overlap for 10 min" in report.notes[0]


def test_silence_differs_from_no_recording():
    report = Report.of([Heard(TEN_PM.timestamp(), [(0, 60), (7200, 7230)])], Periods("hour", UTC))
    assert figures(report) == [("31 22", 0, 0, 0, 60), ("01 00", 0, 0, 0, 30)]
    assert report.table().count("none heard") == 2
    assert report.html().count('<td class="none">') == 46


def test_the_page_stands_alone_and_keeps_text_as_text():
    report = Report.of([Heard(0, [(0, 60)], [barking(1, label="a<script>")])], Periods("hour", UTC))
    report.notes.append("<img src=x>.wav: empty file")
    assert not any(text in report.html() for text in ("<script", "<img", "<link", "url(", "http"))


def test_the_command_dates_files_and_recordings(cli, alarm_wav, tmp_path):
    (event,) = earmark.detect(alarm_wav, labels="alarm")
    earmark.encode(alarm_wav, tmp_path / "20270701_030000.emk")
    alarm_wav.rename(tmp_path / "20270630_235958.WAV")
    result = cli("report", tmp_path, "--format", "csv", "--timezone", "Europe/London", "--label", event.label)
    rows = list(csv.DictReader(result.stdout.splitlines()))
    assert [(row["start"], row["episodes"]) for row in rows] == [
        ("2027-06-30T23:00:00+01:00", "0"),
        ("2027-07-01T00:00:00+01:00", "1"),
        ("2027-07-01T03:00:00+01:00", "1"),
    ]
    assert [row["recorded_seconds"] for row in rows[:2]] == ["2.0", "9.0"]
    assert float(rows[1]["seconds"]) == pytest.approx(event.offset - event.onset, abs=0.06)


def test_a_file_with_no_time_is_named_and_left_out(cli, alarm_wav, tmp_path):
    os.link(alarm_wav, tmp_path / "20270131_220000.wav")
    result = cli("report", tmp_path, "--format", "html")
    assert result.returncode == 1 and "31 January 2027. 11 s recorded" in result.stdout
    assert "alarm.wav: neither its name" in result.stdout and len(result.stderr.splitlines()) == 1


def test_files_follow_a_given_start_in_the_order_of_their_numbers(alarm_wav, tmp_path):
    soundfile.write(tmp_path / "part2.wav", np.zeros(5 * RATE), RATE)
    alarm_wav.rename(tmp_path / "part10.wav")
    report = earmark.report(tmp_path, start=datetime(2027, 1, 31, 22, 59, 55), timezone="UTC")
    assert {(row.start.hour, row.episodes, row.recorded_seconds) for row in report.rows} == {
        (22, 0, 5),
        (23, 1, 11),
    }
    (tmp_path / "part3.wav").write_text("not sound")
    with pytest.raises(earmark.EarmarkError, match="files after it are unknown"):
        earmark.report(tmp_path, start=TEN_PM)


def test_a_hole_in_a_file_was_not_recorded(tmp_path):
    path = tmp_path / "20270131_220000.flac"
    soundfile.write(path, np.random.default_rng(0).uniform(-0.1, 0.1, 30 * RATE), RATE)
    data = bytearray(path.read_bytes())
    third = len(data) // 3
    data[third : 2 * third] = bytes(third)
    path.write_bytes(data)
    with pytest.raises(earmark.PartlyRead) as caught:
        earmark.report(path, labels="dog")
    assert caught.value.result.rows[0].recorded_seconds == pytest.approx(20, abs=1)


def test_a_file_can_end_when_it_was_modified(alarm_wav):
    os.utime(alarm_wav, (0, TEN_PM.timestamp() + 1))
    rows = earmark.report(alarm_wav, start="modified", timezone=UTC, labels="dog").rows
    assert [(row.start.hour, row.recorded_seconds) for row in rows] == [(21, 10), (22, 1)]


@pytest.mark.parametrize(
    "option", [{"labels": "dgo"}, {"timezone": "Mars"}, {"by": "week"}, {"start": "2027-01-31"}]
)
def test_a_bad_option_is_named(alarm_wav, option):
    with pytest.raises(earmark.EarmarkError, match=next(iter(option.values()))):
        earmark.report(alarm_wav, **option)


@pytest.mark.parametrize("interval", [1, 0.5])
def test_sixty_real_barks_are_sixty_at_any_pace(shared, tmp_path, interval):
    clip = soundfile.read(shared / "data/esc50/audio/1-100032-A-0.ogg")[0]
    bark = clip[abs(clip).argmax() - RATE // 5 :][: int(interval * RATE)]
    soundfile.write(path := tmp_path / "20270131_220000.wav", np.pad(np.tile(bark / 2, 60), 3 * RATE), RATE)
    (row,) = earmark.report(path, labels="dog").rows
    assert (row.episodes, row.count) == (1, pytest.approx(60, abs=2))
    assert -25 < row.level_dbfs < -3


def test_excerpts_are_private_and_hold_no_speech(shared, alarm, tmp_path):
    voice = soundfile.read(sorted((shared / "data/speech/audio").iterdir())[0])[0][: 6 * RATE]
    talking = alarm + np.pad(voice, (RATE, len(alarm) - RATE - len(voice)))
    sound = np.concatenate([np.zeros(35 * RATE), alarm, np.zeros(20 * RATE), talking])
    soundfile.write(path := tmp_path / "20270131_220000.wav", sound, RATE)
    report = earmark.report(path, excerpts=tmp_path / "out")
    excerpts = list((tmp_path / "out").iterdir())
    assert all(
        "20270131_220036" < excerpt.name < "20270131_220042" for excerpt in excerpts
    )  # the first alarm
    assert excerpts[0].stat().st_mode & 0o077 == 0 and earmark.detect(excerpts[0])[0].onset < 1
    assert "and 0 left out" not in report.notes[0]


def test_memory_does_not_grow_with_the_file(alarm, tmp_path):
    peaks = []
    for repeats in (1, 12, 48):
        soundfile.write(path := tmp_path / "20270131_220000.wav", np.tile(alarm, repeats), RATE)
        tracemalloc.start()
        earmark.report(path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


def test_a_label_stays_text_in_a_spreadsheet_that_splits_at_semicolons():
    heard = Heard(TEN_PM.timestamp(), [(0, 60)], [barking(1.0, label="dog;=1+1")])
    assert "dog;'=1+1" in Report.of([heard], Periods("hour", UTC)).csv()
    EventWriter(text := io.StringIO(), "csv").write("a.wav", [heard.sounds[0].event])
    assert "dog;'=1+1" in text.getvalue()


def test_an_overlap_is_noted_among_thousands_of_files_whose_times_are_rounded():
    files = [Heard(TEN_PM.timestamp() + 60 * n, [(0, 61)]) for n in range(2000)]
    assert not Report.of(files, Periods("day", UTC)).notes
    (note,) = Report.of([*files, files[9]], Periods("day", UTC)).notes
    assert "overlap for 1 min" in note


def test_an_overlap_in_the_hour_that_autumn_repeats_is_explained():
    london = ZoneInfo("Europe/London")
    twice = [Heard(datetime(2027, 10, 31, 1, n, tzinfo=london).timestamp(), [(0, 600)]) for n in (20, 21)]
    assert "clocks changed" in Report.of(twice, Periods("night", london)).notes[1]


def test_the_chart_of_nights_has_a_line_for_each_and_nothing_of_the_day():
    heard = Heard(TEN_PM.timestamp(), [(-4 * 3600, 12 * 3600)], [barking(t) for t in (-99, 9, 4 * 3600)])
    page = Report.of([heard], Periods("night", UTC)).html()
    assert re.findall(r'<th scope="row">(.*?)<', page) == ["Sun 2027-01-31"]
    assert re.findall(r'"shade\d">(\d)', page) == list("100010000")


def test_the_page_can_name_a_file_whose_name_is_not_unicode(alarm_wav):
    path = alarm_wav.rename(alarm_wav.with_name(os.fsdecode(b"caf\xe9.wav")))
    with pytest.raises(earmark.PartlyRead) as caught:
        earmark.report(path)
    assert b"caf" in caught.value.result.html().encode()


def test_excerpts_may_not_lie_where_the_next_report_would_count_them(alarm_wav, tmp_path):
    with pytest.raises(earmark.EarmarkError, match="count its sounds twice"):
        earmark.report(tmp_path, start=TEN_PM, excerpts=tmp_path / "barks")
