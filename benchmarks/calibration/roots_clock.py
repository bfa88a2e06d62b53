"""A `RootSearch` on workers, by a simulated clock."""

import heapq
from collections import deque
from itertools import count
from random import Random

import pbaexact as pba
from benchmarks.harness import at_least


def wait(search, f, workers, duration=lambda value: 1):
    """The time until the search is done. A call that gives `value` takes `duration(value)`."""
    log, now, running, queue, order = search.log, 0, [], deque(), count()
    while not search.done:
        while len(running) < min(workers, log.room()):
            if not queue:
                if not (batch := log.issue(workers - len(running))):
                    break
                points = batch.questions.listed(0, batch.missing)
                queue.extend((batch, *pair) for pair in enumerate(points))
            batch, offset, x = queue.popleft()
            value = float(f(x))
            heapq.heappush(running, (now + duration(value), next(order), batch, offset, value))
        now = running[0][0]
        while running and running[0][0] == now:
            *_, batch, offset, value = heapq.heappop(running)
            log.record(batch, offset, [value])
    return now


def gain(spread, runs, **goal):
    """Of 8 workers over one on x − 0.3 + 0.3·Z, when a call takes from 1 to `spread`."""
    rng, waits = Random(0), []
    f, duration = lambda x: rng.gauss(x - 0.3, 0.3), lambda value: spread ** rng.random()
    for workers in 1, 8:
        waits.append(
            sum(wait(pba.RootSearch(0, 1, **goal), f, workers, duration) for _ in range(runs))
        )
    return waits[0] / waits[1]


def rows():
    """No target here depends on the machine's speed `T`."""
    for name, goal in (
        ("1,000 calls", {"maxfev": 1000}),
        ("xtol=0.05", {"maxfev": 10**5, "xtol": 0.05}),
    ):
        yield at_least(f"8 workers against one, {name}", gain(1, 40, **goal), 6)
        yield at_least("the same, when times vary tenfold", gain(10, 40, **goal), 3)
