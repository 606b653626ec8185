"""Probe a states file within a third of its size in memory.

    python benchmarks/streaming.py states.h5 FEATURES

It is a whole `probe` of POS, baselines included, in a process of its own. The exit code is 1 if
that passes the limit.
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
    limit = size // 3_000_000
    (seconds, data), peak = in_new_process(
        probe, arguments.states, arguments.features, f"{limit}MB"
    )
    rows, last = data["tasks"][0]["train"]["examples"], data["probes"][-1]
    print(f"the file has {size / 1e6:.0f} MB, and the training matrix is {rows:,} x {last['dim']}")
    print(f"accuracy {last['accuracy']:.4f}, converged {last['converged']}")
    print(f"--memory {limit}MB: {seconds:.0f} s, peak {peak / 1e6:.0f} MB")
    sys.exit(int(peak > limit * 1e6))


if __name__ == "__main__":
    main()
