"""How well detections agree with labels."""

from earmark.metrics.f1 import event_f1, hit_f1, segment_f1
from earmark.metrics.spans import Events

__all__ = ["Events", "event_f1", "hit_f1", "segment_f1"]
