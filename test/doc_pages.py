"""The docs' pages, and the examples in them."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page, *programs):
    """In order: each Python block as text, and as words each line that starts with a program."""
    text = page.read_text("utf-8")
    for language, block in re.findall(r"^```(sh|python)\n(.*?)^```", text, re.M | re.S):
        if language == "python":
            yield block
        else:
            lines = block.replace("\\\n", " ").splitlines()
            wanted = [line for line in lines if line.startswith(tuple(f"{p} " for p in programs))]
            yield from (shlex.split(line, comments=True) for line in wanted)


def commands(program):
    """The different lines of all pages that start with a program, as words."""
    found = (example for page in PAGES for example in examples(page, program))
    return sorted({tuple(words) for words in found if isinstance(words, list)})
