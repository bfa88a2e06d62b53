"""A `RootSearch` on workers, by a simulated clock."""

import heapq
from collections import deque
from itertools import count


def wait(search, f, workers, duration=lambda value: 1):
    """The time until the search is done. A call that gives `value` takes `duration(value)`."""
    ledger, now, running, queue, order = search.ledger, 0, [], deque(), count()
    while not search.done:
        while len(running) < min(workers, ledger.room()):
            if not queue:
                if not (batch := ledger.issue(workers - len(running))):
                    break
                points = batch.questions.listed(0, batch.missing)
                queue.extend((batch, *pair) for pair in enumerate(points))
            batch, offset, x = queue.popleft()
            value = float(f(x))
            heapq.heappush(running, (now + duration(value), next(order), batch, offset, value))
        now = running[0][0]
        while running and running[0][0] == now:
            *_, batch, offset, value = heapq.heappop(running)
            ledger.record(batch, offset, [value])
    return now
