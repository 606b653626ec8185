"""One task's records, indexed for tables and figures."""

from collections.abc import Mapping
from typing import Any

from probekit.results.constants import LOOKUP
from probekit.runtime.errors import check_choice

Record = dict[str, Any]


class TaskView:
    def __init__(self, data: Mapping[str, Any], task: str, features: str | None = None) -> None:
        summaries = {summary["task"]: summary for summary in data["tasks"]}
        check_choice("task", task, summaries)
        self.name = task
        self.summary: Record = summaries[task]
        self.shared_baseline: str = self.summary.get("shared_baseline", LOOKUP)
        self.on_trees: bool = self.summary.get("on_trees", False)
        # The run's setting holds for every task, and a task with more examples may ask for more.
        self.min_support: int = max(
            data["settings"]["min_support"], self.summary.get("min_support", 0)
        )
        self.probes: dict[str, Record] = {}
        for probe in (p for p in data["probes"] if p["task"] == task):
            self.probes.setdefault(probe["features"], probe)  # its controls come after it
        self.ranking: list[Record] = [r for r in data.get("ranking", []) if r["task"] == task]
        self.erasure: Record | None = next(
            (e for e in data.get("erasure", []) if e["task"] == task), None
        )
        self._comparisons: dict[tuple[str, str, str | None], Record] = {
            (c["features"], c["baseline"], c["tag"]): c
            for c in data["comparisons"]
            if c["task"] == task
        }
        self.candidates = list(dict.fromkeys(key[0] for key in self._comparisons))
        self.features: str = self.summary["headline"] if features is None else features
        check_choice("feature set", self.features, self.candidates)
        self.on_grid = "C" in self.probes[self.features]["best_params"]  # or by gradient descent
        others = [name for name in self.summary["baselines"] if name != self.features]
        self.baselines = others or [self.shared_baseline]

    def scores(self, features: str, tag: str) -> Record:
        record: Record = self.probes[features]["per_tag"][tag]
        return record

    def comparison(self, features: str, baseline: str, tag: str | None) -> Record | None:
        return self._comparisons.get((features, baseline, tag))

    def tags(self, min_support: int = 0) -> list[str]:
        per_tag = self.probes[self.features]["per_tag"]
        return [tag for tag, scores in per_tag.items() if scores["support"] >= min_support]

    @property
    def majority(self) -> tuple[str, float] | None:
        """The commonest test tag, and its share of the examples. A tree's heads are no tags."""
        if self.on_trees:
            return None
        supports = {tag: self.scores(self.features, tag)["support"] for tag in self.tags()}
        tag = max(supports, key=supports.__getitem__)
        return tag, supports[tag] / sum(supports.values())

    @property
    def skewed(self) -> bool:
        """Whether one tag has most of the test examples, so that accuracy flatters a probe."""
        return self.majority is not None and self.majority[1] > 0.5

    def macro_f1(self, features: str) -> float | None:
        """Return the mean F1 of the test set's tags, or None for a tree task."""
        score: float | None = self.probes[features]["metrics"].get("macro_f1")
        return score


def describe_skew(view: TaskView) -> list[str]:
    """Return the caveat for a task on which one tag has most of the examples, if it is one."""
    if not (view.skewed and view.majority):
        return []
    tag, share = view.majority
    return [
        f"The majority tag, {tag}, has {share:.1%} of the test {view.summary['unit']}s, so always "
        "guessing it has that accuracy. Macro-F1 weighs all tags alike."
    ]


def describe_accuracy(encoder: Mapping[str, Any]) -> tuple[str, str]:
    """Name the encoder's NLI accuracy, and give it with all that qualifies it."""
    accuracy, nli = encoder["nli_accuracy"], encoder.get("nli")
    if accuracy is None:
        return "SNLI accuracy", "not measured"
    if not nli:
        return "SNLI accuracy", f"{accuracy:.1%}"
    text = (
        f"{accuracy:.1%}, {nli['mode']}, trained on {nli['train_pairs']:,} pairs and tested on "
        f"{nli['test_pairs']:,} from {nli['test_file']}"
    )
    for other in "training", "dev":
        if shared := nli[f"test_pairs_also_in_{other}"]:
            text += f", {shared:,} of them also in {other}"
    name = "SNLI accuracy" if "snli" in nli["test_file"].lower() else "NLI accuracy"
    return name, text + ("; training diverged and ended early" if nli["diverged_at_step"] else "")


def describe_probes(data: Mapping[str, Any]) -> str:
    settings = data["settings"]
    views = [TaskView(data, summary["task"]) for summary in data["tasks"]]
    kind = "softmax" if settings.get("probe") == "softmax" else "one-vs-rest"
    parts = [f"{view.name} by gradient descent" for view in views if not view.on_grid]
    if any(view.on_grid for view in views):
        preset = f"{settings['preset']} preset"
        if settings["preset"] == "standard" and settings.get("penalize_intercept", True):
            preset += " with a penalised intercept"
        parts.insert(0, f"{kind}, {preset}, {settings['folds']} folds")
    return ", ".join([*parts, f"seed {settings['seed']}"])


def probe_settings(data: Mapping[str, Any]) -> tuple[str, str, bool]:
    """Return what must be equal for two runs' probes to be alike.

    Results that do not say whether the intercept was penalised are from when it always was.
    """
    settings = data["settings"]
    return settings["preset"], settings["probe"], settings.get("penalize_intercept", True)


def unseen_share(data: Mapping[str, Any]) -> float | None:
    """Return the share of test words that no training sentence has, if it was measured."""
    vocabulary = data["test"].get("vocabulary")
    return float(vocabulary["unseen_share"]) if vocabulary else None


def display_name(features: str) -> str:
    """Spell out a layer that is only a number."""
    return f"layer {features}" if features.isdigit() else features
