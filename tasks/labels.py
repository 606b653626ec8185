"""Which label does this word have in a file that runs parallel to the corpus?"""

from itertools import groupby, zip_longest
from pathlib import Path

import numpy as np

from probekit.analysis.task import Examples, word_examples
from probekit.runtime.errors import InputError, argument
from probekit.runtime.paths import as_path
from probekit.runtime.textfiles import read_lines
from probekit.states.file import States
from probekit.text.readers.plain import split_tokens

LabelledLines = list[tuple[int, list[str]]]  # each one's first line, and its labels


class LabelFile:
    """``labels:FILE``, or ``labels:TRAIN+TEST``. A file serves the states that it fits."""

    def __init__(self, files: str) -> None:
        names = [files] if as_path(files).is_file() else files.split("+")
        self._files = {path: _read(path) for path in map(as_path, names)}
        self.name = f"labels:{next(iter(self._files)).name}"

    def examples(self, states: States) -> Examples:
        lengths = np.diff(states.offsets).tolist()
        misfits = {path: _misfit(path, found, lengths) for path, found in self._files.items()}
        fitting = {
            tuple(label for _, labels in self._files[path] for label in labels)
            for path, misfit in misfits.items()
            if not misfit
        }
        if not fitting:
            raise InputError(
                f"No label file fits {states.path}: {'; '.join(misfits.values())}. Give a label "
                f"for each word that `annotate` lists; with {argument('test')}, write "
                "labels:TRAIN+TEST."
            )
        if len(fitting) > 1:
            raise InputError(
                f"Several label files fit the sentence lengths of {states.path}, so which is meant "
                "is unclear. Put the labels in a CoNLL-U column instead."
            )
        return word_examples(["" if label == "_" else label for label in fitting.pop()], None)


def _read(path: Path) -> LabelledLines:
    """A sentence is a line or, if no line has two labels, a block of lines."""
    lines = [(number, split_tokens(line)) for number, line in read_lines(path)]
    if any(len(labels) > 1 for _, labels in lines):
        return [line for line in lines if line[1]]
    blocks = [list(block) for filled, block in groupby(lines, lambda x: bool(x[1])) if filled]
    return [(block[0][0], [labels[0] for _, labels in block]) for block in blocks]


def _misfit(path: Path, sentences: LabelledLines, lengths: list[int]) -> str:
    for number, (sentence, words) in enumerate(zip_longest(sentences, lengths), start=1):
        if sentence is None or words is None:
            return f"{path} has {len(sentences):,} sentences, not {len(lengths):,}"
        line, labels = sentence
        if len(labels) != words:
            return (
                f"{path}:{line} has {len(labels)} labels, but sentence {number} has {words} words"
            )
    return ""
