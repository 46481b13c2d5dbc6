import numpy as np
import pytest
from fixtures import homes, sounds

import earmark
from earmark.adaptation.acceptance import check
from earmark.adaptation.merging import merge
from earmark.training.baselines import continual_learning


@pytest.mark.parametrize("name", ["home", "home20"])
def test_the_published_method_moves_the_representation_and_keeps_the_rest(monkeypatch, name):
    monkeypatch.setattr(continual_learning, "PROJECTOR_STEPS", 10)
    model = earmark.teach("warbler", [sounds.clip(0), sounds.clip(1)], model=homes.forgetful(name))
    learned = continual_learning.adapt_as_published(model, homes.home(0, 11)[0], epochs=2)
    assert (learned.sensor_half_id, learned.labels) == (model.sensor_half_id, model.labels)
    before, after = (continual_learning.system_of(each).detector.state_dict() for each in (model, learned))
    assert {name.split(".")[0] for name in before if (before[name] != after[name]).any()} == {
        "trunk",
        "context",
    }
    assert not np.array_equal(learned.head.weights, model.head.weights)

    merged, _ = merge(continual_learning.on_mean_networks([model, learned]))
    for each in (learned, merged):
        old, new = check(model, each).scores["F1 on remembered sounds"]
        assert new > old - 0.05
        assert "warbler" in {event.label for event in earmark.detect(sounds.clip(3), model=each)}
