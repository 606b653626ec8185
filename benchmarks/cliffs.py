"""Time the two kinds of problem that are hardest for the solver, beside scikit-learn.

    python benchmarks/cliffs.py states.h5 LAYER --task pos --words 1500 [--dims 48] [--only l1]

l1: the first --dims raw columns are moved until each mean is a hundred times its spread, which
makes them nearly collinear. The two commonest tags and the rest are fitted with L1 at C = 1, beside
liblinear, which takes minutes on all columns. softmax: C is 10, 100 and 1000 on the standardised
states, beside LogisticRegressionCV. At its default tolerance that stops far from the optimum, so it
is timed again at one that brings it near. The exit code is 1 if probekit is ever the slower, or its
objective is above the peer's.
"""

import sys

import grid
import numpy as np
import softmax
from setting import BROERE_GRID, load_problem, problem_parser

TARGET = 1
MEAN = 100  # in standard deviations
HIGH_CS = [10.0, 100.0, 1000.0]
TIGHT = 1e-6


def collinear_l1(arguments):
    arguments.raw = True
    x, y, folds = load_problem(arguments, arguments.words)
    x = x[:, : arguments.dims]
    ranks = np.argsort(np.argsort(-np.bincount(y)))
    y = np.minimum(ranks[y], 2)
    moved = x - x.mean(0) + MEAN * x.std(0)
    settings = BROERE_GRID | {"penalties": ["l1"], "Cs": [1.0], "class_weights": [None]}
    return grid.compare(settings, "liblinear", moved, y, folds, TARGET)


def softmax_at_high_C(arguments):
    arguments.raw = False
    case = *softmax.load_common_tags(arguments), HIGH_CS, TARGET
    met = [softmax.compare(*case, tol) for tol in (softmax.DEFAULT_TOLERANCE, TIGHT)]
    return all(met)


def main():
    cliffs = {"l1": collinear_l1, "softmax": softmax_at_high_C}
    parser = problem_parser(__doc__)
    parser.add_argument("--dims", type=int, default=48)
    parser.add_argument("--only", choices=cliffs)
    arguments = parser.parse_args()
    met = [cliff(arguments) for name, cliff in cliffs.items() if arguments.only in (None, name)]
    sys.exit(int(not all(met)))


if __name__ == "__main__":
    main()
