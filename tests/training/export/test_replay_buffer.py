"""A model file can be shared: it holds none of its owner's sound, and never their words."""

import zipfile
from dataclasses import replace

from fixtures import homes, sounds

import earmark
from earmark import audio
from earmark.adaptation.feedback import corrected
from earmark.adaptation.increment import adapt
from earmark.adaptation.merging import merge
from earmark.adaptation.replay_buffer import ReplayBuffer
from earmark.adaptation.teaching import teach_excerpts
from earmark.cli import main
from earmark.datasets.clips import WARPED
from earmark.inference import speech_blurring
from earmark.training.export.replay_buffer import without_mixtures, without_words


def blurred(model):
    """(mixtures, windows)"""
    replay_buffer = ReplayBuffer.of(model)
    values = replay_buffer.coefficients(model.manifest.sensor).values.reshape(len(replay_buffer), -1, 64, 64)
    return ~values[:, :, 4:, 1:].any((2, 3))


def remembering(model, mixtures):
    replay_buffer = ReplayBuffer.of(model)[:mixtures]
    return (
        replay_buffer.stored_in(model),
        replay_buffer,
        [""] * len(replay_buffer.class_of_category),
    )


def test_speech_is_blurred_and_most_of_the_rest_is_left_as_it_was():
    model, before, names = remembering(earmark.load_model("home20"), 120)
    safe = without_words(model, names)
    after, spoken = (
        ReplayBuffer.of(safe),
        before.classes[..., model.labels.index(speech_blurring.LABEL)].mean(2),
    )
    assert (spoken > 0.5).sum() >= 10 and blurred(safe)[spoken > 0.5].all()
    # The check for speech errs towards blurring, so it also takes about a quarter of the other sounds.
    assert (after.payloads == before.payloads).all(2)[spoken == 0].mean() > 0.7
    assert (after.categories == before.categories).all()


def test_warped_clips_are_blurred_whatever_the_judge_hears(model, monkeypatch):
    monkeypatch.setattr(speech_blurring, "SUSPECT", 2)
    model, before, names = remembering(model, 12)
    present = before.categories.any((1, 2))
    names[warped := present.sum(0).argmax()] = WARPED
    assert (blurred(without_words(model, names)).all(1) == present[:, warped]).all()


def test_with_no_judge_for_the_sensor_all_is_blurred(model, monkeypatch):
    monkeypatch.setattr(speech_blurring, "speech_detector_for", lambda _: None)
    model, _, names = remembering(model, 4)
    assert blurred(without_words(model, names)).all()


def test_a_model_trained_on_real_speech_remembers_none_clearly(shared, tmp_path):
    for number, path in enumerate(sorted((shared / "data/speech/audio").iterdir())[:3]):
        sounds.write(tmp_path / f"sounds/talk/{number}.wav", audio.read(path, sounds.RATE))
    settings, out = tmp_path / "quick.toml", tmp_path / "my.model"
    settings.write_text(
        "keep_mixtures = true\nsteps = 2\nscenes = 8\n"
        "[sounds]\nsynthetic_clips = 2\n[network]\nchannels = 8\n"
    )
    assert (
        main(["train", f"{tmp_path}/sounds", "--from-scratch", f"--recipe={settings}", f"--out={out}"]) == 0
    )
    mine = earmark.load_model(out)
    assert out.stat().st_mode & 0o077 == 0
    spoken = ReplayBuffer.of(mine).classes[..., 0].mean(2) > 0.5
    assert spoken.sum() >= 5 and blurred(mine)[spoken].all() and not blurred(mine).all()


def test_only_public_mixtures_are_inherited(model):
    child, buffer, _ = remembering(model, 12)
    kept = ReplayBuffer.of(without_mixtures(child, 8, model))
    assert (kept.payloads == buffer.payloads[8:]).all()
    older = replace(child, manifest=replace(child.manifest, recipe="{}"))  # its mixtures may be its owner's
    assert without_mixtures(child, 8, older).training.replay_buffer == b""


def test_teaching_adapting_and_merging_add_no_packet(tmp_path):
    model, (streams, _) = homes.forgetful(), homes.home(0, 12)
    corrections = homes.judged(model, streams, lambda label: label)
    taught, _ = teach_excerpts(model, "mine", [each.excerpt for each in corrections[:3]], streams=streams)
    merge([taught, corrected(adapt(model, streams), corrections)[0]])[0].save(tmp_path / "merged.model")
    with zipfile.ZipFile(tmp_path / "merged.model") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert earmark.load_model(tmp_path / "merged.model").training == model.training
    payloads = [packet.payload for stream in streams for packet in stream if len(packet.payload) > 100]
    assert payloads and not [payload for payload in payloads if payload[60:100] in content]
