"""Guesses put into their sentences, to be written as CoNLL-U.

A task's guesses go into the field that it was trained on or, if it has none, into MISC under a name
of their own. Those on whole sentences go into a comment. No guess is changed to fit another.
"""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from probekit.analysis.guesses import ChosenProbe, Guesses
from probekit.report.guess_table import own_spans
from probekit.runtime.errors import InputError
from probekit.text.column_names import STORED_FOR_SENTENCES, STORED_FOR_WORDS, safe_name
from probekit.text.sentence import COLUMNS, Sentence
from probekit.text.trees.dependencies import check_tree

_log = logging.getLogger(__name__)
# The built-in tasks whose labels are the values of the column that they read.
_OWN_COLUMN = ("pos", "tag", "dep", "arc", "head", "column", "entities")
_OWN_KEY = ("feats", "misc")


class _Place(NamedTuple):
    """Where guesses are written: a column of the words or of the sentences, or one key in it."""

    of: Literal["words", "sentences"]
    column: str
    key: str | None = None

    def overlaps(self, other: "_Place") -> bool:
        same_column = (self.of, self.column) == (other.of, other.column)
        return same_column and (self.key == other.key or None in (self.key, other.key))


@dataclass(frozen=True)
class _Entry:
    """What is written in one place, by sentence number and by the word's index in it."""

    place: _Place
    values: dict[int, dict[int, str]]


def fits_conllu(probe: ChosenProbe) -> bool:
    """Tell whether CoNLL-U has room for the guesses. A question, or every distance, has none."""
    return probe.summary.unit != "question" and probe.kind != "distance"


def tagged_sentences(
    sentences: Iterable[tuple[int, Sentence]], all_guesses: Sequence[Guesses], tagger: str
) -> list[Sentence]:
    """Put the guesses into the numbered sentences, which then name ``tagger`` as their source."""
    entries: list[_Entry] = []
    for guesses in all_guesses:
        for name, wanted, values in _parts(guesses):
            taken = [entry.place for entry in entries]
            place = _free_place(wanted, name, guesses.sample.unit, taken)
            entries.append(_Entry(place, _by_word(guesses, values)))
    tagged = [_tag(sentence, number, entries, tagger) for number, sentence in sentences]
    if any(entry.place.column == "head" for entry in entries):
        _warn_of_broken_trees(tagged)
    return tagged


def _parts(guesses: Guesses) -> Iterator[tuple[str, _Place | None, list[str]]]:
    """Yield a name, the task's own place if it has one, and a text for each example."""
    probe = guesses.probe
    name = probe.summary.task
    column = probe.summary.column
    place = None
    if column is not None and not probe.summary.numeric:
        if probe.kind in _OWN_KEY:
            place = _Place("words", column, probe.argument)
        elif probe.kind in _OWN_COLUMN and column != "misc":  # which also holds the spacing
            place = _Place("words", column)
    values = guesses.predicted.tolist()
    yield name, place, [value if isinstance(value, str) else f"{value:.6g}" for value in values]
    if guesses.relations is not None:
        yield f"{name} relation", _Place("words", "dep"), guesses.relations.tolist()


def _free_place(wanted: _Place | None, name: str, unit: str, taken: Collection[_Place]) -> _Place:
    """Of two tasks that have one field, the first gets it."""
    if wanted is not None and not any(map(wanted.overlaps, taken)):
        return wanted
    used = [place.column for place in taken]
    if unit == "sentence":
        return _Place("sentences", safe_name(name, [*STORED_FOR_SENTENCES, *used]))
    return _Place("words", safe_name(name, [*STORED_FOR_WORDS, *used]))


def _by_word(guesses: Guesses, values: Sequence[str]) -> dict[int, dict[int, str]]:
    """A guess on several words stands at the first, after their places: ``3-5/9-9:ARG0``."""
    sample = guesses.sample
    names_its_words = sample.unit not in ("word", "sentence") and guesses.probe.kind != "arc"
    found: defaultdict[int, dict[int, str]] = defaultdict(dict)
    for sentence, spans, value in zip(sample.sentences, own_spans(guesses), values, strict=True):
        word = spans[0][0] - 1 if spans else 0
        text = value
        if names_its_words:
            text = "/".join(f"{span[0]}-{span[-1]}" for span in spans) + f":{value}"
        earlier = found[int(sentence)].get(word)
        found[int(sentence)][word] = text if earlier is None else f"{earlier},{text}"
    return dict(found)


def _tag(sentence: Sentence, number: int, entries: Sequence[_Entry], tagger: str) -> Sentence:
    fields: dict[str, Any] = {}
    word_columns = dict(sentence.word_columns)
    sentence_columns = dict(sentence.sentence_columns)
    guessed = []
    for entry in entries:
        column = entry.place.column
        values = entry.values.get(number, {})
        if entry.place.of == "sentences":
            sentence_columns[column] = values[0]
            continue
        guessed.append(column)
        if column in COLUMNS:
            cells = fields.get(column, getattr(sentence, column)) or [None] * len(sentence)
            fields[column] = [
                _cell(entry.place, cell, values[word]) if word in values else cell
                for word, cell in enumerate(cells)
            ]
        else:
            word_columns[column] = tuple(map(values.get, range(len(sentence))))
    if sentence.tagger and set(sentence.tagged) - set(guessed):
        tagger = f"{sentence.tagger} and {tagger}"
    return replace(
        sentence,
        **fields,
        word_columns=word_columns,
        sentence_columns=sentence_columns,
        tagger=tagger,
        tagged=tuple(dict.fromkeys([*sentence.tagged, *guessed])),
    )


def _cell(place: _Place, old: str | None, value: str) -> str | int:
    """Return a field with the guess in it. Universal Dependencies keeps FEATS sorted."""
    if place.key is None:
        return int(value) if place.column == "head" else value
    others = [pair for pair in (old or "").split("|") if pair.partition("=")[0] != place.key]
    pairs = [*filter(None, others), f"{place.key}={value}"]
    return "|".join(sorted(pairs, key=str.lower) if place.column == "feats" else pairs)


def _warn_of_broken_trees(sentences: Sequence[Sentence]) -> None:
    broken = 0
    for sentence in sentences:
        try:
            check_tree([head or 0 for head in sentence.head or ()], sentence.id)
        except InputError:
            broken += 1
    if broken:
        _log.warning(
            f"In {broken:,} of the {len(sentences):,} sentences, the guessed heads make no tree: "
            "each word chooses its own. Tools that need trees will refuse those."
        )
