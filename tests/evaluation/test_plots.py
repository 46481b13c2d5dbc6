import os

from matplotlib.image import imread

from earmark import load_model
from earmark.evaluation import plots


def black_pixels(name, out):
    plots.draw_confusion([[0]], [name], ["a"], out, title="b")
    return (imread(out)[..., :3].max(-1) < 0.05).sum()


def test_a_name_is_no_formula(tmp_path):
    assert black_pixels(r"$\frac$", tmp_path / "a.png") > 0


def test_a_damaged_file_is_drawn(alarm_wav, tmp_path):
    os.truncate(alarm_wav, alarm_wav.stat().st_size // 2)
    plots.draw(alarm_wav, [], load_model(), tmp_path / "a.png")
    assert imread(tmp_path / "a.png").std() > 0
