"""Run Broere's grid at its real size: 131,200 words, 4,800 dimensions, POS and dependency tags.

    python benchmarks/full_size.py en_ewt-ud-train.conllu.gz FOLDER

The states are those of an untrained combine-skip. They take 3 GB in FOLDER, where a second run
finds them. The exit code is 1 if a fit does not converge or the memory misses its target.
"""

import argparse
import sys
from pathlib import Path
from unittest.mock import patch

import torch
from setting import (
    first_words,
    full_size_skip_thoughts,
    in_new_process,
    load_labels,
    matrix_rate,
    timed,
)

import probekit
from probekit.analysis.features import feature_matrix
from probekit.probes.fitter import Fitter
from probekit.probes.settings import PRESETS
from probekit.probes.solver.design import DenseDesign
from probekit.runtime.memory import MemoryLimit

WORDS, DIM, FEATURES = 131_200, 4800, "uni+bi"
TARGET_MEMORY = 1.5 * (4 * WORDS * DIM) + 1.5e9


def extract_untrained(treebank, path):
    corpus = first_words(treebank, WORDS, path.with_suffix(".conllu"))
    probekit.extract(full_size_skip_thoughts(corpus), corpus, path)


def fit(path, task):
    """Return the time, the fit, and the operations in the solver's passes over the rows."""
    states, operations, sweep = probekit.States(path), [], DenseDesign.sweep
    rows, y, folds = load_labels(states, task, WORDS)
    how = {"probe": "ovr", "solver": "batched", "device": torch.device("cpu"), "verbose": True}
    fitter = Fitter(grid=PRESETS["broere2018"], **how, memory=MemoryLimit.of(None))

    def sweep_and_count(design, w, respond, **layout):
        operations.append(4 * len(w) * len(design._table) * DIM)
        return sweep(design, w, respond, **layout)

    def read_and_fit():
        return fitter.fit(feature_matrix(states, FEATURES, "word", rows), y, folds, task)

    with patch.object(DenseDesign, "sweep", sweep_and_count):
        return *timed(read_and_fit), sum(operations)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("treebank", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()

    path, missed = arguments.folder / "combine-skip.h5", False
    if not path.exists():
        arguments.folder.mkdir(parents=True, exist_ok=True)
        in_new_process(extract_untrained, arguments.treebank, path)
    for task in "pos", "dep":
        before = matrix_rate()
        (seconds, fitted, operations), peak = in_new_process(fit, path, task)
        best, rate, model = max(before, matrix_rate()), operations / seconds, fitted.model
        print(
            f"{task}: {len(model.coef)} tags in {seconds:.0f} s, converged {model.converged}, "
            f"best {fitted.best.setting} with accuracy {fitted.best.mean:.4f}\n"
            f"  peak memory {peak / 1e9:.2f} GB (target {TARGET_MEMORY / 1e9:.2f})\n"
            f"  {rate / 1e9:.0f} of the machine's {best / 1e9:.0f} GFLOPS: {rate / best:.0%}",
            flush=True,
        )
        missed |= peak > TARGET_MEMORY or not model.converged
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
