"""Workers on a simulated clock, so that a parallel run's length does not depend on the machine."""

import heapq
from itertools import count


def run_on_clock(search, oracle, workers, duration=lambda answer: 1):
    """Keep the workers busy until the search is done, as the driver does. Gives the time taken."""
    ledger, order = search.ledger, count()
    now, waiting, running = 0, [], []
    while True:
        while (idle := workers - len(running)) and ledger.room() > len(running):
            if not waiting:
                if not (batch := ledger.issue(idle)):
                    break
                waiting = [(batch, *pair) for pair in enumerate(batch.questions.points)]
            batch, offset, point = waiting.pop(0)
            answer = ledger.strategy.read_answer(oracle(point), point)
            heapq.heappush(running, (now + duration(answer), next(order), batch, offset, answer))
        if not running:
            return now
        now = running[0][0]
        while running and running[0][0] == now:
            _, _, batch, offset, answer = heapq.heappop(running)
            ledger.record(batch, offset, [answer])
