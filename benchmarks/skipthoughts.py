"""Time full-size combine-skip's extraction, write included, beside a padded nn.GRU loop.

    python benchmarks/skipthoughts.py en_ewt-ud-train.conllu.gz

The loop writes nothing, and gets its batches ready-made and sorted by length. Then the peak memory
of an extraction is compared with that of a longer one. The exit code is 1 if a target is missed.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import torch
from setting import first_words, full_size_skip_thoughts, in_new_process, read_sentences, timed
from torch import nn

import probekit

WORDS, MORE_WORDS, BATCH_SIZE, TARGET_GROWTH = 33_000, 99_000, 128, 1.1


def padded_loop(corpus):
    lengths = sorted(map(len, read_sentences(corpus)))
    batches = [lengths[start : start + BATCH_SIZE] for start in range(0, len(lengths), BATCH_SIZE)]
    inputs = [torch.rand(max(batch), len(batch), 620) / 10 for batch in batches]
    grus = nn.GRU(620, 2400), nn.GRU(620, 1200, bidirectional=True)

    @torch.inference_mode()
    def loop():
        for batch in inputs:
            for gru in grus:
                gru(batch)

    return timed(loop)[0]


def extract(corpus, vocabulary):
    encoder = full_size_skip_thoughts(vocabulary)
    return timed(probekit.extract, encoder, corpus, corpus.with_suffix(".h5"))[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("treebank", type=Path)
    treebank = parser.parse_args().treebank
    with tempfile.TemporaryDirectory() as scratch:
        short, long = (
            first_words(treebank, n, Path(scratch, f"{n}.conllu")) for n in (WORDS, MORE_WORDS)
        )
        plain = padded_loop(short)
        (ours, peak), (_, later_peak) = (in_new_process(extract, c, short) for c in (short, long))
    print(f"{WORDS:,} words: extract {ours:.1f} s, nn.GRU {plain:.1f} s")
    print(f"ratio {ours / plain:.2f} (target 1)")
    print(
        f"peak memory {peak / 1e9:.2f} GB, and {later_peak / 1e9:.2f} GB for {MORE_WORDS:,} words"
    )
    sys.exit(int(ours > plain or later_peak > TARGET_GROWTH * peak))


if __name__ == "__main__":
    main()
