import json
from functools import cache
from typing import NamedTuple

import pytest

from pbaexact._cli.main import _parser, main
from problems.repositories import isolate
from tests.cli.commands import shell


class Ran(NamedTuple):
    status: int
    found: dict | str | None
    log: str


# Building a parser takes as long as most commands by hand, and parsing does not change it.
_shared_parser = cache(_parser)


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs a command line in an empty folder, with `sh -c script` as its command.

    $OUT is the folder above, where a script can leave notes for the test.
    """
    (temporary := tmp_path / "tmp").mkdir()
    (work := tmp_path / "work").mkdir()
    monkeypatch.chdir(work)
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setenv("OUT", str(tmp_path))
    monkeypatch.setattr("pbaexact._cli.main._parser", _shared_parser)
    # No test here cuts the power, so none needs to wait for the disk.
    monkeypatch.setattr("os.fsync", lambda _: None)
    isolate(monkeypatch, tmp_path)

    def run(line, script=None, command=(), as_json=True):
        words = line.split() if isinstance(line, str) else list(line)
        command = shell(script) if script else command
        if as_json:
            words.append("--json")
        if command:
            words += ["--", *command]
        capfd.readouterr()
        status = main(words)
        out, err = capfd.readouterr()
        if as_json:
            out = json.loads(out) if out else None
        return Ran(status, out, err)

    return run
