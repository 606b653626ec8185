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
    parser.add_argument("--speed-only", action="store_true", help="leave out the longer run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        short = first_words(arguments.treebank, WORDS, Path(scratch, "short.conllu"))
        plain = padded_loop(short)
        ours, peak = in_new_process(extract, short, short)
        print(f"{WORDS:,} words: extract {ours:.1f} s, nn.GRU {plain:.1f} s")
        print(f"ratio {ours / plain:.2f} (target 1), peak memory {peak / 1e9:.2f} GB")
        grows = False
        if not arguments.speed_only:
            long = first_words(arguments.treebank, MORE_WORDS, Path(scratch, "long.conllu"))
            _, later_peak = in_new_process(extract, long, short)
            print(f"peak memory {later_peak / 1e9:.2f} GB for {MORE_WORDS:,} words")
            grows = later_peak > TARGET_GROWTH * peak
    sys.exit(int(ours > plain or grows))


if __name__ == "__main__":
    main()
