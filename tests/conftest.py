import os
import signal

from hypothesis import settings

os.environ["MPLBACKEND"] = "agg"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_configure():
    # A suite started in the background ignores Ctrl-C, and so would the processes that tests stop.
    signal.signal(signal.SIGINT, signal.default_int_handler)
