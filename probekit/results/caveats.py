"""The caveats that belong next to the numbers."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from probekit.results.records import HEAD_BASELINE, Note, ResultsRecord
from probekit.results.view import TaskView, display_name
from probekit.text.trees.given import describe_trees, unfamiliar_kinds

NEARLY_ALL = 0.8
_SAME_PARSE = 0.9  # one parser differs from itself a little, as only raw text shows it the spacing
_FEW_ROWS = 0.25  # first words, the usual outliers, are a large share of short sentences
_FEW_DIMENSIONS = 0.05
# docs/method.md has the measurements behind these two.
_OTHER_SOURCE = 0.075  # by which the shift in the commonest words exceeds chance
_OTHER_LANGUAGE = 0.5  # of the share of words that the training corpus would be expected to know

_Note = tuple[str, str]  # its kind and its text


def notes_on(data: Mapping[str, Any]) -> list[dict[str, str | None]]:
    """Return each note's kind, text and task, which is None for a note on the whole run.

    Results that were stored without a measurement get no note about it.
    """
    if isinstance(data, ResultsRecord):
        return [Note(**note) for note in notes_on(data.to_json())]
    on_run = [*_on_run(data), *_on_transfer(data), *_on_variance(data)]
    notes: dict[str | None, list[_Note]] = {None: on_run}
    for summary in data["tasks"]:
        view = TaskView(data, summary["task"])
        notes[view.name] = [*_on_labels(view), *_on_given_labels(view, data), *_on_fits(view)]
    return [{"task": t, "kind": kind, "text": text} for t in notes for kind, text in notes[t]]


def _on_run(data: Mapping[str, Any]) -> Iterator[_Note]:
    test = data["test"]
    if data["encoder"]["settings"].get("untrained"):
        yield (
            "twin",
            "This is an untrained twin: it keeps the trained word vectors, and only its other "
            "weights are random. So it still knows what those vectors say about each word.",
        )
    if test.get("matched_by_name"):
        yield "identity", on_identity(data["train"]["file"], test["file"], data["encoder"]["name"])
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


def on_identity(train: str, test: str, encoder: str) -> str:
    """Word the warning for two states files that nothing but a name ties to one encoder."""
    return (
        f"{train} and {test} record no hash of their encoder's weights, so they agree only by its "
        f"name, {encoder!r}. If two models made them, the scores mean nothing. Check that one did, "
        "or give the encoder a weights_hash."
    )


def _on_transfer(data: Mapping[str, Any]) -> Iterator[_Note]:
    words = data["test"].get("vocabulary")
    if not words or words["shift"] <= words["shuffled_shift_max"]:
        return
    excess = words["shift"] - words["shuffled_shift_mean"]
    if excess >= _OTHER_SOURCE:
        known = 1 - words["unseen_share"]
        expected = 1 - words["held_out_unseen_share"]
        other = "language" if known < _OTHER_LANGUAGE * expected else "source"
        yield (
            "transfer",
            f"By its commonest words, the test corpus seems to be of another {other} than the "
            f"training corpus, so the scores measure transfer. {words['unseen_share']:.1%} of its "
            f"words are unseen in training, against {words['held_out_unseen_share']:.1%} in "
            "held-out training sentences.",
        )


def _on_variance(data: Mapping[str, Any]) -> Iterator[_Note]:
    layers = data.get("variance", [])
    if by_rows := [layer for layer in layers if _has_heavy_rows(layer)]:
        yield "variance", _on_heavy_rows(by_rows)
    # Heavy rows make dimensions heavy too, and are the cause to mend first.
    others = [layer for layer in layers if layer not in by_rows]
    if by_dimensions := [layer for layer in others if _has_heavy_dimensions(layer)]:
        yield "variance", _on_heavy_dimensions(by_dimensions, data["settings"]["preset"])


def _has_heavy_rows(layer: Mapping[str, Any]) -> bool:
    few = layer["outlier_rows"] <= _FEW_ROWS * layer["rows"]
    return bool(few and layer["outlier_share"] >= NEARLY_ALL)


def _has_heavy_dimensions(layer: Mapping[str, Any]) -> bool:
    return bool(layer["largest_dimensions"] <= _FEW_DIMENSIONS * layer["dimensions"])


def _on_heavy_rows(layers: list[Mapping[str, Any]]) -> str:
    worst = max(layers, key=lambda layer: layer["outlier_share"])
    outliers = worst["outlier_rows"]
    first_words = worst["outlier_first_words"]
    if 2 * first_words > outliers:
        remedy = (
            f"{first_words:,} of them are first words, as when a decoder reads no start token. "
            "Extract again with one."
        )
    else:
        remedy = "Find them in the states file, by their distance from the median row."
    return (
        f"A few rows hold nearly all the variance of {_listed(x['layer'] for x in layers)}: in "
        f"{display_name(worst['layer'])}, {outliers:,} of the {worst['rows']:,} training rows "
        f"hold {worst['outlier_share']:.1%}. They set the scale of the features, so a probe may "
        f"underrate what the other rows encode. {remedy}"
    )


def _on_heavy_dimensions(layers: list[Mapping[str, Any]], preset: str) -> str:
    worst = min(layers, key=lambda layer: layer["largest_dimensions"] / layer["dimensions"])
    if preset == "broere2018":
        effect = (
            "This preset does not standardise, so its penalty favours them. "
            "Compare with --preset standard."
        )
    else:
        effect = (
            "The probes standardise each dimension, which undoes this. "
            "Do the same before you take cosines or distances of these states."
        )
    return (
        f"A few dimensions hold nearly all the variance of {_listed(x['layer'] for x in layers)}: "
        f"in {display_name(worst['layer'])}, {worst['largest_share']:.1%} lies in "
        f"{worst['largest_dimensions']:,} of {worst['dimensions']:,}. {effect}"
    )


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


def _listed(feature_sets: Iterable[str]) -> str:
    return ", ".join(map(display_name, feature_sets))
