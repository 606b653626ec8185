"""One task's records, indexed for tables and figures."""

from collections.abc import Mapping
from typing import Any

from probekit.errors import check_choice
from probekit.results import LOOKUP

Record = dict[str, Any]


class TaskView:
    def __init__(self, data: Mapping[str, Any], task: str, features: str | None = None) -> None:
        summaries = {summary["task"]: summary for summary in data["tasks"]}
        check_choice("task", task, summaries)
        self.name = task
        self.summary: Record = summaries[task]
        self.shared_baseline: str = self.summary.get("shared_baseline", LOOKUP)
        self.on_trees: bool = self.summary.get("on_trees", False)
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
        parts.insert(0, f"{kind}, {settings['preset']} preset, {settings['folds']} folds")
    return ", ".join([*parts, f"seed {settings['seed']}"])


def display_name(features: str) -> str:
    """Spell out a layer that is only a number."""
    return f"layer {features}" if features.isdigit() else features
