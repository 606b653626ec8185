"""What the benchmarks of the probe share: two cores, real states, and the machine's own rate."""

import argparse
import gzip
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import StandardScaler

import probekit
from probekit.encoders.skipthoughts.encoder import SkipThoughts, SkipThoughtsOptions
from probekit.encoders.skipthoughts.model import random_model
from probekit.plugins import load_task
from probekit.probes.settings import FOLDS, PRESETS
from probekit.runtime.products import inner_products
from probekit.text.corpus import Corpus
from probekit.text.settings import InputSettings

CORES = 2
torch.set_num_threads(CORES)

# The preset, as arguments of LogisticProbeCV.
BROERE_GRID = {
    k: v for k, v in asdict(PRESETS["broere2018"]).items() if k not in ("widenings", "thorough")
}


def timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def load_labels(states, task, words=None):
    """Return the first words' rows in the file, their labels as numbers, and folds by sentence."""
    examples = load_task(task).examples(states)
    rows, y = examples.rows[:words], np.unique(examples.labels[:words], return_inverse=True)[1]
    sentences = np.searchsorted(states.offsets, rows, side="right")
    return rows, y, list(GroupKFold(FOLDS).split(rows, y, sentences))


def problem_parser(usage):
    parser = argparse.ArgumentParser(description=usage.splitlines()[0])
    parser.add_argument("states", type=Path)
    parser.add_argument("layer")
    parser.add_argument("--task", default="pos")
    parser.add_argument("--words", type=int, help="use only the first so many")
    parser.add_argument("--raw", action="store_true", help="do not standardise the states")
    return parser


def load_problem(arguments, words):
    states = probekit.States(arguments.states)
    rows, y, folds = load_labels(states, arguments.task, words)
    x = states.layer(arguments.layer)[rows]
    return x if arguments.raw else StandardScaler().fit_transform(x), y, folds


def first_words(treebank, words, path):
    """Write a treebank's first sentences to ``path``, until they have so many words."""
    with (
        gzip.open(treebank, "rt", encoding="utf-8") as source,
        path.open("w", encoding="utf-8") as out,
    ):
        for line in source:
            out.write(line)
            words -= line.split("\t")[0].isdigit()
            if words <= 0 and not line.strip():
                break
    return path


def read_sentences(treebank):
    return list(Corpus(treebank, InputSettings()))


def full_size_skip_thoughts(treebank):
    """Return an untrained combine-skip of the paper's sizes, which knows the treebank's words."""
    words = sorted({word for sentence in read_sentences(treebank) for word in sentence.words})
    model = random_model(words, 620, 2400, spread=0.1, seed=0)
    return SkipThoughts(
        "combine-skip", model, torch.device("cpu"), 0, SkipThoughtsOptions(untrained=True)
    )


def in_new_process(function, *arguments):
    """Return the function's result, and the peak memory of a process that did nothing else."""
    # A spawned child would inherit this process's peak; one from the fork server does not.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def _with_peak(function, *arguments):
    result, unit = function(*arguments), 1 if sys.platform == "darwin" else 1024
    return result, unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def matrix_rate():
    """Return the best float32 operations a second, of either library, on a large square product."""
    a, b = torch.randn(2, 3072, 3072)
    products = [torch.matmul, inner_products] * 4
    return 2 * len(a) ** 3 / min(timed(product, a, b)[0] for product in products)
