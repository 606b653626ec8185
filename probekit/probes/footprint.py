"""Generous counts of the bytes that a fit works in, beside any rows that it keeps."""

from probekit.probes.batched import MOST_CHAINS
from probekit.probes.solver.history import steps_kept
from probekit.probes.source import BLOCK_VALUES, Source


def to_precondition(source: Source) -> int:
    """The moments, a float64 copy, its eigenvectors and their workspace, and an earlier basis."""
    return 44 * source.dim**2 + _blocks(source)


def to_search(source: Source, outputs: int, Cs: int, *, softmax: bool) -> int:
    """``outputs`` is that of all the chains of a series, each of which has so many ``Cs``."""
    batch = outputs if softmax else min(outputs, MOST_CHAINS)
    kinds = sum(int(part.kinds.max()) + 1 for part in source.parts if part.kinds is not None)
    block = source.slices(source.length)[0].stop
    each = (4 * steps_kept(source.length) + 24) * source.dim + 8 * block + 3 * kinds
    solutions = 8 * outputs * Cs * source.dim
    values = batch * each + solutions + 2 * source.dim**2  # the last for a basis in float64
    return source.dtype.itemsize * values + _blocks(source)


def for_scikit_learn(source: Source) -> int:
    """It takes all rows, and liblinear alone holds each value in up to 32 bytes."""
    return 40 * source.length * source.dim


def _blocks(source: Source) -> int:
    return 16 * source.dtype.itemsize * min(BLOCK_VALUES, source.length * source.dim)
