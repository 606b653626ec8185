"""Compare the peak memory of reading, tagging and extracting a treebank, once and ten times over.

    python benchmarks/memory.py en_ewt-ud-*.conllu.gz

Each copy's rarest words are spelt anew, so that the vocabulary grows too. The exit code is 1 if a
peak grows by more than a quarter.
"""

import argparse
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from setting import in_new_process, read_sentences

import probekit
from probekit.text.readers.conllu import format_conllu

TIMES, TARGET_GROWTH = 10, 1.25


def write_copies(sentences, times, stem):
    counts = Counter(word for sentence in sentences for word in sentence.words)
    with (
        stem.with_suffix(".conllu").open("w", encoding="utf-8") as treebank,
        stem.with_suffix(".txt").open("w", encoding="utf-8") as text,
    ):
        for copy in range(times):
            for sentence in sentences:
                words = [word + "x" * copy * (counts[word] == 1) for word in sentence.words]
                treebank.write(format_conllu(replace(sentence, words=words)))
                print(*words, file=text)


def read(stem):
    probekit.annotate(stem.with_suffix(".conllu"), stem.with_suffix(".read"))


def tag(stem):
    probekit.annotate(stem.with_suffix(".txt"), stem.with_suffix(".tagged"), format="lines")


def extract(stem):
    vectors = f"vectors:{stem.with_name('vectors')}"
    probekit.extract(vectors, stem.with_suffix(".conllu"), stem.with_suffix(".h5"))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("treebanks", type=Path, nargs="+")
    sentences, growths = read_sentences(parser.parse_args().treebanks), []
    words = Counter(word for sentence in sentences for word in sentence.words)
    print(f"{words.total():,} words, and {TIMES} times as many")
    with tempfile.TemporaryDirectory() as scratch:
        table = "".join(f"{word}{' 0.5' * 300}\n" for word, _ in words.most_common(5000))
        Path(scratch, "vectors").write_text(table, encoding="utf-8")
        stems = Path(scratch, "once"), Path(scratch, "often")
        for times, stem in zip((1, TIMES), stems, strict=True):
            write_copies(sentences, times, stem)
        for job in read, extract, tag:
            once, often = (in_new_process(job, stem)[1] for stem in stems)
            growths.append(often / once)
            print(f"{job.__name__:<8}{once / 1e6:6.0f} MB{often / 1e6:6.0f} MB", flush=True)
    sys.exit(int(max(growths) > TARGET_GROWTH))


if __name__ == "__main__":
    main()
