"""Time `hf:` extraction, write included, beside the model's bare forward passes.

    python benchmarks/extraction.py en_ewt-ud-dev.conllu.gz

The bare passes get their batches ready-made: tokenised, sorted by length, padded and on the device,
in whichever size is fastest. They leave their states there. Neither side's time includes loading
the model. The exit code is 1 if the extraction of all layers misses its target.
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

import torch
from setting import first_words, read_sentences, timed
from transformers import AutoModel, AutoTokenizer

import probekit
from probekit.encoders.loading import load_encoder
from probekit.models.spec import EncoderSpec
from probekit.runtime.batching import batches_by_length
from probekit.runtime.devices import choose_device

TARGET = 1.1
BATCH_TOKENS = {"cpu": (512, 1024, 2048), "cuda": (2048, 8192, 32768)}
ALL_LAYERS = "extract, all layers"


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
    torch.get_device_module(model.device).synchronize()


def bare_runs(spec, precision, device, sentences):
    model = AutoModel.from_pretrained(spec.source, revision=spec.revision, dtype=precision)
    model.config.use_cache = False
    model.to(device)
    tokenizer = AutoTokenizer.from_pretrained(spec.source, revision=spec.revision)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    runs = {}
    for size in BATCH_TOKENS[device.type]:
        batches = [batch.to(device) for batch in sorted_batches(tokenizer, sentences, size)]
        runs[f"bare, {size} tokens"] = partial(forward, model, batches)
    return runs


def extraction(name, device, treebank, output, layers=None, **options):
    encoder = load_encoder(EncoderSpec.parse(name, options), device=device, seed=0)
    return partial(probekit.extract, encoder, treebank, output, layers=layers)


def seconds_of(run, output):
    """Each run writes a new file. Replacing one would also time the deletion of the old."""
    output.unlink(missing_ok=True)
    return timed(run)[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("treebank", type=Path)
    parser.add_argument("--encoder", default="hf:sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--precision", default="float32")
    parser.add_argument("--device", default="cpu", choices=BATCH_TOKENS)
    parser.add_argument("--words", type=int, help="use only the first so many")
    parser.add_argument("--rounds", type=int, default=3, help="of which the median counts")
    arguments = parser.parse_args()
    device = choose_device(arguments.device)

    with tempfile.TemporaryDirectory() as scratch:
        treebank = arguments.treebank
        if arguments.words:
            treebank = first_words(treebank, arguments.words, Path(scratch, "first.conllu"))
        sentences = read_sentences(treebank)
        output = Path(scratch, "states.h5")
        ours = partial(
            extraction, arguments.encoder, device, treebank, output, precision=arguments.precision
        )
        spec = EncoderSpec.parse(arguments.encoder)
        bare = bare_runs(spec, arguments.precision, device, sentences)
        runs = {
            ALL_LAYERS: ours(),
            "extract, layer 3": ours(layers=[3]),
            "the same, no sentence vector": ours(layers=[3], sentence_vector="none"),
            **bare,
        }
        rounds = [
            [seconds_of(run, output) for run in runs.values()] for _ in range(arguments.rounds)
        ]
    seconds = dict(zip(runs, map(median, zip(*rounds, strict=True)), strict=True))

    print(f"{sum(map(len, sentences)):,} words on {device}; the target is {TARGET}")
    fastest_bare = min(seconds[name] for name in bare)
    for name, time in seconds.items():
        print(f"{name:<30}{time:6.2f} s, ratio {time / fastest_bare:.2f}")
    sys.exit(int(seconds[ALL_LAYERS] > TARGET * fastest_bare))


if __name__ == "__main__":
    main()
