"""Loose results that the user declares to be one encoder under several seeds."""

from collections.abc import Sequence

from probekit.results.runs import Run
from probekit.runtime.errors import InputError


def check_seeds(label: str, runs: Sequence[Run]) -> None:
    """Refuse runs that differ in more than their weights, and weights that would count twice."""
    first = runs[0].record.encoder
    seen: set[tuple[object, ...]] = set()
    for run in runs:
        encoder = run.record.encoder
        others = [key for key in first.differences(encoder) if key not in ("weights", "seed")]
        if others:
            raise InputError(
                f"The seeds of {label} differ in {' and '.join(others)}, as {first.name} and "
                f"{encoder.name} show. Seeds may differ only in their weights. Give these "
                "results names of their own."
            )
        identity = (encoder.weights_hash or encoder.name, run.ground)
        if identity in seen:
            raise InputError(
                f"The seeds of {label} have {run.view.name} twice for the same weights, those of "
                f"{encoder.name}. That would understate their spread. Leave one out."
            )
        seen.add(identity)
