"""What the tests of the command line share."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from pbaexact._cli.main import main

PROGRAM = [sys.executable, "-m", "pbaexact"]
PATIENCE = 60  # seconds; only a test that fails waits so long


class Ran(NamedTuple):
    status: int
    found: dict | str | None
    log: str


def runner(folder, monkeypatch, capfd):
    """A function that runs a command line in `folder`, with `sh -c script` as its command."""
    (temporary := folder / "tmp").mkdir()
    (work := folder / "work").mkdir()
    monkeypatch.chdir(work)
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    monkeypatch.setenv("TMPDIR", str(temporary))

    def run(line, script=None, command=(), as_json=True):
        words = line.split() if isinstance(line, str) else line
        command = shell(script) if script else command
        capfd.readouterr()
        status = main([*words, *["--json"] * as_json, *(["--", *command] if command else [])])
        out, err = capfd.readouterr()
        return Ran(status, (json.loads(out) if out else None) if as_json else out, err)

    return run


def shell(script):
    return ["sh", "-c", script, "sh", "{}"]


def started(line, script=None, before=(), **options):
    """The program in a process of its own."""
    words = [*before, *PROGRAM, *line.split(), *(["--", *shell(script)] if script else [])]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    path = os.pathsep.join(sys.path)
    return subprocess.Popen(words, env=os.environ | {"PYTHONPATH": path}, **pipes | options)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def lines(path):
    return Path(path).read_text().splitlines() if Path(path).exists() else []


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    return False
