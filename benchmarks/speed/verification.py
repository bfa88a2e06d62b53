"""The time of `pbaexact verify`, from the shell."""

import subprocess
import sys

from benchmarks.harness import at_most, seconds


def rows():
    command = [sys.executable, "-m", "verification"]
    taken = seconds(lambda: subprocess.run(command, check=True, capture_output=True), 1)
    yield at_most("pbaexact verify", taken, 30, " s")
