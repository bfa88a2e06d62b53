"""The commands, each at three sizes, beside the least that their job can take."""

import io
import os
import shlex
import subprocess
import sys
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path

import pbaexact as pba
from benchmarks.harness import Row, seconds
from pbaexact._cli.main import main

PYTHON = shlex.quote(sys.executable)


def start(line):
    nowhere = subprocess.DEVNULL
    subprocess.run(shlex.split(line), stdout=nowhere, stderr=nowhere, check=True)


def timed(name, line):
    """The seconds and the calls of one command, with Python already started."""
    Path("state").unlink(missing_ok=True)
    words = [name, "--state", "state", *shlex.split(line)]
    with redirect_stdout(io.StringIO()), open(os.devnull, "w") as sink, redirect_stderr(sink):
        taken = seconds(partial(main, words), 1)
    return taken, pba.load("state").nfev


def calls_row(size):
    noisy = "sh -c 'echo $(($$ % 7 - 3))e-1' sh {}"  # no root, so that every call is spent
    bare = seconds(lambda: [start(noisy) for _ in range(100)]) / 100
    taken, calls = timed("run", f"--value --lo -1 --hi 1 --maxfev {size} -- {noisy}")
    work = f"`run --value`, {calls:,} calls: a call, over starting the program"
    return Row(work, f"{taken / calls / bare:.1f}×")


def output_row(size):
    script = f"head -c {size} /dev/zero; echo; echo $1"
    taken, calls = timed("run", f"--measure --lo 0 --hi 9 --maxfev 2 -- sh -c '{script}' sh {{}}")
    floor = seconds(partial(start, f"sh -c '({script}) | tail -n 1'"), 1)
    work = f"A call that prints {size:,} bytes, over `tail -n 1`"
    return Row(work, f"{taken / calls / floor:.1f}×")


def items_row(size):
    Path("items").write_text("\n".join(map(str, range(size))))
    taken, calls = timed("run", f"--items items -- test {{}} -lt {size // 3}")
    floor = seconds(partial(start, f"{PYTHON} -c 'import numpy, gmpy2'"))
    told = seconds(partial(start, f"{PYTHON} -m pbaexact tell state good --at 1"), 2)
    work = f"{size:,} items: `run`; and `tell`, over importing NumPy and gmpy2"
    return Row(work, f"{taken:.2f} s for {calls} calls; {told / floor:.1f}×")


def jobs_row(runs):
    flaky = 'sleep 0.1; [ "$1" -lt 700 ] || [ $(od -An -N1 -tu1 /dev/urandom) -lt 77 ]'
    line = f"--lo 0 --hi 1000 --integers --noise 0 0.3 -- sh -c '{flaky}' sh {{}}"
    one, eight = (sum(timed("run", f"-j {j} {line}")[0] for _ in range(runs)) for j in (1, 8))
    return Row("`run -j 8` on a flaky test that sleeps: speed-up", f"{one / eight:.1f}×")


def rows():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield from map(calls_row, (100, 500, 5000))
        yield from map(output_row, (1000, 10**8, 10**9))
        yield from map(items_row, (100, 100_000, 1_000_000))
        yield jobs_row(4)
