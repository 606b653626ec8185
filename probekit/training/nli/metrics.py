"""What is measured of a model, as it is stored and as it is printed."""

import logging
from collections.abc import Mapping
from typing import Any

from probekit.report.terminal import columns, printable
from probekit.runtime.errors import InputError
from probekit.states.encoding import MANY_UNKNOWN
from probekit.text.readers.snli import LABELS
from probekit.text.trees.given import describe_trees
from probekit.training.nli.model import Model, Prepared

_log = logging.getLogger(__name__)

SPLITS = ("train", "dev", "test")
OVERLAPS = {
    "dev_pairs_also_in_training": ("dev", "train"),
    "test_pairs_also_in_training": ("test", "train"),
    "test_pairs_also_in_dev": ("test", "dev"),
}
KEYS = (
    "file",
    "pairs",
    "unlabelled_pairs",
    "unknown_word_rate",
    "accuracy",
    "transition_accuracy",
    "confusion",
)


def measure(model: Model, data: Prepared) -> dict[str, Any]:
    if (score := model.score(data)) is None:
        raise InputError(
            f"{data.pairs.path}: the model's scores hold NaN or infinity. "
            "Train it again, with a lower --lr."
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
    if data.unknown_word_rate > MANY_UNKNOWN:
        _log.warning(
            f"{data.pairs.path}: {data.unknown_word_rate:.0%} of the words are unknown to the "
            "encoder. Check that its vocabulary suits the language of the text."
        )


def describe_scores(scores: Mapping[str, Mapping[str, Any]]) -> str:
    """Lay out each file's scores, and the confusion matrix of the last."""
    last = [*scores.values()][-1]
    header = ["", "file", "pairs", "no label", "unknown words", "accuracy", "transitions"]
    width = len(header) - all(s["transition_accuracy"] is None for s in scores.values())
    rows = [
        [
            split,
            s["file"],
            f"{s['pairs']:,}",
            f"{s['unlabelled_pairs']:,}",
            f"{s['unknown_word_rate']:.2%}",
            f"{s['accuracy']:.2%}",
            "" if s["transition_accuracy"] is None else f"{s['transition_accuracy']:.2%}",
        ][:width]
        for split, s in scores.items()
    ]
    matrix = [
        [label, *(f"{count:,}" for count in row)]
        for label, row in zip(LABELS, last["confusion"], strict=True)
    ]
    confusion = columns(["gold", *LABELS], matrix, titles={1: "predicted"})
    title = printable(f"Confusion on {last['file']}")
    return f"{columns(header[:width], rows).plain}\n\n{title}\n{confusion.plain}"


def describe_metrics(metrics: Mapping[str, Any]) -> str:
    scores = {
        s: {key: metrics[f"{s}_{key}"] for key in KEYS} for s in SPLITS if metrics[f"{s}_file"]
    }
    lines = [
        f"Encoder  {metrics['encoder']}, {metrics['mode']}",
        f"Kept     the weights at epoch {metrics['kept_epoch']:.3g} of {metrics['epochs']}",
    ]
    if trees := metrics["trees"]:
        lines.append(f"Trees    {describe_trees(trees)}")
    notes = [
        f"Note: {metrics[key]:,} of the {split} pairs also occur in the {other} file."
        for key, (split, other) in OVERLAPS.items()
        if metrics[key]
    ]
    if step := metrics["diverged_at_step"]:
        notes.append(f"Note: training ended early, as it diverged at step {step:,}.")
    blocks = ["\n".join(map(printable, lines)), describe_scores(scores), "\n".join(notes)]
    return "\n\n".join(filter(None, blocks))
