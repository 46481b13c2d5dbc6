import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr

import earmark


def test_file_array_and_recording_give_the_same_events(alarm, alarm_wav, tmp_path):
    traffic = earmark.encode(alarm_wav, tmp_path / "a.emk", every_window=True)
    events = earmark.detect(str(alarm_wav), every_window=True)
    assert events == earmark.detect(alarm, every_window=True) == earmark.detect(tmp_path / "a.emk") != []
    assert (traffic.seconds, traffic.packets) == (11, 5)


def test_an_array_at_another_rate_in_stereo(alarm):
    stereo = np.stack([soxr.resample(alarm, 16000, 44100)] * 2, 1)
    (event,) = earmark.detect((stereo * 32767).astype(np.int16), 44100, labels="alarm")
    assert (event.label, event.onset) == ("alarm", pytest.approx(3, abs=0.35))


def test_sound_shorter_than_a_window(alarm):
    (event,) = earmark.detect(alarm[44000:70400], labels="alarm")
    assert event.label == "alarm" and event.offset <= 1.65
    assert earmark.detect(alarm[:1]) == []


def test_encode_never_overwrites_its_input(alarm_wav):
    with pytest.raises(earmark.EarmarkError, match="ends in"):
        earmark.encode(alarm_wav, alarm_wav)


def test_memory_does_not_grow_with_the_file(alarm, tmp_path):
    peaks = []
    for repeats in (12, 48):
        soundfile.write(tmp_path / "long.wav", np.tile(alarm, repeats), 16000)
        earmark.detect(alarm)
        tracemalloc.start()
        earmark.detect(tmp_path / "long.wav")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


def test_a_folder_gives_events_with_their_files(alarm_wav, tmp_path):
    (event,) = earmark.detect(tmp_path, labels="alarm")
    assert (event.filename, event.onset) == (
        str(alarm_wav),
        earmark.detect(alarm_wav, labels="alarm")[0].onset,
    )
    (tmp_path / "broken.wav").write_text("not sound")
    with pytest.raises(earmark.PartlyRead, match=r"broken\.wav: not audio") as caught:
        earmark.detect(tmp_path, labels="alarm")
    assert caught.value.result == [event]


def test_a_folder_of_sound_is_never_said_to_hold_none(alarm_wav, tmp_path):
    with pytest.raises(earmark.EarmarkError, match="is a folder"):
        earmark.encode(tmp_path, tmp_path / "a.emk")
    for number in range(200):
        (tmp_path / f"{number}.wav").hardlink_to(alarm_wav)
    with pytest.raises(earmark.EarmarkError, match="201 examples"):
        earmark.teach("oven", tmp_path)
