"""Time `convert` on generated skip-thoughts files of the released sizes, and then loading.

    python benchmarks/conversion.py scratch/

The folder needs 11 GB. Each step runs in a new process, with the files still in the disk cache.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from setting import in_new_process, timed

import probekit

WORDS, WORD_DIM, PARTS = 930_913, 620, {"uni": (2400, [""]), "bi": (1200, ["", "r_"])}


def generate(folder):
    random = np.random.default_rng(0)
    words = ["<eos>", "UNK", *(f"w{number}" for number in range(WORDS - 2))]
    (folder / "dictionary.txt").write_text("".join(f"{word}\n" for word in words))
    for part, (h, directions) in PARTS.items():
        rows = np.empty(WORDS, dtype=object)
        for index, row in enumerate(random.random((WORDS, WORD_DIM), dtype=np.float32)):
            rows[index] = row[None] if index % 2 else row
        np.save(folder / f"{part[0]}table.npy", rows)
        shapes = {"W": (WORD_DIM, 2 * h), "U": (h, 2 * h), "b": 2 * h}
        shapes |= {"Wx": (WORD_DIM, h), "Ux": (h, h), "bx": h}
        weights = {
            f"encoder_{direction}{name}": random.random(shape, dtype=np.float32) / 1000
            for direction in directions
            for name, shape in shapes.items()
        }
        np.savez(folder / f"{part}_skip.npz", **weights)
    (folder / "one.conllu").write_text("1\tw7\t_\tX\t_\t_\t0\troot\t_\t_\n")


def convert(folder):
    return timed(probekit.convert_skipthoughts, folder, folder / "model")[0]


def load(folder):
    return timed(probekit.extract, folder / "model", folder / "one.conllu", folder / "one.h5")[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scratch", type=Path)
    with tempfile.TemporaryDirectory(dir=parser.parse_args().scratch) as scratch:
        in_new_process(generate, Path(scratch))
        for job in convert, load:
            seconds, peak = in_new_process(job, Path(scratch))
            print(f"{job.__name__:<8}{seconds:6.1f} s, peak {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
