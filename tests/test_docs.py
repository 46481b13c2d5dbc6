import re
from pathlib import Path

import pytest

from earmark.training.recipe import load_recipe

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


def test_the_python_example_finds_its_alarm(capsys):
    exec(example("usage.md", "python"), {})
    assert capsys.readouterr().out.startswith("alarm ")


def test_the_example_recipe_loads(tmp_path):
    (tmp_path / "mine.toml").write_text(example("training.md", "toml"))
    assert list(load_recipe(str(tmp_path / "mine.toml")).sounds.classes) == ["doorbell", "knock"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
