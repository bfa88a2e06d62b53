"""Workers on a simulated clock, so that a parallel run's length does not depend on the machine."""

import heapq
from itertools import count


def run_on_clock(search, oracle, workers, duration=lambda answer: 1):
    """Keep the workers busy until the search is done, as the driver does. Gives the time taken."""
    log, order = search.log, count()
    now, waiting, running = 0, [], []
    while True:
        while (idle := workers - len(running)) and log.room() > len(running):
            if not waiting:
                if not (batch := log.issue(idle)):
                    break
                waiting = [(batch, *pair) for pair in enumerate(batch.questions.points)]
            batch, offset, point = waiting.pop(0)
            answer = log.strategy.read_answer(oracle(point), point)
            heapq.heappush(running, (now + duration(answer), next(order), batch, offset, answer))
        if not running:
            return now
        now = running[0][0]
        while running and running[0][0] == now:
            _, _, batch, offset, answer = heapq.heappop(running)
            log.record(batch, offset, [answer])
