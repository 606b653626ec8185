"""The cache keys of a study's steps. If one changes, every user's study takes that step again.

``keys.json`` holds the keys that release 0.2.0 gives. Never rewrite it to make this test pass.
"""

import json
import shutil
import tomllib
from pathlib import Path

import probekit
from probekit.study.config import read_study
from probekit.study.plan import Plan

STORED = Path(__file__).parents[1] / "compatibility"
PLAIN = """
corpora.toy.train = "corpus.conllu"
nli = { train = "train.jsonl", dev = "dev.jsonl", vectors = "v.txt" }

[encoders]
bow.train = "bow"
lstm = { train = "lstm", twin = false }
bilstm-max = { train = "bilstm-max", twin = false }
spinn = { train = "spinn", twin = false }
spinn-pi = { train = "spinn-pi", twin = false }
spinn-full = { train = "spinn-full", twin = false }
depspinn = { train = "depspinn", twin = false, frozen = true }
skip = { train = "skipthoughts", text = "text.txt", frozen = true }
vectors = { load = "vectors:v.txt", frozen = true }
spacy = { load = "vectors:spacy:en_core_web_lg", frozen = true }
hub = { load = "hf:some/name", frozen = true }
local = { load = "hf:tiny-gpt2", frozen = true, twin = false }
released = { load = "skipthoughts:skip", frozen = true, twin = false }
skip-folder = { load = "skip", frozen = true }
network-folder = { load = "depspinn", frozen = true }
frozen-folder = { load = "frozen", frozen = true }
"""
# Some values are the defaults, and some numbers are whole where a fraction may stand.
WITH_OPTIONS = """
seeds = [0, 3]
tasks = ["feats:Number", "labels:labels.txt"]

[probe]
preset = "broere2018"
probe = "ovr"
controls = ["selectivity"]
top_k = [1, 5]
erase = true
solver = "batched"
memory = "2GB"
min_support = 5

[corpora.toy]
train = ["corpus.conllu"]
test = "corpus.conllu"
words = 300
test_words = 100
format = "conllu"
spacy = "blank:en"
trees = true

[nli]
train = "train.jsonl"
dev = "dev.jsonl"
test = "dev.jsonl"
pairs = 20
vectors = "spacy:en_core_web_lg"
spacy = "blank:en"
trees = "file"
dim = 8
input_dropout = 0
epochs = 15
batch_size = 8
optimizer = "adam"
lr = 1
lr_decay = 1.0
weight_decay = 0
hidden = 16
dropout = 0.2
init = "torch"
eval_every = 7
keep = "last"
labels = ["neutral", "entailment", "contradiction"]

[encoders.lstm]
train = "lstm"
vectors = "v.txt"
spacy = "en_core_web_md"
lr = 1.0
features = ["hidden"]
layers = ["hidden"]
dtype = "float16"

[encoders.spinn-full]
train = "spinn-full"
trees = "spacy"
tracker_dim = 5
transition_weight = 2
input_dropout = 0.1
twin = false

[encoders.depspinn]
train = "depspinn"
child_matrices = 2
lexical = true
twin = false
frozen = { epochs = 2, dropout = 0, spacy = "en_core_web_md" }

[encoders.skip]
train = "skipthoughts"
text = ["text.txt", "labels.txt"]
variant = "bi"
preset = "kiros2015"
dim = 8
word_dim = 4
vocabulary = 50
max_words = 20
epochs = 1
batch_size = 4
lr = 1
dropout = 0
eval_every = 5000
keep_case = true
vectors = "v.txt"
format = "tokens"
spacy = "blank:en"
eos = true
norm = "none"
backward = "broere"
frozen = {}

[encoders.local]
load = "hf:tiny-gpt2"
pooling = "mean"
spacing = "words"
bos = false
sentence_vector = "last"
features = [1, "0+1"]
layers = [0, 1]
frozen = { hidden = 4 }

[encoders.skip-folder]
load = "skip"
variant = "uni"
eos = false
twin = false
frozen = true
"""


def keys_of(study):
    """Name each step's folder. A model's files, which name the steps after it, are stand-ins."""
    keys = {}
    for step in Plan(read_study(tomllib.loads(study)), Path("out"), "cpu").steps:
        keys[f"{step.kind}: {step.title}"] = step.folder.name.rpartition("-")[2]
        if step.kind == "models":
            step.folder.mkdir(parents=True)
            for name in "config.json", "metrics.json", "weights.safetensors":
                (step.folder / name).write_text(step.folder.name)
    return keys


def all_keys(folder, patch):
    patch.chdir(folder)
    patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)  # some/name has no commit
    patch.setattr(probekit, "__version__", "this version")
    patch.setattr("probekit.study.inputs._versions", lambda package: [f"{package}'s version"])
    for name in "corpus.conllu", "train.jsonl", "dev.jsonl", "v.txt":
        shutil.copy(STORED / "release-0.1/trained-study" / name, name)
    for name in "skip", "depspinn", "frozen":
        shutil.copytree(STORED / "format-1" / name, name)
    shutil.copytree(STORED / "release-0.1/frozen-hf/tiny-gpt2", "tiny-gpt2")
    Path("text.txt").write_bytes(b"Dogs bark .\n")
    Path("labels.txt").write_bytes(b"A B C\n")
    return {"plain": keys_of(PLAIN), "with options": keys_of(WITH_OPTIONS)}


def test_every_step_keeps_its_key(tmp_path, monkeypatch):
    expected = json.loads(Path(__file__).with_name("keys.json").read_text())
    assert all_keys(tmp_path, monkeypatch) == expected
