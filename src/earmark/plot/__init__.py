"""Pictures, as PNG, SVG or PDF."""

from earmark.plot.confusion import draw_confusion
from earmark.plot.paper import check_name
from earmark.plot.sound import draw

__all__ = ["check_name", "draw", "draw_confusion"]
