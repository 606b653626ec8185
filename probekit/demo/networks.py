"""The demo's second half: every network, trained on synthetic pairs and then probed."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from probekit.corpus.conllu import format_conllu
from probekit.corpus.snli import LABELS
from probekit.demo.grammar import generate
from probekit.encoders.architecture import NETWORKS
from probekit.extraction import extract
from probekit.model_folder import CONFIG
from probekit.nli.training import train_nli
from probekit.outputs import atomic_file
from probekit.probing import probe
from probekit.results import LOOKUP
from probekit.results.folder import INDEX
from probekit.results.layout import columns
from probekit.results.results import Results
from probekit.results.view import TaskView

INTRODUCTION = """\
Each network was also trained on SYNTHETIC pairs, whose label says whether the hypothesis's "it",
"you" or "that" is the premise's subject, its object or neither. The states were then probed for
dependency labels. The tree encoders are given the very trees that those labels come from."""

_PAIRS = {"train": 2000, "dev": 200, "test": 400}
_SENTENCES = 200  # to probe
_WORD_DIM = 24
_RECIPE: dict[str, Any] = {"dim": 24, "hidden": 64, "epochs": 3, "lr": 0.01, "lr_decay": 0.2}
_PRONOUNS = ("it", "you", "that")


def run_networks(folder: Path, *, device: str, seed: int) -> str:
    """Take the steps that are not done yet, and return the table."""
    files: dict[str, Any] = {split: folder / f"synthetic-{split}.jsonl" for split in _PAIRS}
    pairs, words = _pairs(seed), set[str]()
    for split, count in _PAIRS.items():
        records = [next(pairs) for _ in range(count)]
        words.update(word for r in records for n in "12" for word in r[f"sentence{n}"].split())
        _write(files[split], (f"{json.dumps(record)}\n" for record in records))
    sentences = list(generate(_SENTENCES, seed))
    words.update(word for sentence in sentences for word in sentence.words)
    _write(corpus := folder / "synthetic.conllu", map(format_conllu, sentences))
    table = np.random.default_rng(seed).normal(size=(len(words), _WORD_DIM)).round(3)
    lines = [
        " ".join(map(str, [word, *row])) for word, row in zip(sorted(words), table, strict=True)
    ]
    _write(vectors := folder / "vectors.txt", (f"{line}\n" for line in lines))

    rows = []
    common: dict[str, Any] = {"device": device, "seed": seed, "force": True}
    for name, (network, _) in NETWORKS.items():
        model, states, results = folder / name, folder / f"{name}.h5", folder / f"{name}-results"
        options = {**_RECIPE, **files, "vectors": vectors, "spacy": "blank:en"}
        if network.tree:
            options["trees"] = "file"
        if not (model / CONFIG).exists():
            train_nli(name, output=model, **options, **common)
        if not (results / INDEX).exists():
            probe(extract(model, corpus, states, **common), output=results, tasks="dep", **common)
        rows.append([name, *_summarise(Results.load(results))])
    header = ["encoder", "features", "pair accuracy", "dep accuracy", f"RER over {LOOKUP}"]
    return f"{INTRODUCTION}\n\n{columns(header, rows).plain}"


def _pairs(seed: int) -> Iterator[dict[str, Any]]:
    """Yield the labels in turn, each with a premise that has the pronoun in the role it needs."""
    random, premises = Random(seed), generate(10**9, seed + 1)
    while True:
        for label, role in zip(LABELS, ("nsubj", None, "obj"), strict=True):
            pronoun = random.choice(_PRONOUNS)
            for premise in premises:
                heads, labels = premise.head or (), premise.dep or ()
                roles = [
                    dep
                    for word, head, dep in zip(premise.words, heads, labels, strict=True)
                    if word == pronoun and head == heads.index(0) + 1 and dep in ("nsubj", "obj")
                ]
                if roles == ([role] if role else []):
                    break
            yield {
                "gold_label": label,
                "sentence1": premise.text,
                "sentence1_heads": heads,
                "sentence2": f"{pronoun} will follow .",
                "sentence2_heads": [3, 3, 0, 3],
            }


def _write(path: Path, texts: Iterable[str]) -> None:
    if not path.exists():
        with atomic_file(path) as partial:
            partial.write_text("".join(texts))


def _summarise(results: Results) -> list[str]:
    view = TaskView(results.data, "dep")
    reduction = view.comparison(view.features, LOOKUP, None) or {}
    return [
        view.features,
        f"{results.data['encoder']['nli_accuracy']:.1%}",
        f"{view.probes[view.features]['accuracy']:.1%}",
        f"{reduction['rer']:.1f} [{reduction['low']:.0f}, {reduction['high']:.0f}]",
    ]
