"""What the tests of the command line share."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

PROGRAM = [sys.executable, "-m", "pbaexact"]
PATIENCE = 60  # seconds; only a test that fails waits so long
# A test that never lies gives the right commit at any confidence, and a low one saves calls.
SURE = "git --good c0 --noise 0 --confidence 0.7"
ASCII_LOCALE = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
TEST = "test ! -e bug"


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


def script(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f"#!/bin/sh\n{text}\n")
    Path(path).chmod(0o755)


def everything(folder="."):
    """Every file of a checkout, its .git and the temporary folder, but for a report's output."""
    paths = [*Path(folder).rglob("*"), *Path(os.environ["TMPDIR"]).iterdir()]
    return {
        path: (path.lstat().st_mode, path.is_file() and (path.stat().st_nlink, path.read_bytes()))
        for path in paths
        if not path.match("pbaexact-*.log")
    }
