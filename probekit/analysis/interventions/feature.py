"""The feature that is edited: a task's labels on a corpus, and the edits that they give."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from probekit.analysis.features import feature_matrix
from probekit.analysis.linear_edit import LinearEdit, TagStatistics
from probekit.analysis.splits import Sample, Split
from probekit.analysis.task import Task
from probekit.probes.matrix import Rows
from probekit.results.statistics import Labels
from probekit.runtime.errors import InputError, argument, check_choice
from probekit.states.file import States

_THE_REST = ""  # stands for every tag that is not named, and is no tag itself


@dataclass(frozen=True)
class LabelledWords:
    rows: Rows  # in the states file
    labels: Labels
    groups: NDArray[np.intp]  # equal sentences share a number


@dataclass(frozen=True)
class Feature:
    """``tags`` are the two that are flipped, or those that are erased. None means all."""

    name: str
    edit: str
    tags: list[str] | None
    fitting: LabelledWords
    held_out: LabelledWords

    @classmethod
    def of(
        cls, task: Task, edit: str, tags: Sequence[str], fitting: Split, held_out: Split
    ) -> Self:
        """Without ``tags``, all are erased, or the two commonest are flipped."""
        sample = Sample.of(task, fitting)
        if sample.unit != "word" or sample.numeric:
            raise InputError(
                f"The task {task.name} does not give words their tags, so it makes no edit. "
                "Choose one that does, such as pos, dep or feats:Number."
            )
        counts = Counter(sample.labels.tolist())
        for tag in tags:
            check_choice(f"tag of {task.name}", tag, sorted(counts), place="The corpus")
        if len(counts) < 2:
            raise InputError(
                f"The corpus has {'only one tag' if counts else 'no tag'} of {task.name} to fit "
                f"an edit on. Give a larger one, or more {argument('words')}."
            )
        if edit == "flip" and not tags:
            tags = [tag for tag, _ in counts.most_common(2)]
        held_sample = Sample.of(task, held_out)
        fitted, held = (_labelled(each, edit, tags) for each in (sample, held_sample))
        return cls(task.name, edit, list(tags) or None, fitted, held)

    def fit(self, states: States, parts: Sequence[str]) -> tuple[dict[str, LinearEdit], float]:
        """Return each part's edit, and the states' root mean square distance from their mean."""
        numbers = np.unique(self.fitting.labels, return_inverse=True)[1]
        edits = {}
        variance = 0.0
        for part in parts:
            matrix = feature_matrix(states, part, "word", self.fitting.rows)
            statistics = TagStatistics(matrix, numbers)
            edits[part] = statistics.flip() if self.edit == "flip" else statistics.erasure()
            variance += float(statistics.covariance.trace())
        return edits, variance**0.5


def _labelled(sample: Sample, edit: str, tags: Sequence[str]) -> LabelledWords:
    if not tags:
        return LabelledWords(sample.rows, sample.labels, sample.groups)
    named = np.isin(sample.labels, tags)
    if edit == "flip":
        return LabelledWords(sample.rows[named], sample.labels[named], sample.groups[named])
    return LabelledWords(sample.rows, np.where(named, sample.labels, _THE_REST), sample.groups)
