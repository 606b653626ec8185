"""What is measured of a model, as it is stored and as it is printed."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from probekit.report.terminal import columns, printable
from probekit.runtime.errors import InputError, argument
from probekit.states.encoding import MANY_UNKNOWN
from probekit.text.readers.nli_labels import LABELS
from probekit.text.trees.given import TreesRecord, TreeTally, describe_trees
from probekit.training.nli.groups import describe_groups
from probekit.training.nli.model import NLIModel, Prepared, Score

_log = logging.getLogger(__name__)

_SPLITS = ("train", "dev", "test")
_OVERLAPS = {
    "dev_pairs_also_in_training": ("dev", "train"),
    "test_pairs_also_in_training": ("test", "train"),
    "test_pairs_also_in_dev": ("test", "dev"),
}
_PARSING = {"transition_accuracy": "transitions", "attachment_score": "attachment"}
_SCORE_KEYS = (
    "file",
    "pairs",
    "unlabelled_pairs",
    "unknown_word_rate",
    "accuracy",
    "transition_accuracy",
    "attachment_score",
    "confusion",
)


def measure_splits(
    model: NLIModel, data: Mapping[str, Prepared], splits: Sequence[str] = _SPLITS
) -> dict[str, Any]:
    """Return what metrics.json says of the files. One that is not scored has None in its keys."""
    metrics: dict[str, Any] = {}
    for split in _SPLITS:
        scores = dict.fromkeys(_SCORE_KEYS)
        if split in data and split in splits:
            scores = measure_file(data[split], score_file(model, data[split]))
        metrics |= {f"{split}_{key}": value for key, value in scores.items()}
    for key, (split, other) in _OVERLAPS.items():
        found = data.get(split)
        metrics[key] = None if found is None else found.pairs.count_shared_with(data[other].pairs)
    if drawn_from := data["train"].pairs.drawn_from:
        metrics["train_drawn_from"] = drawn_from
    trees = TreeTally(data["train"].trees).summary()
    return {**metrics, "labels": list(LABELS), "trees": trees.to_json() if trees else None}


def score_file(model: NLIModel, data: Prepared) -> Score:
    """Score every pair, or refuse a model whose outputs are not finite."""
    score = model.score(data)
    if score is None:
        raise InputError(
            f"{data.pairs.place}: the model's scores hold NaN or infinity. "
            f"Train it again, with a lower {argument('lr')}."
        )
    return score


def measure_file(data: Prepared, score: Score) -> dict[str, Any]:
    """Return what is stored of a model's score on one file, with the counts of its pairs."""
    return {
        "file": data.pairs.name,
        "pairs": len(data.pairs),
        "unlabelled_pairs": data.pairs.unlabelled,
        "unknown_word_rate": data.unknown_word_rate,
        "accuracy": score.accuracy,
        "transition_accuracy": score.parsing.transition_accuracy,
        "attachment_score": score.parsing.attachment_score,
        "confusion": score.confusion.tolist(),
    }


def warn_of_unknown_words(data: Prepared) -> None:
    """Warn if the encoder knows too few of the words for its score to mean much."""
    if data.unknown_word_rate > MANY_UNKNOWN:
        _log.warning(
            f"{data.pairs.place}: {data.unknown_word_rate:.0%} of the words are unknown to the "
            "encoder. Check that its vocabulary suits the language of the text."
        )


def describe_evaluation(scores: Mapping[str, Any]) -> str:
    """Lay out what ``evaluate`` returns for the terminal."""
    blocks = [_describe_scores({"": scores}, scores["labels"]), describe_groups(scores)]
    if len(scores["labels"]) == 2:
        blocks.append(
            "Note: the set is two-way, so the model's neutral and contradiction both count as "
            "non-entailment."
        )
    if scores["drawn_from"]:
        blocks.append(f"Note: these are a random sample of {scores['drawn_from']:,} pairs.")
    return "\n\n".join(blocks)


def _describe_scores(scores: Mapping[str, Mapping[str, Any]], labels: Sequence[str]) -> str:
    """Lay out each file's scores, and the confusion matrix of the last."""
    last = [*scores.values()][-1]
    parsing = [key for key in _PARSING if any(s[key] is not None for s in scores.values())]
    header = ["", "file", "pairs", "no label", "unknown words", "accuracy"]
    header += [_PARSING[key] for key in parsing]
    rows = [
        [
            split,
            s["file"],
            f"{s['pairs']:,}",
            f"{s['unlabelled_pairs']:,}",
            f"{s['unknown_word_rate']:.2%}",
            f"{s['accuracy']:.2%}",
            *("" if s[key] is None else f"{s[key]:.2%}" for key in parsing),
        ]
        for split, s in scores.items()
    ]
    matrix = [
        [label, *(f"{count:,}" for count in row)]
        for label, row in zip(labels, last["confusion"], strict=True)
    ]
    confusion = columns(["gold", *labels], matrix, titles={1: "predicted"})
    title = printable(f"Confusion on {last['file']}")
    return f"{columns(header, rows).plain}\n\n{title}\n{confusion.plain}"


def describe_metrics(metrics: Mapping[str, Any]) -> str:
    """Lay out a model folder's metrics.json for the terminal."""
    scores = {
        s: {key: metrics.get(f"{s}_{key}") for key in _SCORE_KEYS}
        for s in _SPLITS
        if metrics[f"{s}_file"]
    }
    lines = [
        f"Encoder  {metrics['encoder']}, {metrics['mode']}",
        f"Kept     the weights at epoch {metrics['kept_epoch']:.3g} of {metrics['epochs']}",
    ]
    if trees := metrics["trees"]:
        lines.append(f"Trees    {describe_trees(TreesRecord.from_json(trees))}")
    notes = [
        f"Note: {metrics[key]:,} of the {split} pairs also occur in the {other} file."
        for key, (split, other) in _OVERLAPS.items()
        if metrics[key]
    ]
    if drawn_from := metrics.get("train_drawn_from"):
        notes.append(f"Note: the training pairs are a random sample of {drawn_from:,}.")
    if step := metrics["diverged_at_step"]:
        notes.append(f"Note: training ended early, as it diverged at step {step:,}.")
    blocks = ["\n".join(map(printable, lines)), _describe_scores(scores, LABELS), "\n".join(notes)]
    return "\n\n".join(filter(None, blocks))
