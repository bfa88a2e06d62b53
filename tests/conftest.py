import os
import signal

from hypothesis import settings

os.environ["MPLBACKEND"] = "agg"
# The suite already has a process on every core.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_configure():
    # A suite started in the background ignores Ctrl-C, and so would the processes that tests stop.
    signal.signal(signal.SIGINT, signal.default_int_handler)
