"""Whether a few rows or dimensions hold nearly all of a layer's variance."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from probekit.analysis.features import feature_matrix
from probekit.analysis.splits import Split
from probekit.probes.matrix import FeatureMatrix
from probekit.probes.scaling import Spread
from probekit.results.caveats import NEARLY_ALL
from probekit.results.records import VarianceRecord
from probekit.states.file import DERIVED

_SAMPLE_ROWS = 256  # that find the centre, and the usual distance from it
_FAR = 3  # times the usual distance


def measure_variance(split: Split, feature_sets: Iterable[str]) -> list[VarianceRecord]:
    """Describe each stored layer behind the feature sets, in one pass over the split's rows."""
    names = [name for feature_set in feature_sets for name in feature_set.split("+")]
    stored = [name for name in names if name == "sentence" or name not in DERIVED]
    return [_measure(split, layer) for layer in dict.fromkeys(stored)]


def _measure(split: Split, layer: str) -> VarianceRecord:
    offsets = split.states.offsets
    unit = "sentence" if layer == "sentence" else "word"
    chosen = split.chosen if unit == "sentence" else np.repeat(split.chosen, np.diff(offsets))
    rows = np.flatnonzero(chosen)
    matrix = feature_matrix(split.states, layer, unit, rows)
    centre, usual_distance = _centre_and_usual_distance(matrix)

    everything = Spread(matrix.dim)
    ordinary = Spread(matrix.dim)
    marks = []
    for block in matrix.blocks():
        block -= centre
        far = np.sqrt(np.einsum("ij,ij->i", block, block)) > _FAR * usual_distance
        everything.add(block[far])
        ordinary.add(block[~far] if far.any() else block)
        marks.append(far)
    everything.merge(ordinary.rows, ordinary.mean, ordinary.squares)
    outliers = rows[np.concatenate(marks)]

    by_dimension = everything.squares
    total = by_dimension.sum()
    # A constant layer has no variance for anything to hold.
    remaining = ordinary.squares.sum() / total if total else 1.0
    shares = np.sort(by_dimension)[::-1].cumsum() / total if total else np.zeros(matrix.dim)
    largest = min(matrix.dim, 1 + int(np.sum(shares < NEARLY_ALL)))
    return VarianceRecord(
        layer=layer,
        rows=len(rows),
        outlier_rows=len(outliers),
        outlier_first_words=int(np.isin(outliers, offsets).sum()) if unit == "word" else 0,
        outlier_share=float(1 - remaining),
        dimensions=matrix.dim,
        largest_dimensions=largest,
        largest_share=float(shares[largest - 1]),
    )


def _centre_and_usual_distance(matrix: FeatureMatrix) -> tuple[NDArray[np.float64], float]:
    """Both are medians, as outliers would drag a mean along with them."""
    size = min(matrix.length, _SAMPLE_ROWS)
    drawn = np.random.default_rng(0).choice(matrix.length, size, replace=False)
    sample = matrix.take(drawn).double().numpy()
    centre = np.median(sample, axis=0)
    return centre, float(np.median(np.linalg.norm(sample - centre, axis=1)))
