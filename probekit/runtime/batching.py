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
