"""Phrases that several tables share."""

from probekit.models.identity import EncoderRecord
from probekit.results.records import ResultsRecord
from probekit.results.statistics import MANY_TESTS, SIGN_FLIPS

DETECTION = "A tag's detection errors are its misses and its false alarms."
NO_FALSE_ALARMS = "A tree probe finds heads and guesses no tag, so a tag has no false alarms."
SWAPS = "For span F1, a flip gives each of the two probes the other's spans in that sentence."
BOUNDED = (
    f"With over {MANY_TESTS} tests, a difference that none of the {SIGN_FLIPS:,} flips reaches "
    "gets Hoeffding's bound on its p, if that is lower."
)


def describe_accuracy(encoder: EncoderRecord) -> tuple[str, str]:
    """Name the encoder's NLI accuracy, and give it with all that qualifies it."""
    if encoder.nli_accuracy is None:
        return "SNLI accuracy", "not measured"
    text = f"{encoder.nli_accuracy:.1%}"
    nli = encoder.nli
    if nli is None:
        return "SNLI accuracy", text
    text += f", {nli.mode}"
    if nli.train_pairs is not None and nli.test_pairs is not None:
        text += f", trained on {nli.train_pairs:,} pairs"
        text += f" and tested on {nli.test_pairs:,} from {nli.test_file}"
    if nli.test_pairs_also_in_training:
        text += f", {nli.test_pairs_also_in_training:,} of them also in training"
    if nli.test_pairs_also_in_dev:
        text += f", {nli.test_pairs_also_in_dev:,} of them also in dev"
    if nli.diverged_at_step:
        text += "; training diverged and ended early"
    on_snli = "snli" in (nli.test_file or "").lower()
    return "SNLI accuracy" if on_snli else "NLI accuracy", text


def describe_probes(record: ResultsRecord) -> str:
    """Say how a run's probes were fitted."""
    settings = record.settings
    headlines = [record.main_probes(summary.task)[summary.headline] for summary in record.tasks]
    by_descent = [probe.task for probe in headlines if not probe.on_grid]
    by_ridge = [summary.task for summary in record.tasks if summary.numeric]
    parts = []
    if len(by_descent) + len(by_ridge) < len(record.tasks):
        kind = "softmax" if settings.probe == "softmax" else "one-vs-rest"
        preset = f"{settings.preset} preset"
        if settings.preset == "standard" and settings.penalize_intercept:
            preset += " with a penalised intercept"
        parts += [kind, preset, f"{settings.folds} folds"]
    parts += [f"{task} by gradient descent" for task in by_descent]
    parts += [f"{task} by ridge regression" for task in by_ridge]
    poolings = {task.task: task.span_pooling for task in record.tasks if task.span_pooling}
    if len(set(poolings.values())) == 1:
        parts.append(f"spans pooled by {next(iter(poolings.values()))}")
    else:
        parts += [f"{task} pooled by {pooling}" for task, pooling in poolings.items()]
    return ", ".join([*parts, f"seed {settings.seed}"])
