"""What is measured of a skip-thoughts model, as it is stored and as it is printed."""

from collections.abc import Mapping
from typing import Any

from probekit.encoders.skipthoughts.model import SkipThoughtsModel
from probekit.report.terminal import columns, printable
from probekit.text.documents import Documents
from probekit.text.numbered import NumberedText
from probekit.training.skipthoughts.objective import NeighbourObjective, overall
from probekit.training.skipthoughts.triples import Triples


def summarise(model: SkipThoughtsModel) -> dict[str, Any]:
    """Return what metrics.json says of any model, trained or converted."""
    return {"encoder": f"{model.variant}-skip", "vocabulary": len(model.vocabulary)}


def measure_text(documents: Documents, text: NumberedText, triples: Triples) -> dict[str, Any]:
    """Return what metrics.json says of the training text."""
    return {
        "files": len(documents.files),
        "documents": len(text.starts),
        "sentences": len(text),
        "words": len(text.words),
        **{f"{split}_triples": len(middles) for split, middles in triples.middles.items()},
        "triples_too_long": triples.too_long,
        "unknown_word_rate": triples.unknown_word_rate,
    }


def measure_perplexity(objective: NeighbourObjective) -> dict[str, Any]:
    """Score the test passages, which chose nothing."""
    own = objective.perplexities("test")
    shuffled = objective.perplexities("test", shuffled=True)
    return {
        "perplexity": overall(own),
        "shuffled_perplexity": overall(shuffled),
        "parts": {p: {"perplexity": own[p], "shuffled_perplexity": shuffled[p]} for p in own},
    }


def describe_metrics(metrics: Mapping[str, Any]) -> str:
    """Lay out a model folder's metrics.json for the terminal."""
    lines = [
        f"Encoder   {metrics['encoder']}, with a vocabulary of {metrics['vocabulary']:,} words"
    ]
    blocks = []
    if "perplexity" in metrics:  # which a model made of the released files lacks
        lines += _training_lines(metrics)
        blocks.append(_perplexity_table(metrics))
        if step := metrics["diverged_at_step"]:
            blocks.append(f"Note: training ended early, as it diverged at step {step:,}.")
    if added := metrics["expansion"]:
        lines.append(
            f"Expanded  by {added['added_words']:,} words of {added['vectors']}, with a map fitted "
            f"on {added['shared_words']:,}"
        )
    return "\n\n".join(["\n".join(map(printable, lines)), *blocks])


def _training_lines(metrics: Mapping[str, Any]) -> list[str]:
    lines = [
        "Text      {words:,} words, {sentences:,} sentences, {documents:,} documents; "
        "{unknown_word_rate:.2%} of the held-out words were unknown",
        "Triples   {train_triples:,} train, {dev_triples:,} dev, {test_triples:,} test; "
        "{triples_too_long:,} left out by --max-words",
        "Kept      the weights at epoch {kept_epoch:.3g} of {epochs}",
    ]
    return [line.format_map(metrics) for line in lines]


def _perplexity_table(metrics: Mapping[str, Any]) -> str:
    parts = dict(metrics["parts"])
    if len(parts) > 1:
        parts["both"] = metrics
    rows = [
        [name, f"{scores['perplexity']:.2f}", f"{scores['shuffled_perplexity']:.2f}"]
        for name, scores in parts.items()
    ]
    return columns(["test", "perplexity", "given another's vector"], rows).plain
