"""What is measured of a skip-thoughts model, as it is stored and as it is printed."""

from collections.abc import Mapping
from typing import Any

from probekit.encoders.skipthoughts.model import Model
from probekit.report.terminal import columns, printable
from probekit.text.documents import Documents
from probekit.text.numbered import NumberedText
from probekit.training.skipthoughts.job import Job, overall
from probekit.training.skipthoughts.triples import Triples


def summarise(model: Model) -> dict[str, Any]:
    return {"encoder": f"{model.variant}-skip", "vocabulary": len(model.vocabulary)}


def measure_text(documents: Documents, text: NumberedText, triples: Triples) -> dict[str, Any]:
    return {
        "files": len(documents.files),
        "documents": len(text.starts),
        "sentences": len(text),
        "words": len(text.words),
        **{f"{split}_triples": len(middles) for split, middles in triples.middles.items()},
        "triples_too_long": triples.too_long,
        "unknown_word_rate": triples.unknown_word_rate,
    }


def measure(job: Job) -> dict[str, Any]:
    """Score the test passages, which chose nothing."""
    own, shuffled = job.perplexities("test"), job.perplexities("test", shuffled=True)
    return {
        "perplexity": overall(own),
        "shuffled_perplexity": overall(shuffled),
        "parts": {p: {"perplexity": own[p], "shuffled_perplexity": shuffled[p]} for p in own},
    }


def describe_metrics(metrics: Mapping[str, Any]) -> str:
    m, blocks = metrics, []
    lines = [f"Encoder   {m['encoder']}, with a vocabulary of {m['vocabulary']:,} words"]
    if "perplexity" in m:
        lines += [
            f"Text      {m['words']:,} words, {m['sentences']:,} sentences, {m['documents']:,} "
            f"documents; {m['unknown_word_rate']:.2%} of the held-out words were unknown",
            f"Triples   {m['train_triples']:,} train, {m['dev_triples']:,} dev, "
            f"{m['test_triples']:,} test; {m['triples_too_long']:,} left out by --max-words",
            f"Kept      the weights at epoch {m['kept_epoch']:.3g} of {m['epochs']}",
        ]
        rows = [
            [name, f"{scores['perplexity']:.2f}", f"{scores['shuffled_perplexity']:.2f}"]
            for name, scores in {
                **m["parts"],
                **({"both": m} if len(m["parts"]) > 1 else {}),
            }.items()
        ]
        blocks.append(columns(["test", "perplexity", "given another's vector"], rows).plain)
        if step := m["diverged_at_step"]:
            blocks.append(f"Note: training ended early, as it diverged at step {step:,}.")
    if added := m["expansion"]:
        lines.append(
            f"Expanded  by {added['added_words']:,} words of {added['vectors']}, with a map fitted "
            f"on {added['shared_words']:,}"
        )
    return "\n\n".join(["\n".join(map(printable, lines)), *blocks])
