"""``info``: what a states file holds."""

from probekit.results.layout import printable
from probekit.store.states import States


def describe(states: States) -> str:
    provenance = states.provenance
    encoder, corpus = provenance["encoder"], provenance["corpus"]
    by_source: dict[str, list[str]] = {}
    for column, sources in provenance["labels"].items():
        by_source.setdefault(" and ".join(sources), []).append(column)
    accuracy = encoder["nli_accuracy"]
    fields = {
        "File": f"{states.path} ({states.path.stat().st_size / 1e6:,.1f} MB)",
        "Encoder": encoder["name"],
        "Settings": ", ".join(f"{key}={value}" for key, value in encoder["settings"].items()),
        "Weights hash": (encoder["weights_hash"] or "")[:16],
        "SNLI accuracy": "not measured" if accuracy is None else f"{accuracy:.1%}",
        "Corpus": ", ".join(f"{file['name']} ({file['format']})" for file in corpus["files"]),
        "Corpus hash": corpus["hash"][:16],
        "Size": f"{corpus['sentences']:,} sentences, {corpus['words']:,} words",
        "Unknown words": f"{provenance['unknown_word_rate']:.2%}",
        "Labels": "; ".join(f"{', '.join(names)} from {s}" for s, names in by_source.items()),
        "Layers": ", ".join(f"{name} ({dim})" for name, dim in states.layers.items()),
        "Stored as": provenance["dtype"],
        "Versions": ", ".join(f"{name} {v}" for name, v in provenance["versions"].items()),
    }
    return "\n".join(printable(f"{name:<15}{value}") for name, value in fields.items() if value)
