import pytest
from parts import scenes

from earmark.scenes.corpus import read_scenes
from earmark.scenes.training.run import train


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return read_scenes(scenes.tau(tmp_path_factory.mktemp("tau")))


@pytest.fixture(scope="session")
def trained(corpus, tmp_path_factory):
    """The file of a compact model of the three made-up scenes."""
    out = tmp_path_factory.mktemp("model") / "three.model"
    train(scenes.tiny("compact", steps=160, quantised_share=0.03), corpus, out)
    return out
