"""Time the grid of broere2018 on all of a file's words, and on the first tenth of them.

    python benchmarks/rows.py states.h5 LAYER --task pos [--words N] [--raw]

The small grid runs before and after the large one, and the faster time counts. The exit code is 1
if the ratio misses its target.
"""

import sys

from setting import BROERE_GRID, load_problem, problem_parser, timed

import probekit

TARGET = 12


def search(arguments, words):
    x, y, folds = load_problem(arguments, words)
    probe = probekit.LogisticProbeCV(**BROERE_GRID, cv=folds, device="cpu")
    seconds, _ = timed(probe.fit, x, y)
    assert probe.converged_
    print(f"{len(x):>9,} words x {x.shape[1]}, {y.max() + 1} tags {seconds:8.2f} s", flush=True)
    return seconds


def main():
    arguments = problem_parser(__doc__).parse_args()
    words = arguments.words or int(probekit.States(arguments.states).offsets[-1])
    before, large, after = (search(arguments, n) for n in (words // 10, words, words // 10))
    ratio = large / min(before, after)
    print(f"ratio {ratio:.1f} (target {TARGET})")
    sys.exit(int(ratio > TARGET))


if __name__ == "__main__":
    main()
