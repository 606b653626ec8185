"""A score split by columns of the pairs, such as HANS's heuristics or XNLI's languages."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest

from probekit.report.terminal import columns
from probekit.runtime.errors import InputError, argument, check_choice
from probekit.text.column_names import safe_name
from probekit.training.nli.data import Pairs

_LABEL = "label"
_HEURISTIC = "heuristic"


class Grouping:
    """The columns that a score is split by. With None, that is HANS's heuristic and label."""

    def __init__(self, by: str | Sequence[str] | None) -> None:
        names = by.split(",") if isinstance(by, str) else by
        if names is not None and not (
            isinstance(names, Sequence) and all(isinstance(name, str) for name in names)
        ):
            raise InputError(f"{argument('by')} must be a column's name or a list, not {by!r}.")
        self._given = None if names is None else list(dict.fromkeys(map(_key, names)))

    @property
    def wanted(self) -> list[str]:
        """The columns to keep while the pairs are read."""
        return [_HEURISTIC] if self._given is None else self._given

    def columns_of(self, pairs: Pairs) -> dict[str, list[str]]:
        """Return each pair's value in each column. The label is named, however it was written."""
        names = self._given
        if names is None:
            names = [_HEURISTIC, _LABEL] if pairs.two_way and _HEURISTIC in pairs.columns else []
        known = {**pairs.columns, _LABEL: [pairs.classes[label] for label in pairs.labels]}
        for name in names:
            if name not in known:
                check_choice("column", name, pairs.column_names, place=pairs.place)
                raise InputError(f"{pairs.place}: the column {name} is empty. Split by another.")
        return {name: known[name] for name in names}


def measure_groups(by: Mapping[str, list[str]], right: NDArray[np.bool_]) -> list[dict[str, Any]]:
    """Score each combination of values that occurs."""
    if not by:
        return []
    groups = list(zip(*by.values(), strict=True))
    sizes = Counter(groups)
    correct = Counter(group for group, is_right in zip(groups, right, strict=True) if is_right)
    return [
        {"values": dict(zip(by, group, strict=True)), **measure_share(correct[group], sizes[group])}
        for group in sorted(sizes)
    ]


def measure_share(correct: int, pairs: int) -> dict[str, Any]:
    """Return an accuracy with Wilson's 95% interval, which stays sound at 0 and 100%."""
    low, high = binomtest(correct, pairs).proportion_ci(method="wilson")
    return {
        "pairs": pairs,
        "correct": correct,
        "accuracy": correct / pairs,
        "low": float(low),
        "high": float(high),
    }


def describe_groups(scores: Mapping[str, Any]) -> str:
    """Lay out the score of each group, and then that of all pairs."""
    rows = [
        _cells(", ".join(value or "(empty)" for value in group["values"].values()), group)
        for group in scores["groups"]
    ]
    header = [", ".join(scores["by"]), "pairs", "correct", "accuracy", "95% interval"]
    return columns(header, [*rows, _cells("all pairs", scores)]).plain


def _cells(title: str, share: Mapping[str, Any]) -> list[str]:
    return [
        title,
        f"{share['pairs']:,}",
        f"{share['correct']:,}",
        f"{share['accuracy']:.2%}",
        f"{share['low']:.2%} to {share['high']:.2%}",
    ]


def _key(name: str) -> str:
    key = safe_name(name)
    return _LABEL if key == "gold_label" else key
