"""Time `hf:` extraction, write included, beside the model's bare forward passes.

    python benchmarks/extraction.py en_ewt-ud-dev.conllu.gz

The bare passes get their batches ready-made: tokenised, sorted by length and padded, in whichever
size is fastest. Neither side's time includes loading the model. The exit code is 1 if a ratio
misses its target.
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

import torch
from setting import read_sentences, timed
from transformers import AutoModel, AutoTokenizer

import probekit
from probekit.encoders.loading import load_encoder
from probekit.models.spec import EncoderSpec
from probekit.runtime.batching import batches_by_length

TARGET, ROUNDS, BATCH_TOKENS = 1.2, 3, (512, 1024, 2048)


def sorted_batches(tokenizer, sentences, size):
    ids = tokenizer([s.written for s in sentences])["input_ids"]
    return [
        tokenizer.pad({"input_ids": [ids[index] for index in batch]}, return_tensors="pt")
        for batch in batches_by_length(list(map(len, ids)), max_tokens=size)
    ]


@torch.inference_mode()
def forward(model, batches):
    for batch in batches:
        model(**batch, output_hidden_states=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("treebank", type=Path)
    parser.add_argument("--encoder", default="hf:sentence-transformers/all-MiniLM-L6-v2")
    arguments = parser.parse_args()

    spec = EncoderSpec.parse(arguments.encoder)
    name = spec.source
    sentences = read_sentences(arguments.treebank)
    model, tokenizer = AutoModel.from_pretrained(name).eval(), AutoTokenizer.from_pretrained(name)
    encoder = load_encoder(spec, device=torch.device("cpu"), seed=0)
    with tempfile.TemporaryDirectory() as scratch:
        files = arguments.treebank, Path(scratch, "states.h5")
        extract = partial(probekit.extract, encoder, *files, force=True)
        runs = {"extract, all layers": extract, "extract, layer 3": partial(extract, layers=["3"])}
        for size in BATCH_TOKENS:
            batches = sorted_batches(tokenizer, sentences, size)
            runs[f"bare, {size} tokens"] = partial(forward, model, batches)
        rounds = [[timed(run)[0] for run in runs.values()] for _ in range(ROUNDS)]
    seconds = [median(times) for times in zip(*rounds, strict=True)]

    print(f"{sum(map(len, sentences)):,} words; the target is {TARGET}")
    bare = min(seconds[2:])
    for name, time in zip(runs, seconds, strict=True):
        print(f"{name:<22}{time:6.2f} s, ratio {time / bare:.2f}")
    sys.exit(int(max(seconds[:2]) > TARGET * bare))


if __name__ == "__main__":
    main()
