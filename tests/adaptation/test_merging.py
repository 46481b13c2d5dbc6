from dataclasses import replace

import numpy as np
import pytest
from fixtures import homes, sounds

import earmark
from earmark.adaptation.class_editing import renamed, without_class
from earmark.adaptation.feedback import corrected
from earmark.adaptation.merging import merge
from earmark.adaptation.replay_embeddings import embed_replay
from earmark.adaptation.transfer import with_lessons_of
from earmark.cli import main
from earmark.inference.networks import logit, networks_of
from earmark.model.lessons import Lessons


def test_a_merged_model_has_all_classes_and_the_mean_logits(small, adapted, taught, tmp_path):
    adapted.save(tmp_path / "a.model")
    taught.save(tmp_path / "b.model")
    assert (
        main(["merge", *(str(tmp_path / f"{name}.model") for name in "ab"), "--out", str(tmp_path / "m")])
        == 0
    )
    merged, embeddings = earmark.load_model(tmp_path / "m"), embed_replay(small).embeddings[:20]
    first, second, both = (
        logit(networks_of(model).scores(embeddings)) for model in (adapted, taught, merged)
    )
    exact = (first > -6) & (second[..., :-1] > -6) & (first < 6)  # scores are single precision
    assert both[..., :-1][exact] == pytest.approx(((first + second[..., :-1]) / 2)[exact], abs=0.01)
    assert merged.labels == taught.labels
    assert (merged.learned.equalisers == adapted.learned.equalisers).all()


def test_a_merge_carries_classes_and_verdicts_and_counts_nothing_twice(small, taught, alarm):
    stream = earmark.Sensor(small).push(alarm)
    deaf, _ = corrected(small, homes.judged(small, [stream], lambda _: None))
    merged, report = merge([deaf, taught, taught])
    assert merged.lessons == Lessons(taught.lessons.classes, deaf.lessons.verdicts)
    assert "warbler" in report.changed
    assert not homes.events(merged, stream)
    assert "warbler" in {event.label for event in earmark.detect(sounds.clip(6), model=merged)}


def test_a_model_merged_with_itself_hears_the_same(adapted):
    for stream in homes.home(0, 100)[0][:5]:
        labels = [
            {event.label for event in homes.events(model, stream)}
            for model in (adapted, merge([adapted] * 3)[0])
        ]
        assert labels[0] == labels[1]


def test_strangers_do_not_merge():
    with pytest.raises(earmark.EarmarkError, match="home20-8k: comes from another trained model"):
        merge([earmark.load_model("home20"), earmark.load_model("home20-8k")])


def test_what_was_learned_is_saved_and_damage_is_refused(adapted, tmp_path):
    adapted.save(tmp_path / "a.model")
    assert earmark.load_model(tmp_path / "a.model").gateway_half_id == adapted.gateway_half_id
    assert adapted.gateway_half_id != adapted.unadapted.gateway_half_id
    for damage in ({"outer": adapted.learned.outer[1:]}, {"inner": adapted.learned.inner * np.nan}):
        with pytest.raises(ValueError, match="damaged"):
            replace(adapted, adaptation=replace(adapted.learned, **damage))


def test_prototypes_are_saved_and_damage_is_refused(taught, tmp_path):
    taught.save(tmp_path / "a.model")
    assert earmark.load_model(tmp_path / "a.model").gateway_half_id == taught.gateway_half_id
    taught = homes.with_prototype(taught.untaught, "warbler")
    head = taught.head
    for changed in (replace(head, prototypes=-head.prototypes), replace(head, whitening=2 * head.whitening)):
        assert replace(taught, head=changed).gateway_half_id != taught.gateway_half_id
    assert head.taught.tolist() == [label == "warbler" for label in taught.labels]
    for damage in (head.prototypes[1:], head.prototypes * np.nan):
        with pytest.raises(ValueError, match="taught classes are damaged"):
            replace(head, prototypes=damage)


def test_networks_that_do_not_fit_the_manifest_are_refused(small):
    with pytest.raises(earmark.EarmarkError, match="do not fit its manifest"):
        earmark.Detector(replace(small, manifest=replace(small.manifest, look_back=3)))


def test_a_microphone_that_only_one_home_has_is_left_out(adapted):
    other = replace(adapted, adaptation=replace(adapted.learned, equalisers=-adapted.learned.equalisers))
    assert not len(merge([adapted, other])[0].learned.equalisers)


def test_a_saved_threshold_outlasts_merging_adapting_and_editing(small, taught):
    tuned = taught.with_labels(taught.manifest.thresholds | {"warbler": 0.85})
    for model in (merge([small, tuned])[0], with_lessons_of(tuned, small), without_class(tuned, "another")):
        assert model.manifest.thresholds["warbler"] == 0.85
    assert renamed(tuned, "warbler", "wren").manifest.thresholds["wren"] == 0.85
