"""The caveats that belong next to the numbers."""

from collections.abc import Iterator, Mapping
from typing import Any

from probekit.features import HEAD_BASELINE
from probekit.results.view import TaskView, display_name
from probekit.trees.given import describe_trees, unfamiliar_kinds

_SAME_PARSE = 0.9  # one parser differs from itself a little, as only raw text shows it the spacing

_Note = tuple[str, str]  # its kind and its text


def notes_on(data: Mapping[str, Any]) -> list[dict[str, str | None]]:
    """Return each note's kind, text and task, which is None for a note on the whole run."""
    notes: dict[str | None, list[_Note]] = {None: list(_on_run(data))}
    for summary in data["tasks"]:
        view = TaskView(data, summary["task"])
        notes[view.name] = [*_on_labels(view), *_on_given_labels(view, data), *_on_fits(view)]
    return [{"task": t, "kind": kind, "text": text} for t in notes for kind, text in notes[t]]


def _on_run(data: Mapping[str, Any]) -> Iterator[_Note]:
    test = data["test"]
    if data["encoder"]["settings"].get("untrained"):
        yield "twin", "The encoder is untrained: but for its word vectors, its weights are random."
    if trees := test["trees"]:
        yield (
            "parse",
            _on_trees(trees, test["file"], HEAD_BASELINE in data["tasks"][0]["baselines"]),
        )
        trained_on = data["encoder"]["settings"].get("trained_on_trees", trees["kinds"])
        if unfamiliar := unfamiliar_kinds(trees["kinds"], trained_on):
            yield "trees", f"The encoder was {unfamiliar} here."
    files = [*data["train"]["corpus"]["files"], *test["corpus"]["files"]]
    yield from dict.fromkeys(("format", file["doubt"]) for file in files if file["doubt"])
    if shared := test["sentences_also_in_training"]:
        total = test["sentences"]
        yield "overlap", f"{shared:,} of the {total:,} test sentences also occur in training."
    if unused := test.get("unused_sentences"):
        yield (
            "split",
            f"The input's own split is used, but not its {unused:,} validation sentences.",
        )
    if (rate := test["unknown_word_rate"]) >= 0.01:
        yield "unknown", f"{rate:.1%} of the words in {test['file']} are unknown to the encoder."


def _on_trees(trees: Mapping[str, Any], file: str, with_heads: bool) -> str:
    also = " and with word+head" if with_heads else "; brackets give no word+head baseline"
    return (
        f"The encoder was given its parse ({file}: {describe_trees(trees)}), so part of its score "
        f"is input and not learning. Compare it with its untrained twin{also}."
    )


def _on_given_labels(view: TaskView, data: Mapping[str, Any]) -> Iterator[_Note]:
    agreement = (data["test"]["trees"] or {}).get("head_agreement")
    if agreement is None or view.summary["column"] not in ("head", "dep"):
        return
    share = f"{agreement:.1%} of the heads are the same"
    same_source = set(view.summary["test"]["label_sources"]) & set(data["test"]["trees"]["sources"])
    if same_source or agreement >= _SAME_PARSE:
        text = "CIRCULAR: these labels come from the parse that the encoder was given"
        yield "circular", f"{text} ({share})."
    else:
        text = "These labels come from another parse than the encoder was given"
        yield "other parse", f"{text}, but {share}."


def _on_labels(view: TaskView) -> Iterator[_Note]:
    train, test = view.summary["train"], view.summary["test"]
    sources = {*train["label_sources"], *test["label_sources"]}
    if len(sources) > 1:
        sides = "training: {}; test: {}".format(
            *(", ".join(s["label_sources"]) for s in (train, test))
        )
        yield "labels", f"The labels have mixed sources ({sides}), whose tag sets may differ."
    elif sources - {"input"}:
        text = f"The labels are automatic ({sources.pop()}), so the scores are agreement with them."
        yield "labels", text
    if any(left := [side["unlabelled_words"] for side in (train, test)]):
        counts = "{:,} training words and {:,} test words".format(*left)
        yield "labels", f"Left out for lack of a label: {counts}."
    if unseen := view.summary["unseen_tags"]:
        listed = ", ".join(f"{tag} ({count:,})" for tag, count in unseen.items())
        yield "labels", f"Test tags never seen in training, which count as errors: {listed}."


def _on_fits(view: TaskView) -> Iterator[_Note]:
    if failed := [name for name, probe in view.probes.items() if not probe["converged"]]:
        yield (
            "convergence",
            f"A fit did NOT converge, so distrust the scores of: {_listed(failed)}.",
        )
    refits = [top for record in view.ranking for top in record["top"]]
    if erasure := view.erasure:
        refits += filter(None, [erasure["erased"], erasure["residue"], *erasure["random"]])
    controls = (probe.get("controls_converged", True) for probe in view.probes.values())
    if not all([*controls, *(refit["converged"] for refit in refits)]):
        yield "controls", "A fit behind a control, a ranking or an erasure did NOT converge."
    if skipped := view.summary.get("skipped"):
        yield "skipped", f"Not run, as they do not apply to this task: {', '.join(skipped)}."
    if edgy := [name for name, probe in view.probes.items() if on_edge(probe)]:
        text = "The best C is on the grid's edge (another may do better)"
        yield "edge", f"{text} for: {_listed(edgy)}."


def on_edge(probe: Mapping[str, Any]) -> bool:
    """Whether the best C is the first or last, and beats the others instead of tying with one."""
    grid, C = probe.get("grid", []), probe["best_params"].get("C")
    others = [point for point in grid if point["C"] != C]
    return (
        len({point["C"] < C for point in others}) == 1
        and max(point["cv_mean"] for point in others) < probe["cv_mean"] - 1e-12
    )


def _listed(feature_sets: list[str]) -> str:
    return ", ".join(map(display_name, feature_sets))
