"""A model file can be shared: it holds no words of its owner's."""

import zipfile
from dataclasses import replace

from parts import homes, sounds

import earmark
from earmark import audio
from earmark.cli import main
from earmark.data.clips import WARPED
from earmark.learning import speech
from earmark.learning.adapting import adapt
from earmark.learning.memory import Memory
from earmark.learning.merging import merge
from earmark.learning.teaching import teach_excerpts
from earmark.training.ending.remembering import without_words


def blurred(model):
    """(scenes, windows)"""
    memory = Memory.of(model)
    values = memory.sketch(model.manifest.sensor).values.reshape(len(memory), -1, 64, 64)
    return ~values[:, :, 4:, 1:].any((2, 3))


def remembering(model, scenes):
    memory = Memory.of(model)[:scenes]
    return replace(model, memory=memory.to_bytes()), memory, [""] * len(memory.class_of_category)


def test_speech_is_blurred_and_the_rest_is_left_as_it_was(model):
    model, before, names = remembering(model, 120)
    safe = without_words(model, names)
    after, spoken = Memory.of(safe), before.classes[..., model.labels.index(speech.LABEL)].mean(2)
    assert (spoken > 0.5).sum() >= 10 and blurred(safe)[spoken > 0.5].all()
    assert (after.payloads == before.payloads).all(2)[spoken == 0].mean() > 0.8
    assert (after.categories == before.categories).all()


def test_warped_clips_are_blurred_whatever_the_judge_hears(model, monkeypatch):
    monkeypatch.setattr(speech, "SUSPECT", 2)
    model, before, names = remembering(model, 12)
    present = before.categories.any((1, 2))
    names[warped := present.sum(0).argmax()] = WARPED
    assert (blurred(without_words(model, names)).all(1) == present[:, warped]).all()


def test_with_no_judge_for_the_sensor_all_is_blurred(model, monkeypatch):
    monkeypatch.setattr(speech, "judge_for", lambda _: None)
    model, _, names = remembering(model, 4)
    assert blurred(without_words(model, names)).all()


def test_a_model_trained_on_real_speech_remembers_none_clearly(shared, tmp_path):
    for number, path in enumerate(sorted((shared / "data/speech/audio").iterdir())[:3]):
        sounds.write(tmp_path / f"sounds/talk/{number}.wav", audio.read(path, sounds.RATE))
    settings, out = tmp_path / "quick.toml", tmp_path / "my.model"
    settings.write_text("steps = 2\nscenes = 8\n[sounds]\nsynthetic_clips = 2\n[network]\nchannels = 8\n")
    assert (
        main(["train", f"{tmp_path}/sounds", "--from-scratch", f"--recipe={settings}", f"--out={out}"]) == 0
    )
    mine = earmark.load_model(out)
    spoken = Memory.of(mine).classes[..., 0].mean(2) > 0.5
    assert spoken.sum() >= 5 and blurred(mine)[spoken].all() and not blurred(mine).all()


def test_teaching_adapting_and_merging_add_no_packet(tmp_path):
    model, (streams, _) = homes.forgetful(), homes.home(0, 12)
    corrections = homes.judged(model, streams, lambda label: label)
    taught = teach_excerpts(model, "mine", [each.excerpt for each in corrections[:3]], streams=streams)
    merge([taught, adapt(model, streams, corrections)]).save(tmp_path / "merged.model")
    with zipfile.ZipFile(tmp_path / "merged.model") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert earmark.load_model(tmp_path / "merged.model").memory == model.memory
    payloads = [packet.payload for stream in streams for packet in stream if len(packet.payload) > 100]
    assert payloads and not [payload for payload in payloads if payload[60:100] in content]
