import re
from pathlib import Path

import pytest

import pbaexact as pba
from tests.examples import run_examples

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TEXTS = {page: page.read_text("utf-8") for page in PAGES}


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```python" in TEXTS[p]], ids=lambda p: p.name
)
def test_the_examples_run_and_print_what_they_promise(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_examples(page)


def test_every_link_leads_to_a_file():
    links = [
        page.parent / target
        for page, text in TEXTS.items()
        for target in re.findall(r"\]\(([\w./-]+\.\w+)(?:#[\w-]+)?\)", text)
    ]
    assert links
    assert [link for link in links if not link.exists()] == []


def test_every_public_name_is_documented():
    words = set(re.findall(r"\w+", " ".join(TEXTS.values())))
    assert set(pba.__all__) - words == set()
