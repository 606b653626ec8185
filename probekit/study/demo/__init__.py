"""``demo``: a whole study on a synthetic sample, with nothing to download."""

from pathlib import Path

from probekit.api.report import Report
from probekit.runtime.outputs import atomic_file, check_output
from probekit.runtime.seeds import check_seed
from probekit.study.demo.sample import sample_files
from probekit.study.running import run_study

INTRODUCTION = """\
This demo runs on SYNTHETIC sentences from a toy grammar, in which words such as "watch", "light"
and "her" have several roles. A pair's label says whether the hypothesis's "it", "you" or "that" is
the premise's subject, its object or neither. The tables say nothing about English."""

_STUDY = """\
title = "The probekit demo, on synthetic sentences"
seeds = [{seed}]

[probe]
min_support = 20

[corpora.synthetic]
train = "treebank.conllu"

[nli]
train = "train.jsonl"
dev = "dev.jsonl"
test = "test.jsonl"
vectors = "vectors.txt"
spacy = "blank:en"
trees = "file"
dim = 24
hidden = 64
epochs = 3
lr = 0.01
lr_decay = 0.2

[encoders.skip-thoughts]
train = "skipthoughts"
text = "text.txt"
format = "tokens"
spacy = "blank:en"
dim = 32
word_dim = 24
epochs = 3
lr = 0.01
frozen = true

[encoders.LSTM]
train = "lstm"

[encoders.SPINN]
train = "spinn"

[encoders.DepSPINN]
train = "depspinn"
"""


def run_demo(folder: Path, *, device: str, seed: int, force: bool) -> Report:
    """Write the sample and its study file, and take the steps that are not done yet."""
    check_seed(seed)
    texts = {**sample_files(), "study.toml": _STUDY.format(seed=seed)}
    files = {folder / "synthetic" / name: text.encode() for name, text in texts.items()}
    new = [path for path in files if not path.is_file() or path.read_bytes() != files[path]]
    for path in new:
        check_output(path, force=force)
    for path in new:
        with atomic_file(path) as partial:
            partial.write_bytes(files[path])
    return run_study(folder / "synthetic/study.toml", folder, device=device, force=force)
