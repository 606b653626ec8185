"""Time the default `probekit probe` beside that of version 0.1.0, and compare the test accuracies.

    python benchmarks/whole_probe.py states.h5 [--test test.h5] [--features 0,6,12]

The old code is taken from git. Each side is a whole command on two cores, from start-up to the
saved figures. --features makes the run smaller; the word baselines are always fitted. The exit code
is 1 if the speed-up or an accuracy misses its target.
"""

import argparse
import io
import json
import os
import resource
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from setting import CORES, timed

RELEASE = "1b33a2fe4cd7a4434043941e2b8a0b6bda1bad0f"
REPOSITORY = Path(__file__).resolve().parents[1]
TARGET = 3
GOAL = 5
TARGET_LOSS = 0.2  # points of test accuracy


def unpack_release(folder):
    """Lay the old packages out as they are installed, with two of them inside probekit."""
    for names, place in (["probekit"], folder), (["encoders", "tasks"], folder / "probekit"):
        command = ["git", "-C", REPOSITORY, "archive", RELEASE, *names]
        archive = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            tar.extractall(place, filter="data")


def run(name, options, scratch, **variables):
    """Return the command's time, and each probe's test accuracy in percent."""
    output = scratch / f"results of {name}"
    command = [sys.executable, "-m", "probekit", "probe", *options, "--device", "cpu", "-o", output]
    environment = {"OMP_NUM_THREADS": str(CORES), **os.environ, **variables}
    before = processor_time()
    seconds, done = timed(
        subprocess.run, command, cwd=scratch, env=environment, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    print(f"{name:<8}{seconds:8.1f} s ({processor_time() - before:.1f} s of CPU)", flush=True)
    probes = json.loads((output / "results.json").read_text(encoding="utf-8"))["probes"]
    assert all(probe["converged"] for probe in probes)
    return seconds, {f"{p['task']} on {p['features']}": 100 * p["accuracy"] for p in probes}


def processor_time():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("states", type=Path)
    parser.add_argument("--test", type=Path)
    parser.add_argument("--features", help="only these layers, with commas between")
    arguments = parser.parse_args()
    options = [arguments.states.resolve()]
    if arguments.test:
        options += ["--test", arguments.test.resolve()]
    if arguments.features:
        options += ["--features", arguments.features]

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        unpack_release(scratch / "old")
        seconds, accuracies = run("now", options, scratch)
        old_seconds, old_accuracies = run(
            "0.1.0", options, scratch, PYTHONPATH=str(scratch / "old")
        )

    changes = {name: accuracies[name] - old for name, old in old_accuracies.items()}
    for name, change in changes.items():
        print(f"{name:<28}{accuracies[name]:6.2f} ({change:+.2f})")
    speed_up = old_seconds / seconds
    worst = min(changes.values())
    print(f"speed-up {speed_up:.2f}x (target {TARGET}x, goal {GOAL}x)")
    print(f"worst change in test accuracy {worst:+.2f} points (target -{TARGET_LOSS})")
    sys.exit(int(speed_up < TARGET or worst < -TARGET_LOSS))


if __name__ == "__main__":
    main()
