"""What is measured of a model, as it is stored and as it is printed."""

import logging
from collections.abc import Mapping
from typing import Any

from probekit.report.terminal import columns, printable
from probekit.runtime.errors import InputError, argument
from probekit.states.encoding import MANY_UNKNOWN
from probekit.text.readers.snli import LABELS
from probekit.text.trees.given import TreesRecord, TreeTally, describe_trees
from probekit.training.nli.model import NLIModel, Prepared

_log = logging.getLogger(__name__)

_SPLITS = ("train", "dev", "test")
_OVERLAPS = {
    "dev_pairs_also_in_training": ("dev", "train"),
    "test_pairs_also_in_training": ("test", "train"),
    "test_pairs_also_in_dev": ("test", "dev"),
}
_SCORE_KEYS = (
    "file",
    "pairs",
    "unlabelled_pairs",
    "unknown_word_rate",
    "accuracy",
    "transition_accuracy",
    "confusion",
)


def measure_splits(model: NLIModel, data: Mapping[str, Prepared]) -> dict[str, Any]:
    """Return what metrics.json says of the files. Without a test file, its keys hold None."""
    metrics: dict[str, Any] = {}
    for split in _SPLITS:
        scores = measure_file(model, data[split]) if split in data else dict.fromkeys(_SCORE_KEYS)
        metrics |= {f"{split}_{key}": value for key, value in scores.items()}
    for key, (split, other) in _OVERLAPS.items():
        found = data.get(split)
        metrics[key] = None if found is None else found.pairs.count_shared_with(data[other].pairs)
    trees = TreeTally(data["train"].trees).summary()
    return {**metrics, "labels": list(LABELS), "trees": trees.to_json() if trees else None}


def measure_file(model: NLIModel, data: Prepared) -> dict[str, Any]:
    """Return a model's scores on one file, with the counts of its pairs."""
    score = model.score(data)
    if score is None:
        raise InputError(
            f"{data.pairs.path}: the model's scores hold NaN or infinity. "
            f"Train it again, with a lower {argument('lr')}."
        )
    return {
        "file": data.pairs.path.name,
        "pairs": len(data.pairs),
        "unlabelled_pairs": data.pairs.unlabelled,
        "unknown_word_rate": data.unknown_word_rate,
        "accuracy": score.accuracy,
        "transition_accuracy": score.transition_accuracy,
        "confusion": score.confusion.tolist(),
    }


def warn_of_unknown_words(data: Prepared) -> None:
    """Warn if the encoder knows too few of the words for its score to mean much."""
    if data.unknown_word_rate > MANY_UNKNOWN:
        _log.warning(
            f"{data.pairs.path}: {data.unknown_word_rate:.0%} of the words are unknown to the "
            "encoder. Check that its vocabulary suits the language of the text."
        )


def describe_scores(scores: Mapping[str, Mapping[str, Any]]) -> str:
    """Lay out each file's scores, and the confusion matrix of the last."""
    last = [*scores.values()][-1]
    header = ["", "file", "pairs", "no label", "unknown words", "accuracy", "transitions"]
    if all(s["transition_accuracy"] is None for s in scores.values()):
        header.remove("transitions")
    rows = [
        [
            split,
            s["file"],
            f"{s['pairs']:,}",
            f"{s['unlabelled_pairs']:,}",
            f"{s['unknown_word_rate']:.2%}",
            f"{s['accuracy']:.2%}",
            "" if s["transition_accuracy"] is None else f"{s['transition_accuracy']:.2%}",
        ][: len(header)]
        for split, s in scores.items()
    ]
    matrix = [
        [label, *(f"{count:,}" for count in row)]
        for label, row in zip(LABELS, last["confusion"], strict=True)
    ]
    confusion = columns(["gold", *LABELS], matrix, titles={1: "predicted"})
    title = printable(f"Confusion on {last['file']}")
    return f"{columns(header, rows).plain}\n\n{title}\n{confusion.plain}"


def describe_metrics(metrics: Mapping[str, Any]) -> str:
    """Lay out a model folder's metrics.json for the terminal."""
    scores = {
        s: {key: metrics[f"{s}_{key}"] for key in _SCORE_KEYS}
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
    if step := metrics["diverged_at_step"]:
        notes.append(f"Note: training ended early, as it diverged at step {step:,}.")
    blocks = ["\n".join(map(printable, lines)), describe_scores(scores), "\n".join(notes)]
    return "\n\n".join(filter(None, blocks))
