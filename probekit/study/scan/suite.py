"""The fixed suites of ``scan``, each as the content of a study file. Importing this needs no torch.

Reference scores and users' papers rest on these. Any change to one needs a new ``VERSION``.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

VERSION = 1
DEFAULT_SIZE = "quick"
EDITED_TASK = "feats:Number"
EDITED_PHENOMENON = "subject_verb_agreement"
DRAWS = 3  # of the control for each edit

_TASKS = ("pos", "dep", "feats:Number", "feats:VerbForm", "distance")


@dataclass(frozen=True, kw_only=True)
class Suite:
    size: str
    tasks: Sequence[str]
    words: int  # that the probes are fitted on
    test_words: int
    controls: Sequence[str] = ()
    scored_pairs: int = 0  # from each of BLiMP's paradigms
    edited_pairs: int = 0  # from each of those on agreement

    @property
    def name(self) -> str:
        return f"the {self.size} suite, version {VERSION}"


SUITES = {
    suite.size: suite
    for suite in [
        Suite(size="quick", tasks=_TASKS, words=10_000, test_words=10_000),
        Suite(
            size="standard",
            tasks=_TASKS,
            words=30_000,
            test_words=25_000,
            controls=["selectivity"],
            scored_pairs=20,
        ),
        Suite(
            size="full",
            tasks=[*_TASKS, "depth", "head"],
            words=100_000,
            test_words=25_000,
            controls=["selectivity", "description-length"],
            scored_pairs=100,
            edited_pairs=50,
        ),
    ]
}


@dataclass(frozen=True)
class OwnCorpus:
    """A corpus in place of the English Web Treebank. A fifth of it is held out."""

    name: str
    section: Mapping[str, Any]  # of the study file
    tasks: Sequence[str]  # those of the suite that it has labels for


def study_of(
    suite: Suite,
    encoders: Mapping[str, str],
    corpus: OwnCorpus | None,
    edited: Mapping[str, Sequence[str]],
) -> dict[str, Any]:
    """Spell out a suite for some encoders, by their labels. ``edited`` has the layers to edit.

    BLiMP is English, so it is no part of a scan of another corpus.
    """
    ewt = {
        "train": "data:ewt/train",
        "test": "data:ewt/test",
        "words": suite.words,
        "test_words": suite.test_words,
    }
    names = " and ".join(encoders) if len(encoders) < 3 else f"{len(encoders)} encoders"
    study: dict[str, Any] = {
        "title": f"Syntax in {names}",
        "tasks": list(corpus.tasks if corpus else suite.tasks),
        "corpora": {corpus.name: dict(corpus.section)} if corpus else {"EWT": ewt},
        "encoders": {label: {"load": encoder} for label, encoder in encoders.items()},
    }
    if suite.controls:
        study["probe"] = {"controls": list(suite.controls)}
    if suite.scored_pairs and corpus is None:
        blimp = {"pairs": "data:blimp", "sample": suite.scored_pairs, "twin": False}
        study["scores"] = {"BLiMP": blimp}
    if edited:
        study["interventions"] = {
            label: _flip_number(suite, label, layers) for label, layers in edited.items()
        }
    return study


def _flip_number(suite: Suite, label: str, layers: Sequence[str]) -> dict[str, Any]:
    return {
        "encoders": [label],
        "tasks": [EDITED_TASK],
        "edit": "flip",
        "layers": list(layers),
        "draws": DRAWS,
        "pairs": "data:blimp",
        "phenomena": [EDITED_PHENOMENON],
        "sample": suite.edited_pairs,
    }
