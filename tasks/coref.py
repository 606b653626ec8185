"""Do these two mentions in a sentence refer to one entity? After Tenney et al. (2019)."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from probekit.analysis.classification import LinearClassification
from probekit.analysis.metrics import Margins
from probekit.analysis.probing_task import ProbingTask, Setup
from probekit.analysis.splits import Sample
from probekit.analysis.task import Examples
from probekit.probes.linear import Classes
from probekit.probes.matrix import Rows
from probekit.runtime.errors import InputError
from probekit.states.file import States

_log = logging.getLogger(__name__)
_FIELD = re.compile(r"(?:^|\|)Entity=([^|]*)")
# `(7-person` opens a mention of entity 7, `7)` closes the latest, and `(7-person)` does both.
_BRACKET = re.compile(r"(?P<opens>\()?(?P<name>[^()-]+)[^()]*(?P<closes>\))?")
_PART = re.compile(r"(?P<entity>.+)\[(?P<number>[0-9]{1,9})/(?P<count>[0-9]{1,9})\]")


class Mention(NamedTuple):
    start: int
    stop: int
    entity: str


class Coref:
    """``Entity=`` in MISC marks the mentions. Every two in a sentence are a pair, in order."""

    name = "coref"

    def examples(self, states: States) -> Examples:
        cells: list[str] = states.column("misc").tolist() if "misc" in states.columns else []
        fields = [match[1] if match else "" for match in map(_FIELD.search, cells)]
        if not any(fields):
            raise InputError(
                f"{states.path} has no coreference. Extract from CoNLL-U that has Entity= in its "
                "last column, as GUM and CorefUD do."
            )
        rows = []
        labels = []
        broken = []
        for sentence, (start, stop) in enumerate(pairwise(states.offsets.tolist())):
            mentions = read_mentions(fields[start:stop], start)
            if mentions is None:
                broken.append(sentence)
                continue
            for first, second in combinations(mentions, 2):
                rows.append([(first.start, first.stop), (second.start, second.stop)])
                labels.append("same" if first.entity == second.entity else "different")
        if broken:
            _log.warning(
                f"{states.path}: coref leaves out the sentences in which a mention does not both "
                f"open and close ({len(broken):,}, the first being "
                f"{states.sentence_ids()[broken[0]]}). Such a mention runs over a sentence's end, "
                "or has an end on an empty node."
            )
        return Examples(
            unit="span pair",
            rows=np.array(rows),
            labels=labels,
            column="misc",
            sameness=True,
            unreadable=broken,
        )

    def as_probing_task(self, setup: Setup) -> ProbingTask:
        train = Sample.of(self, setup.train)
        test = Sample.of(self, setup.test)
        return PairRanking(self.name, train, test, setup)


class PairRanking(LinearClassification):
    """Nearly all pairs are different, so accuracy flatters a probe, and hardly depends on C."""

    metric = "auroc"
    cv_metric = "auroc"

    def __init__(self, name: str, train: Sample, test: Sample, setup: Setup) -> None:
        super().__init__(name, train, test, setup)
        if len(test.classes) < 2:
            raise InputError(
                f"{test.split.states.path}: task {name!r} has only {str(test.classes[0])!r} pairs "
                "in the test sentences, but needs both kinds. Extract a larger corpus."
            )

    def validation_score(self, rows: Rows, guesses: Classes, margins: Margins) -> float:
        """A fold with one kind of pair cannot tell one C from another."""
        gold = self.train.class_numbers[rows]
        return float(roc_auc_score(gold, margins)) if np.ptp(gold) else 0.5


def read_mentions(fields: Iterable[str], first_row: int) -> list[Mention] | None:
    """Return a sentence's mentions in order, or None if its brackets do not match."""
    opened: defaultdict[str, list[int]] = defaultdict(list)
    stretches = []
    for row, field in enumerate(fields, start=first_row):
        for bracket in _BRACKET.finditer(field):
            starts = opened[bracket["name"]]
            if bracket["opens"]:
                starts.append(row)
            if bracket["closes"] or not bracket["opens"]:
                if not starts:
                    return None
                stretches.append(Mention(starts.pop(), row + 1, bracket["name"]))
    if any(opened.values()):
        return None
    return sorted(set(_join_parts(stretches)))


def _join_parts(stretches: Iterable[Mention]) -> Iterator[Mention]:
    """A mention in parts, as ``7[1/2]`` and ``7[2/2]``, runs from its first word to its last."""
    unfinished: defaultdict[str, list[Mention]] = defaultdict(list)
    for stretch in stretches:
        part = _PART.fullmatch(stretch.entity)
        if not part:
            yield stretch
            continue
        earlier = unfinished[part["entity"]]
        start = earlier.pop().start if earlier and int(part["number"]) > 1 else stretch.start
        mention = Mention(start, stretch.stop, part["entity"])
        if part["number"] == part["count"]:
            yield mention
        else:
            earlier.append(mention)
    for mentions in unfinished.values():  # whose other parts lie in another sentence
        yield from mentions
