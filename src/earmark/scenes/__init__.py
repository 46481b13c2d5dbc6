"""Acoustic scene classification within the budget of DCASE 2022's low-complexity task."""

from earmark.scenes.classifier import Scene, classify
from earmark.scenes.model import SceneModel, load_model

__all__ = ["Scene", "SceneModel", "classify", "load_model"]
