import compileall
import gc
import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["MPLBACKEND"] = "agg"
# The suite already has a process on every core.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_configure():
    # A suite started in the background ignores Ctrl-C, and so would the processes that tests stop.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Where Python writes no bytecode, each process that a test starts would compile the package.
    compileall.compile_dir(Path(__file__).parents[1] / "pbaexact", quiet=2)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keep the garbage collector from walking through the imported libraries again and again."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.collect()
        gc.freeze()
        gc.enable()
