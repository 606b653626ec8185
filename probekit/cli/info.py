"""``info``: what a states file or a model folder holds."""

from pathlib import Path

from probekit.report.terminal import printable
from probekit.report.wording import describe_accuracy
from probekit.states.file import States, read_provenance
from probekit.text.trees.given import describe_trees


def holds_model(path: Path) -> bool:
    """Tell a model folder, finished or not, from a results folder, without importing torch."""
    marks = ("config.json", "checkpoint.safetensors")
    return any((path / name).is_file() for name in marks) and not (path / "results.json").exists()


def describe_model(path: Path) -> str:
    """Lay out a model folder's metrics, as they were printed after its training."""
    # These import torch.
    from probekit.models.config import SkipThoughtsConfig
    from probekit.models.folder import ModelFolder
    from probekit.training.nli import metrics as nli
    from probekit.training.skipthoughts import metrics as skipthoughts

    folder = ModelFolder(path)
    if isinstance(folder.configuration, SkipThoughtsConfig):
        return skipthoughts.describe_metrics(folder.metrics)
    return nli.describe_metrics(folder.metrics)


def describe(states: States) -> str:
    """Lay out a states file's provenance and layers, leaving out what does not apply."""
    provenance = read_provenance(states)
    encoder = provenance.encoder
    corpus = provenance.corpus
    by_source: dict[str, list[str]] = {}
    for column, sources in provenance.labels.items():
        by_source.setdefault(" and ".join(sources), []).append(column)
    accuracy_name, accuracy = describe_accuracy(encoder)
    constituents = states.constituents()
    sampled = "" if corpus.sample is None else ", a random sample"
    fields = {
        "File": f"{states.path} ({states.path.stat().st_size / 1e6:,.1f} MB)",
        "Encoder": encoder.name,
        "Settings": ", ".join(f"{key}={value}" for key, value in encoder.settings.items()),
        "Weights hash": (encoder.weights_hash or "")[:16],
        accuracy_name: accuracy,
        "Corpus": ", ".join(f"{file.name} ({file.format})" for file in corpus.files),
        "Corpus hash": corpus.hash[:16],
        "Size": f"{corpus.sentences:,} sentences, {corpus.words:,} words{sampled}",
        "Unknown words": f"{provenance.unknown_word_rate:.2%}",
        "Labels": "; ".join(f"{', '.join(names)} from {s}" for s, names in by_source.items()),
        "By sentence": ", ".join(states.sentence_columns),
        "Constituents": f"{len(constituents[1]):,}" if constituents else "",
        "Given": describe_trees(provenance.trees) if provenance.trees else "",
        "Layers": ", ".join(f"{name} ({dim})" for name, dim in states.layers.items()),
        "Stored as": provenance.dtype,
        "Versions": ", ".join(f"{name} {v}" for name, v in provenance.versions.items()),
    }
    return "\n".join(printable(f"{name:<15}{value}") for name, value in fields.items() if value)
