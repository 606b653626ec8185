"""Two models held against each other on the same minimal pairs."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from probekit.results.behaviour import Behaviour, By, ScoresRecord, subsets
from probekit.results.statistics import holm
from probekit.runtime.errors import InputError, argument, check_choice


@dataclass(frozen=True, kw_only=True)
class PairedDifference:
    """A's accuracy less B's, with its 95% interval. ``only_a`` counts the pairs that only A won."""

    by: By
    name: str | None
    pairs: int
    accuracy_a: float
    accuracy_b: float
    only_a: int
    only_b: int
    difference: float
    low: float
    high: float
    p: float
    p_corrected: float  # for all the phenomena, or for all the paradigms


@dataclass(frozen=True, kw_only=True)
class BehaviourComparison:
    a: ScoresRecord
    b: ScoresRecord
    method_a: str
    method_b: str
    differences: list[PairedDifference]  # that of all the pairs is first


def compare_behaviour(
    a: Behaviour, b: Behaviour, *, method_a: str | None, method_b: str | None, seed: int
) -> BehaviourComparison:
    """Test the differences in accuracy, by default of the first methods, on the same pairs."""
    method_a = _method(a.record, method_a)
    method_b = _method(b.record, method_b)
    _check_same_pairs(a.record, b.record)
    pairs = sorted(a.pairs, key=lambda pair: pair.content)
    wins_a = _sorted_wins(a, method_a)
    wins_b = _sorted_wins(b, method_b)
    differences = []
    for by, name, rows, sample in subsets(pairs):
        first = wins_a[rows]
        second = wins_b[rows]
        estimate = sample.difference(first, second)
        p = sample.p(first, second, seed)
        difference = PairedDifference(
            by=by,
            name=name,
            pairs=len(rows),
            accuracy_a=sample.share(first).value,
            accuracy_b=sample.share(second).value,
            only_a=int((first & ~second).sum()),
            only_b=int((second & ~first).sum()),
            difference=estimate.value,
            low=estimate.low,
            high=estimate.high,
            p=p,
            p_corrected=p,
        )
        differences.append(difference)
    return BehaviourComparison(
        a=a.record,
        b=b.record,
        method_a=method_a,
        method_b=method_b,
        differences=_corrected(differences),
    )


def _method(record: ScoresRecord, wanted: str | None) -> str:
    method = wanted or record.methods[0]
    check_choice("method", method, record.methods, place=record.encoder.name)
    return method


def _check_same_pairs(a: ScoresRecord, b: ScoresRecord) -> None:
    if a.pairs.hash != b.pairs.hash:
        raise InputError(
            f"A and B were scored on different pairs: {_described(a)}, and {_described(b)}. "
            f"Score both on the same files, with the same {argument('sample')} and "
            f"{argument('seed')}."
        )


def _described(record: ScoresRecord) -> str:
    return f"{record.pairs.count:,} from {', '.join(record.pairs.files) or 'Python'}"


def _sorted_wins(behaviour: Behaviour, method: str) -> NDArray[np.bool_]:
    pairs = behaviour.pairs
    return behaviour.wins(method)[sorted(range(len(pairs)), key=lambda row: pairs[row].content)]


def _corrected(differences: list[PairedDifference]) -> list[PairedDifference]:
    corrected = []
    for by in dict.fromkeys(each.by for each in differences):
        family = [each for each in differences if each.by == by]
        values = holm(np.array([each.p for each in family])).tolist()
        corrected += [replace(each, p_corrected=p) for each, p in zip(family, values, strict=True)]
    return corrected
