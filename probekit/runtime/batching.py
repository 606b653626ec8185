"""Grouping sequences so that little is wasted on padding."""

from collections.abc import Iterator, Sequence


def batches_by_length(
    lengths: Sequence[int], *, max_tokens: int, max_items: int | None = None
) -> Iterator[list[int]]:
    """Yield positions, shortest first, in batches that fit ``max_tokens`` once padded.

    A sequence longer than that gets a batch of its own.
    """
    batch: list[int] = []
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) == max_items or (len(batch) + 1) * lengths[position] > max_tokens):
            yield batch
            batch = []
        batch.append(position)
    if batch:
        yield batch


def longest_first(
    lengths: Sequence[int], *, max_tokens: int, max_items: int
) -> Iterator[list[int]]:
    """Yield positions as ``batches_by_length`` does, but fill the batches from the longest down.

    The batch that is left part empty then has the shortest sequences, so a recurrent network
    takes fewer steps in all.
    """
    positions = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    start = 0
    while start < len(positions):
        fitting = max_tokens // lengths[positions[start]]
        size = max(1, min(fitting, max_items))
        yield positions[start : start + size]
        start += size
