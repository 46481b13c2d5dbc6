"""Writes docs/commands.md from the real parsers: python tests/parts/reference.py"""

import os
from argparse import _HelpAction, _SubParsersAction
from pathlib import Path
from unittest import mock

from earmark.cli import build_parser

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
HEAD = """\
# Commands

Results go to standard output, and progress and faults to standard error. A fault that you can mend
is one line that names the file and the cause. [Limits](limits.md) says what it leaves behind.

| status | means |
|---|---|
| 0 | Done |
| 1 | A fault. A command that takes many files has still done the others. |
| 2 | The command line is wrong. |
| 130, 143 | Stopped by Ctrl-C, or by `kill` |

Brackets mark what is optional. `python tests/parts/reference.py` writes this page from the parsers.
"""


def commands(parser=None):
    """Each parser that has no commands below it, by its words."""
    with mock.patch.dict(os.environ, {"EARMARK_TO": ""}):
        parser = parser or build_parser()
    below = [a.choices.values() for a in parser._actions if isinstance(a, _SubParsersAction)]
    if not below:
        return {parser.prog: parser}
    return {words: leaf for child in below[0] for words, leaf in commands(child).items()}


def _row(action):
    value = action.metavar or "|".join(action.choices or [action.dest.upper()])
    words = [
        *action.option_strings[-1:],
        *[value + "..." * (action.nargs in ("+", "*"))] * (action.nargs != 0),
    ]
    optional = action.nargs in ("?", "*") or (action.option_strings and not action.required)
    about = (action.help or "").replace("%%", "%").replace("|", "\\|")
    if action.default and "default" not in about:
        about = f"{about} (default: {action.default})".strip()
    shown = " ".join(words).replace("|", "\\|")
    return f"| `{f'[{shown}]' if optional else shown}` | {about} |"


def page():
    sections = [HEAD]
    for words, parser in commands().items():
        rows = [_row(action) for action in parser._actions if not isinstance(action, _HelpAction)]
        about = parser.description[0].upper() + parser.description[1:].removesuffix(".")
        sections.append("\n".join([f"## {words}\n\n{about}.\n\n| | |\n|---|---|", *rows, ""]))
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
