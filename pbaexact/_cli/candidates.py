"""Reads the things to search from a file: a list, such as versions, or a graph."""

import re
import sys

from pbaexact._numbers.wording import shown

MAX_CHARACTERS = 200_000_000  # This admits a million long lines, and refuses a wrong huge file.
_COMMENT = re.compile(r"#+(\s|$)")  # A comment needs the space, so that #1234 is an item.
_COLOUR_CODE = re.compile(r"\x1b\[[\d;:]*m")
# Other ways to write a graph would be read as further nodes.
_NOT_A_NODE = re.compile(r"[,;\"\x1b]|:$|->|<-|^#+$")


def _name(path: str) -> str:
    return "standard input" if path == "-" else path


def _lines(path: str) -> list[str]:
    """Return the trimmed lines that are not blank or a comment. The path - is standard input."""
    piped = path == "-"
    name = _name(path)
    try:
        source = sys.stdin.fileno() if piped else path
        with open(source, encoding="utf-8-sig", closefd=not piped) as file:
            text = file.read(MAX_CHARACTERS + 1)
    except UnicodeDecodeError as error:
        raise ValueError(f"{name} is not UTF-8 text ({error.reason}); save it as UTF-8") from None
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"{name} is past the limit of {MAX_CHARACTERS:,} characters")
    if "\0" in text:
        raise ValueError(f"{name} holds NUL characters; save it as UTF-8 text")
    if colour := _COLOUR_CODE.search(text):
        # The command would get the codes too, and fail for them alone.
        number = text.count("\n", 0, colour.start()) + 1
        raise ValueError(f"{name} has a colour code in line {number}; write it with colours off")
    lines = map(str.strip, text.split("\n"))
    return [line for line in lines if line and not _COMMENT.match(line)]


def read_items(path: str) -> list[str]:
    items = _lines(path)
    if len(items) < 2:
        raise ValueError(
            f"{_name(path)} has {len(items)} items; give two or more, one on each line"
        )
    return items


def read_graph(path: str) -> dict[str, list[str]]:
    """Read a node and then its parents from each line, as `git rev-list --parents` prints them."""
    layout = "give a node and then its parents on each line, with only spaces between them"
    parents: dict[str, list[str]] = {}
    for line in _lines(path):
        words = line.split()
        if any(map(_NOT_A_NODE.search, words)):
            raise ValueError(f"{_name(path)} has the line {shown(line)}; {layout}")
        node, *own = words
        parents.setdefault(node, []).extend(own)
    if not any(parents.values()):
        raise ValueError(f"{_name(path)} has no node with a parent; {layout}")
    return parents
