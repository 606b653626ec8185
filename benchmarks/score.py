"""Time `score` beside minicons, on the same minimal pairs, and check that the scores agree.

    python benchmarks/score.py BLiMP.zip

minicons gets the sentences in the order of the input, at whichever batch size is fastest. It is
also timed on sentences sorted by length, which it does not do by itself. Its masked scorer is
given tokenised batches, since its own call of the tokenizer fails on transformers 5. Neither
side's time includes loading the model or reading the files. That of `score` includes its trials of
the model, the statistics, and writing the folder. The exit code is 1 if it misses its target.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from probekit import score
from probekit.encoders.loading import load_language_model
from probekit.models.language import CAUSAL, ORIGINAL, WITHIN_WORD, method_of
from probekit.models.spec import EncoderSpec
from probekit.runtime.devices import choose_device
from probekit.text.readers.minimal_pairs import PairSettings, read_minimal_pairs

TARGET = 1.3
TOLERANCE = 1e-3
PLL_METRICS = {ORIGINAL: "original", WITHIN_WORD: "within_word_l2r"}
CAUSAL_BATCHES = (8, 16, 32, 64)  # sentences
MASKED_BATCHES = (1, 2, 4, 8)
CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}


def load_minicons(name, method, device):
    """Return a function from a batch of texts to their scores."""
    from minicons import scorer

    def total(scores):
        return scores.sum().item()

    if method == CAUSAL:
        causal = scorer.IncrementalLMScorer(name, device)
        return lambda texts: causal.sequence_score(texts, total, bos_token=True)
    masked = scorer.MaskedLMScorer(name, device)
    return lambda texts: masked.sequence_score(
        masked.tokenizer(texts, padding=True), total, PLL_metric=PLL_METRICS[method]
    )


def in_batches(scorer, texts, order, size):
    scores = np.empty(len(texts))
    for start in range(0, len(texts), size):
        rows = order[start : start + size]
        scores[rows] = scorer([texts[row] for row in rows])
    return scores


def with_probekit(model, pairs, device):
    with tempfile.TemporaryDirectory() as folder:
        scores = score(model, pairs, folder, method=method_of(model), device=device)
        return scores.frame()[["good", "bad"]].to_numpy().ravel()


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--model", default="distilbert/distilgpt2")
    parser.add_argument("--method", choices=PLL_METRICS, help="for a masked model")
    parser.add_argument("--sample", type=int, default=5, help="pairs from each paradigm")
    parser.add_argument("--paradigms", help="use only these")
    parser.add_argument("--batch-sizes", type=int, nargs="+", help="to try for minicons")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--clock", default="wall", choices=CLOCKS)
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    torch.set_num_threads(arguments.threads)
    clock = CLOCKS[arguments.clock]

    def timed(function, *values):
        start = clock()
        result = function(*values)
        return clock() - start, result

    settings = PairSettings(sample=arguments.sample, paradigms=arguments.paradigms)
    drawn = read_minimal_pairs(arguments.pairs, settings, seed=0)
    pairs = [(pair.good.written, pair.bad.written) for pair in drawn]
    texts = [text for pair in pairs for text in pair]
    spec = EncoderSpec.parse(f"hf:{arguments.model}")
    device = choose_device(arguments.device)
    model = load_language_model(spec, method=arguments.method, device=device, seed=0)
    method = method_of(model)
    minicons = load_minicons(arguments.model, method, arguments.device)
    minicons(texts[:2])  # so that its time includes no first call

    ours, scores = timed(with_probekit, model, pairs, arguments.device)
    print(f"{arguments.model} ({method}), {len(pairs):,} pairs; the target is {TARGET}")
    print(f"{'score':<34}{ours:7.2f} s")
    sizes = arguments.batch_sizes or (CAUSAL_BATCHES if method == CAUSAL else MASKED_BATCHES)
    seconds = {}
    for size in sizes:
        seconds[size], theirs = timed(in_batches, minicons, texts, np.arange(len(texts)), size)
        print(f"{f'minicons, batches of {size}':<34}{seconds[size]:7.2f} s")
    best = min(seconds, key=seconds.get)
    by_length = np.argsort(list(map(len, texts)), kind="stable")
    presorted, _ = timed(in_batches, minicons, texts, by_length, best)
    print(f"{f'minicons, {best}, sorted by length':<34}{presorted:7.2f} s")

    difference = abs(scores - theirs).max()
    print(f"Speed-up {seconds[best] / ours:.2f}, and {presorted / ours:.2f} over the sorted run")
    print(f"The largest difference of a score is {difference:.1e}")
    sys.exit(int(seconds[best] < TARGET * ours or difference > TOLERANCE))


if __name__ == "__main__":
    main()
