"""Runs the Python examples of a Markdown page in order: python -P tests/examples.py README.md"""

import re
import sys
from pathlib import Path


def run_examples(page):
    """A line `print(...)  # → text` must print that text. Returns the number of examples."""
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    printed = []
    names = {
        "__name__": "example",
        "print": lambda *values: printed.append(" ".join(map(str, values))),
    }
    for block in blocks:
        printed.clear()
        exec(compile(block, str(page), "exec"), names)
        for promised in re.findall(r"^print\(.*\)  # → (.*)$", block, re.MULTILINE):
            assert promised in printed, f"{page.name} promises {promised!r}, but prints {printed}"
    return len(blocks)


if __name__ == "__main__":
    assert run_examples(Path(sys.argv[1]))
