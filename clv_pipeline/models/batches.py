"""Scoring batches of customers on several cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Batch = TypeVar("Batch")
Scores = TypeVar("Scores")
BATCHES_AT_ONCE = 2


def score_each(score: Callable[[Batch], Scores], batches: Iterable[Batch]) -> Iterator[Scores]:
    """Like `map`, but batches are scored while the caller reads and writes others. `score` must not query."""
    scoring: deque[Future[Scores]] = deque()
    with ThreadPoolExecutor(BATCHES_AT_ONCE) as pool:
        for batch in batches:
            scoring.append(pool.submit(score, batch))
            if len(scoring) == BATCHES_AT_ONCE:
                yield scoring.popleft().result()
        yield from (future.result() for future in scoring)
