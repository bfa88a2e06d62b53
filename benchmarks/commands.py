"""The commands, each at three sizes, against the least that their job can take."""

import io
import os
import random
import subprocess
import sys
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

import pbaexact as pba
from benchmarks.harness import Row, at_least, at_most, seconds
from pbaexact._cli.main import main
from tests.repositories import branching, build, git

PROGRAM = [sys.executable, "-m", "pbaexact"]


def quietly(*words):
    with redirect_stdout(io.StringIO()), open(os.devnull, "w") as sink, redirect_stderr(sink):
        status = main(list(map(str, words)))
    assert status < 2, words


def shell(*words):
    subprocess.run(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)


def per_call(*words):
    """Seconds for each call of a run, and the calls."""
    Path("state").unlink(missing_ok=True)
    taken = seconds(lambda: quietly(words[0], "--state", Path("state").resolve(), *words[1:]), 1)
    calls = pba.load("state").nfev
    return taken / calls, calls


def calls_rows(sizes):
    bare = seconds(lambda: [shell("echo", "1") for _ in range(100)]) / 100
    for size in sizes:
        script = ["sh", "-c", "echo $(($$ % 7 - 3 + $1))", "sh", "{}"]
        line = [
            "run",
            "--value",
            "--integers",
            "--lo",
            "-9",
            "--hi",
            "9",
            "--target",
            "0.001",
            "--maxfev",
        ]
        taken, calls = per_call(*line, size, "--", *script)
        yield at_most(
            f"`run --value`, {calls:,} calls, over starting a program", taken / bare, 3, "×"
        )


def output_rows(sizes):
    for size in sizes:
        script = f"head -c {size} /dev/zero; echo; echo $1"
        words = [
            "run",
            "--value",
            "--lo",
            -1,
            "--hi",
            1,
            "--maxfev",
            2,
            "--",
            "sh",
            "-c",
            script,
            "sh",
            "{}",
        ]
        taken, _ = per_call(*words)
        floor = seconds(lambda script=script: shell("sh", "-c", f"({script}) | tail -n 1"), 1)
        yield at_most(f"A call that prints {size:,} bytes, over `tail -n 1`", taken / floor, 2, "×")


def items_rows(sizes):
    start = seconds(lambda: shell(sys.executable, "-c", "import numpy, gmpy2"))
    for size in sizes:
        Path("items").write_text("\n".join(map(str, range(size))))
        taken, calls = per_call("run", "--items", "items", "--", "test", "{}", "-lt", size // 3)
        yield Row(f"`run` on {size:,} items", f"{taken * calls:.2f} s for {calls} calls")
        told = seconds(lambda: shell(*PROGRAM, "tell", "state", "good", "--at", "1"), 2)
        yield Row(
            f"`tell` on {size:,} items, over importing NumPy and gmpy2", f"{told / start:.1f}×"
        )


def jobs_rows():
    words = ["--lo", 0, "--hi", 1000, "--integers", "--noise", 0, 0.3, "--", "sh", "-c"]
    words += [
        'sleep 0.1; [ "$1" -lt 700 ] || [ $(od -An -N2 -tu2 /dev/urandom) -lt 19661 ]',
        "sh",
        "{}",
    ]
    one, eight = (
        seconds(lambda j=j: [quietly("run", "-j", j, *words) for _ in range(4)], 1) for j in (1, 8)
    )
    yield at_least("`run -j 8` on a test that sleeps, rates 0/0.3: speed-up", one / eight, 3, "×")


def git_rows(sizes):
    for size in sizes:
        build(branching(size, random.Random(size)), size // 3, folder=f"history-{size}")
        with chdir(f"history-{size}"):
            taken, calls = per_call("git", "--good", "c0", "--", "test", "!", "-e", "bug")
            git("bisect", "start", "HEAD", "c0")
            theirs = seconds(lambda: git("bisect", "run", "test", "!", "-e", "bug"), 1)
        measured = f"{taken * calls:.2f} s for {calls} calls; `git bisect run` takes {theirs:.2f} s"
        yield Row(f"`git` on {size:,} commits with merges, an instant test", measured)


def rows(T, scale=1):
    def sizes(small, large):
        return [small, int(large * scale), int(10 * large * scale)]

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield from calls_rows(sizes(100, 500))
        yield from output_rows(sizes(1000, 50_000_000))
        yield from items_rows(sizes(100, 100_000))
        yield from jobs_rows()
        yield from git_rows(sizes(100, 2000))
