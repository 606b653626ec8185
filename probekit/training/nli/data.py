"""A file of labelled pairs, with each distinct sentence held once."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from probekit.runtime.errors import InputError
from probekit.runtime.progress import progress_bar
from probekit.text.parser import Parser
from probekit.text.readers.plain import RawText
from probekit.text.readers.snli import read_pairs
from probekit.text.sentence import Sentence


@dataclass(frozen=True)
class Pairs:
    path: Path
    texts: list[RawText | Sentence]
    sides: NDArray[np.int64]  # (pairs, 2): the premise's and the hypothesis's place in ``texts``
    labels: NDArray[np.int64]
    unlabelled: int  # left out, as the annotators did not agree

    @classmethod
    def read(cls, path: Path, *, trees: bool, coding: Sequence[str]) -> "Pairs":
        """With ``trees``, take the file's own words and trees. ``coding`` names 0, 1 and 2."""
        places: dict[object, int] = {}
        texts: list[RawText | Sentence] = []
        sides = []
        labels = []
        unlabelled = 0
        with progress_bar(f"Reading {path.name}", unit="pairs") as bar:
            for pair in read_pairs(path, trees=trees, coding=coding):
                bar.update()
                if pair.label is None:
                    unlabelled += 1
                    continue
                labels.append(pair.label)
                for text in pair.premise, pair.hypothesis:
                    content = _content(text)
                    if content not in places:
                        places[content] = len(texts)
                        texts.append(text)
                    sides.append(places[content])
        if not labels:
            raise InputError(f"{path} holds no labelled pairs. Check the step that made it.")
        return cls(path, texts, np.reshape(sides, (-1, 2)), np.array(labels), unlabelled)

    def __len__(self) -> int:
        return len(self.labels)

    def sentences(self, parser: Parser) -> list[Sentence]:
        raw = [text for text in self.texts if isinstance(text, RawText)]
        tokenised = iter(parser.tokenise(raw))
        return [text if isinstance(text, Sentence) else next(tokenised) for text in self.texts]

    def hash(self) -> str:
        digest = hashlib.sha256(json.dumps(list(map(_content, self.texts))).encode())
        digest.update(self.sides.astype("<i8").tobytes() + self.labels.astype("<i8").tobytes())
        return digest.hexdigest()

    def count_shared_with(self, other: "Pairs") -> int:
        theirs = set(other._spellings())
        return sum(pair in theirs for pair in self._spellings())

    def _spellings(self) -> list[tuple[str, str]]:
        texts = ["".join(text.text.lower().split()) for text in self.texts]
        return [(texts[premise], texts[hypothesis]) for premise, hypothesis in self.sides.tolist()]


def _content(text: RawText | Sentence) -> object:
    return text.text if isinstance(text, RawText) else (text.words, text.head, text.brackets)
