"""The test sentences that a page holds for one task, with every probe's answers on them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from random import Random
from typing import Any

import numpy as np

from probekit.results.boards import Board, Line
from probekit.results.folder import Findings

Row = Mapping[str, str]  # of predictions.csv

_MOST_EXAMPLES = 30_000
_LEAST_EXAMPLES = 300
_GUESSES_FOR_AN_ARC = 6  # a wrong arc packs so much worse than a tag


class HeldSentences:
    """All the sentences if there is room, and otherwise some for each tag.

    They are chosen by their gold tags alone, so the choice favours no probe.
    """

    def __init__(self, board: Board, findings: Findings, guesses: int) -> None:
        self._board = board
        self._words = findings.sentences
        self._rows = _rows_of(findings, board.task)
        self._has_arcs = board.view.has_arcs
        probes = sum(len(line.view.probes) for line in board.lines)
        room = guesses // (probes * (_GUESSES_FOR_AN_ARC if self._has_arcs else 1))
        self._examples: dict[int, list[int]] = defaultdict(list)  # the rows of each sentence
        for index, row in enumerate(self._rows):
            self._examples[int(row["sentence"])].append(index)
        self._chosen = self._choose(min(max(room, _LEAST_EXAMPLES), _MOST_EXAMPLES))
        self._indices = [index for sentence in self._chosen for index in self._examples[sentence]]

        mistakes = [line.runs[0].mistakes for line in board.lines]
        guessed = (np.unique(tags) for own in mistakes for tags in own.mistaken_for.values())
        self._labels = np.unique(np.concatenate([board.first.mistakes.tags, *guessed]))

    @classmethod
    def of(cls, board: Board, guesses: int) -> "HeldSentences | None":
        """Return None for results that were stored without their sentences."""
        findings = board.first.load()
        return cls(board, findings, guesses) if findings.sentences else None

    def data(self) -> dict[str, Any]:
        tags = np.searchsorted(self._labels, self._board.first.mistakes.tags).tolist()
        return {
            "labels": self._labels.tolist(),
            "total": len(self._examples),
            "hasArcs": self._has_arcs,
            "sentences": [
                {
                    "words": list(self._words[sentence]),
                    "examples": [
                        self._example(self._rows[index], tags[index])
                        for index in self._examples[sentence]
                    ],
                }
                for sentence in self._chosen
            ],
        }

    def answers(self, line: Line) -> dict[str, Any]:
        """Give the first seed's guesses: 0 if right, and otherwise 1 plus any guessed label."""
        mistakes = line.runs[0].mistakes
        guesses = {}
        for features, errors in mistakes.by_features.items():
            codes = errors.astype(int)
            if features in mistakes.mistaken_for:
                codes[errors > 0] += np.searchsorted(self._labels, mistakes.mistaken_for[features])
            guesses[features] = codes[self._indices].tolist()
        if not self._has_arcs or line not in self._board.subjects:
            return {"guesses": guesses}
        rows = _rows_of(line.runs[0].load(), self._board.task)
        sentences = [[rows[index] for index in self._examples[own]] for own in self._chosen]
        column = "predicted" if line.view.probe.metrics.uas is not None else "links"
        wrong_arcs = {
            features: [_wrong_arcs(own, f"{column}:{features}") for own in sentences]
            for features in line.view.candidates
            if f"{column}:{features}" in rows[0]
        }
        return {"guesses": guesses, "wrongArcs": wrong_arcs}

    def _example(self, row: Row, tag: int) -> dict[str, Any]:
        example = {"tag": tag, "positions": list(map(int, row["position"].split()))}
        if self._has_arcs:
            return {**example, "head": int(row["gold"])}
        return (
            example if self._board.view.summary.unit == "word" else {**example, "text": row["form"]}
        )

    def _choose(self, room: int) -> list[int]:
        """Take a sentence for each tag in turn, until the examples fill the room."""
        if len(self._rows) <= room:
            return list(self._examples)
        shuffled = Random(self._board.seed).sample(list(self._examples), len(self._examples))
        tags = self._board.first.mistakes.tags
        with_tag: dict[str, list[int]] = {tag: [] for tag in self._board.shown_tags}
        for sentence in shuffled:
            for tag in with_tag.keys() & set(tags[self._examples[sentence]].tolist()):
                with_tag[tag].append(sentence)
        turns = (each for turn in zip_longest(*with_tag.values(), shuffled) for each in turn)
        chosen = []
        for sentence in dict.fromkeys(each for each in turns if each is not None):
            if room <= 0:
                break
            chosen.append(sentence)
            room -= len(self._examples[sentence])
        return sorted(chosen)


def _rows_of(findings: Findings, task: str) -> list[dict[str, str]]:
    return [row for row in findings.predictions if row["task"] == task]


def _wrong_arcs(rows: Sequence[Row], column: str) -> list[tuple[int, int]]:
    """List a sentence's arcs that its gold tree lacks, each as a word and what it is tied to."""
    gold = {(int(row["position"]), int(row["gold"])) for row in rows}
    arcs = {(int(row["position"]), int(other)) for row in rows for other in row[column].split()}
    if column.startswith("links:"):  # which have no direction
        return sorted({(min(arc), max(arc)) for arc in arcs if not {arc, arc[::-1]} & gold})
    return sorted(arcs - gold)
