"""An edit's effect beyond its control, and whether that shows the feature to be used."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probekit.results.interventions import (
    FeatureRecord,
    InterventionRecord,
    MeasureRecord,
    SubsetEffect,
)
from probekit.results.statistics import Labels, binomial_margin, holm, mean_interval, sign_flip_test

SIGNIFICANCE = 0.05

Outcomes = NDArray[np.float64]  # one for each item: 1 or 0 for a pair, or a word's loss


@dataclass(frozen=True)
class Items:
    """How a measure's items hang together."""

    groups: NDArray[np.intp]  # those of one number are resampled together
    subsets: Labels  # each item's paradigm or tag, or none at all


@dataclass(frozen=True)
class Trial:
    """The items' outcomes without an edit, with it, and on average with its control."""

    items: Items
    intact: Outcomes
    edited: Outcomes
    control: Outcomes
    seed: int

    def effect(self, chosen: NDArray[np.bool_] | slice = slice(None)) -> dict[str, Any]:
        """Return the keys of an ``Effect``, for all items or some."""
        differences = self.edited[chosen] - self.control[chosen]
        low, high = mean_interval(differences, self.items.groups[chosen], self.seed)
        return {
            "intact": float(self.intact[chosen].mean()),
            "edited": float(self.edited[chosen].mean()),
            "control": float(self.control[chosen].mean()),
            "effect": float(differences.mean()),
            "low": low,
            "high": high,
        }

    def by_subset(self) -> list[SubsetEffect]:
        effects = []
        for subset in np.unique(self.items.subsets).tolist():
            chosen = self.items.subsets == subset
            effects.append(
                SubsetEffect(subset=subset, items=int(chosen.sum()), **self.effect(chosen))
            )
        return effects

    def p(self) -> float:
        """Test whether the edit and the control differ, by flipping the signs of whole groups."""
        sums = np.bincount(self.items.groups, self.edited - self.control).astype(np.float64)
        return float(sign_flip_test(sums[:, None], self.seed)[0])


def judge(
    interventions: Sequence[InterventionRecord],
    features: Sequence[FeatureRecord],
    measure: MeasureRecord,
) -> list[InterventionRecord]:
    """Correct a sweep's tests for being several, and say where the feature is used."""
    corrected = holm(np.array([each.p for each in interventions])).tolist()
    by_task = {feature.task: feature for feature in features}
    judged = []
    for each, p in zip(interventions, corrected, strict=True):
        matters = p < SIGNIFICANCE and _stands_out(each, measure.harm)
        used = matters and _is_present(by_task[each.task], each)
        judged.append(each.replace(p_corrected=p, used=used))
    return judged


def _is_present(feature: FeatureRecord, intervention: InterventionRecord) -> bool:
    """Tell whether a probe on the intact layer clearly beats the commonest tag.

    The edit of an absent feature is fitted on noise. It takes a little from every direction in
    which the states vary, and enough items will show that to be worse than the control.
    """
    margin = binomial_margin(100 * feature.majority, feature.probed_words) / 100
    return intervention.recovery[0].intact > feature.majority + margin


def _stands_out(intervention: InterventionRecord, harm: int) -> bool:
    """Tell whether the edit does more harm than one more random draw might have done.

    The test over items cannot see that the draws differ, and a random direction can matter.
    """
    from scipy.stats import t  # slow to import

    scores = [draw.score for draw in intervention.draws]
    spread = np.std(scores, ddof=1) * np.sqrt(1 + 1 / len(scores))
    bound = t.ppf(1 - SIGNIFICANCE, len(scores) - 1) * spread
    harms = harm * (intervention.edited - intervention.intact) > 0
    return bool(intervention.is_matched and harms and harm * intervention.effect > bound)
