"""Reads a list of things to search, such as versions, from a file."""

import re
import sys

MAX_ITEMS_CHARACTERS = 200_000_000
_COMMENT = re.compile(r"#+(\s|$)")  # so that #1234 is an item


def read_items(path: str) -> list[str]:
    """One for each line that is not blank or a comment. The path - is standard input."""
    piped = path == "-"
    name = "standard input" if piped else path
    try:
        source = sys.stdin.fileno() if piped else path
        with open(source, encoding="utf-8-sig", closefd=not piped) as file:
            text = file.read(MAX_ITEMS_CHARACTERS + 1)
    except UnicodeDecodeError as error:
        raise ValueError(f"{name} is not UTF-8 text ({error.reason}); save it as UTF-8") from None
    if len(text) > MAX_ITEMS_CHARACTERS:
        raise ValueError(f"{name} is past the limit of {MAX_ITEMS_CHARACTERS:,} characters")
    if "\0" in text:
        raise ValueError(f"{name} holds NUL characters; save it as UTF-8, one item on each line")
    lines = map(str.strip, text.split("\n"))
    items = [line for line in lines if line and not _COMMENT.match(line)]
    if len(items) < 2:
        raise ValueError(f"{name} has {len(items)} items; give two or more, one on each line")
    return items
