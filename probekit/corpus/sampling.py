"""A random sample of a stream that need not fit in memory."""

import heapq
from collections.abc import Callable, Iterable
from operator import itemgetter
from random import Random
from typing import TypeVar

T = TypeVar("T")


def draw(items: Iterable[T], total: int, size: Callable[[T], int]) -> list[T]:
    """Draw items until their sizes reach ``total``, and keep their order. The draw never varies."""
    random, held = Random(0), 0
    drawn: list[tuple[float, int, T]] = []
    for place, item in enumerate(items):
        heapq.heappush(drawn, (random.random(), place, item))
        held += size(item)
        while held - size(drawn[0][2]) >= total:
            held -= size(heapq.heappop(drawn)[2])
    return [item for _, _, item in sorted(drawn, key=itemgetter(1))]
