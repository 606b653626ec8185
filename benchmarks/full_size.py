"""Run Broere's grid at its real size: 131,200 words, 4,800 dimensions, POS and dependency tags.

    python benchmarks/full_size.py en_ewt-ud-train.conllu.gz FOLDER

The states are those of an untrained combine-skip. They take 3 GB in FOLDER, where a second run
finds them. The exit code is 1 if a fit does not converge or the memory misses its target.
"""

import torch
from setting import first_words

import probekit

WORDS, WORD_DIM, FEATURES = 131_200, 620, "uni+bi"


def extract_untrained(treebank, path):
    from probekit.encoders.skipthoughts.model import UNKNOWN, Skip, SkipThoughts

    corpus = first_words(treebank, WORDS, path.with_suffix(".conllu"))
    lines = corpus.read_text(encoding="utf-8").split("\n")
    forms = sorted({UNKNOWN, *(line.split("\t")[1] for line in lines if line[:1].isdigit())})
    generator, parts = torch.Generator().manual_seed(0), {}
    for name, hidden in ("uni", 2400), ("bi", 1200):
        table = torch.empty(len(forms), WORD_DIM).uniform_(-0.1, 0.1, generator=generator)
        parts[name] = Skip(table, hidden, bidirectional=name == "bi")
        parts[name].randomise(generator)
    vocabulary = {form: row for row, form in enumerate(forms)}
    encoder = SkipThoughts("combine-skip", vocabulary, parts, torch.device("cpu"), untrained=True)
    probekit.extract(encoder, corpus, path)
