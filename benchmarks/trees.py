"""Time the tree encoders beside an LSTM and beside their recursive definition, in one run.

    python benchmarks/trees.py snli_1.0_dev.jsonl.gz

A training step is the trainer's own: 64 pairs through the encoder, the classifier and RMSprop. The
contestants take turns, and the median round counts. The exit code is 1 if a target is missed.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import torch
from torch.nn.utils.rnn import pack_sequence, pad_sequence

from probekit.encoders.architecture import Architecture
from probekit.encoders.engine.batch import Batch
from probekit.encoders.engine.forest import _plan
from probekit.encoders.lstm import LSTM
from probekit.encoders.network import NetworkOutput
from probekit.encoders.preprocessor import Preprocessor
from probekit.models.word_vectors import WordVectors
from probekit.text.trees.transitions import binarise
from probekit.training.nli.data import Pairs
from probekit.training.nli.end_to_end import EndToEnd, prepare
from probekit.training.nli.model import Classifier

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import recursive

WORD_DIM, PAIRS, STEPS, ROUNDS, SENTENCES = 300, 64, 6, 5, 512
TARGET_STEP, TARGET_TRACKED_STEP, TARGET_INFERENCE = 1.25, 3, 15
TRACKED = ["spinn-pi", "spinn-full", "depspinn-full"]
CPU = torch.device("cpu")
TREES = [
    ("spinn", {}),
    *(("depspinn", {"child_matrices": n, "lexical": on}) for n in (1, 2) for on in (False, True)),
]


class PaddedLSTM(LSTM):
    def encode(self, projected, batch):
        hidden = self.lstm(pad_sequence(projected.split(batch.lengths.tolist())))[0]
        return NetworkOutput(hidden[batch.lengths - 1, np.arange(len(batch.lengths))], dict)


class PackedLSTM(LSTM):
    def encode(self, projected, batch):
        packed = pack_sequence(projected.split(batch.lengths.tolist()), enforce_sorted=False)
        return NetworkOutput(self.lstm(packed)[1][0][0], dict)


def random_vectors(pairs):
    """Give every word a vector. Their values have no bearing on the time."""
    parser = Preprocessor(Architecture.choose("lstm", "en_core_web_sm"), None).parser
    words = sorted({word.lower() for s in pairs.sentences(parser) for word in s.words})
    table = np.random.default_rng(0).normal(size=(len(words), WORD_DIM)).astype(np.float32)
    return WordVectors({word: row for row, word in enumerate(words)}, table)


def training(network, preprocessor, data):
    model = EndToEnd(network, preprocessor, Classifier(network.sentence_dim, 1024, 0.2))
    optimizer = torch.optim.RMSprop(model.parameters(), 0.002, weight_decay=3e-5, foreach=True)
    random = np.random.default_rng(0)

    def steps():
        model.train()
        for examples in random.choice(len(data.pairs), (STEPS, PAIRS), replace=False):
            optimizer.zero_grad()
            model.loss(data, examples).backward()
            optimizer.step()

    return steps


def inference(network, preprocessor, data):
    chosen = np.random.default_rng(0).choice(len(data.items), SENTENCES, replace=False)
    items, heads = [data.items[i] for i in chosen], [data.trees[i].heads for i in chosen]
    nested = [recursive.nest(binarise(tree), 0, len(tree)) for tree in heads]

    def batched():
        _plan.cache_clear()  # as for sentences that were never seen
        return network(Batch.of(items, preprocessor.vectors.table, CPU)).sentences

    def one(item, heads, tree):
        vectors = torch.from_numpy(preprocessor.vectors.table[item.rows])
        projected = network.norm(network.projection(vectors))
        if network.tree == "arcs":
            return recursive.depspinn(network, projected, vectors, heads)[0]
        return recursive.spinn(network, projected, tree)[0]

    def unbatched():
        return torch.stack(list(map(one, items, heads, nested)))

    network.eval()
    with torch.no_grad():
        torch.testing.assert_close(batched(), unbatched(), atol=1e-4, rtol=0)
        return race({"batched": batched, "recursive": unbatched})


def race(contestants):
    seconds = {name: [] for name in contestants}
    for _ in range(1 + ROUNDS):
        for name, work in contestants.items():
            start = time.perf_counter()
            work()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}


def compare(pairs, vectors, dim):
    setups = {}
    for name, options in [("lstm", {}), *TREES, *((name, {}) for name in TRACKED)]:
        preprocessor = Preprocessor(
            Architecture.choose(name, "en_core_web_sm", dim=dim, **options), vectors
        )
        data = prepare(pairs, preprocessor, training=True)
        setups[preprocessor.architecture.title] = (
            preprocessor.architecture.build(WORD_DIM),
            preprocessor,
            data,
        )
    for name, network in ("lstm, padded", PaddedLSTM), ("lstm, packed", PackedLSTM):
        setups[name] = network(WORD_DIM, dim), *setups["lstm"][1:]

    seconds = race({name: training(*setup) for name, setup in setups.items()})
    best_lstm = min(s for name, s in seconds.items() if name.startswith("lstm"))
    print(f"\n{dim} dimensions           step  / best LSTM   batch of {SENTENCES}   recursive")
    met = True
    for name in sorted(setups):
        ratio = seconds[name] / best_lstm
        line = f"{name:<22}{1e3 * seconds[name] / STEPS:5.1f} ms {ratio:9.2f}x"
        if name in TRACKED:
            met &= ratio <= TARGET_TRACKED_STEP
        elif not name.startswith("lstm"):
            batched, unbatched = inference(*setups[name]).values()
            line += f"{1e3 * batched:12.1f} ms {unbatched / batched:10.1f}x"
            met &= ratio <= TARGET_STEP and unbatched / batched >= TARGET_INFERENCE
        print(line, flush=True)
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("snli", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    torch.set_flush_denormal(True)
    pairs = Pairs.read(arguments.snli, trees=False, coding=())
    vectors = random_vectors(pairs)
    met = [compare(pairs, vectors, dim) for dim in (100, 300)]
    print(f"\ntargets: step {TARGET_STEP}x, or {TARGET_TRACKED_STEP}x with a tracker")
    print(f"         recursive {TARGET_INFERENCE}x")
    sys.exit(int(not all(met)))


if __name__ == "__main__":
    main()
