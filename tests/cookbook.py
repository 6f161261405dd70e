"""The queries of docs/cookbook.md, ready to run beside a study named demo."""

import re
from pathlib import Path

PAGE = (Path(__file__).parents[1] / "docs" / "cookbook.md").read_text(encoding="utf-8")
_OPENING, *_SECTIONS = PAGE.split("\n### ")
_BLOCK = re.compile(r"```(sql|python)\n(.*?)```", re.DOTALL)
QUESTIONS = {section.partition("\n")[0]: _BLOCK.search(section).groups() for section in _SECTIONS}


def opened():
    """The names that the page's first lines define."""
    names = {}
    exec(_BLOCK.search(_OPENING)[2], names)
    return names


def answer(question, names):
    """A Python block's answer is its last line."""
    language, code = QUESTIONS[question]
    if language == "sql":
        return names["study"].con.sql(code).df()
    *steps, last = code.splitlines()
    own = dict(names)
    exec("\n".join(steps), own)
    return eval(last, own)
