"""Probe a states file within a third of its size in memory, and then with no limit.

    python benchmarks/streaming.py states.h5 FEATURES

Each is a whole `probe` of POS, baselines included, in a process of its own. The exit code is 1 if
the limit is passed or the results differ at all.
"""

import argparse
import sys
from pathlib import Path

from setting import in_new_process, timed

import probekit


def probe(path, features, memory):
    seconds, results = timed(probekit.probe, path, tasks=["pos"], features=features, memory=memory)
    return seconds, results.data


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("states", type=Path)
    parser.add_argument("features")
    arguments = parser.parse_args()

    size = arguments.states.stat().st_size
    limit, runs = size // 3_000_000, []
    for memory in f"{limit}MB", None:
        (seconds, data), peak = in_new_process(probe, arguments.states, arguments.features, memory)
        print(f"--memory {memory}: {seconds:.0f} s, peak {peak / 1e6:.0f} MB", flush=True)
        runs.append((data, peak))
    (limited, peak), (free, _) = runs
    rows, dim = free["tasks"][0]["train"]["examples"], free["probes"][-1]["dim"]
    print(f"the file has {size / 1e6:.0f} MB, and the training matrix is {rows:,} x {dim}")
    print("the results are", "identical" if limited == free else "DIFFERENT")
    sys.exit(int(peak > limit * 1e6 or limited != free))


if __name__ == "__main__":
    main()
