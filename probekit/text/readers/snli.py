"""SNLI and sets like it: pairs of sentences, with their labels and trees."""

import logging
import re
import reprlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import chain
from pathlib import Path

from probekit.runtime.errors import InputError, argument
from probekit.text.column_names import safe_name
from probekit.text.readers.cells import NOT_TEXT, as_list
from probekit.text.readers.delimited import looks_like_a_name
from probekit.text.readers.nli_labels import SPELLINGS, parse_coding, spell, unknown_label
from probekit.text.readers.plain import RawText
from probekit.text.readers.records import (
    Fields,
    NumberedRows,
    Records,
    TableRules,
    file_records,
    frame_records,
)
from probekit.text.sentence import Sentence
from probekit.text.trees.brackets import parse_binary, parse_penn
from probekit.text.trees.dependencies import check_tree
from probekit.text.writing import Writing

_LABEL_KEYS = ("gold_label", "gold", "label", "entailment_label", "entailment_judgment")

_log = logging.getLogger(__name__)
_ALIKE = 0.7  # SNLI's parser respells a few words, such as "colour"
_NAMES = (
    ("sentence1", "sentence2"),
    ("premise", "hypothesis"),
    ("premise", "hypo"),
    ("context", "hypothesis"),
    ("sentence_1", "sentence_2"),
    ("sentence_a", "sentence_b"),
    ("text_a", "text_b"),
    ("text", "hypothesis"),
    ("s1", "s2"),
)


@dataclass(frozen=True)
class Pair:
    premise: RawText | Sentence
    hypothesis: RawText | Sentence
    label: int | None  # as in nli_labels, or None where the annotators did not agree
    spelling: str  # of the label in the file
    fields: Fields  # the whole row


def sentence_keys(keys: Collection[str]) -> tuple[str, str] | None:
    """Return the keys that name the premise and the hypothesis, if there are such."""
    return next((names for names in _NAMES if names[0] in keys and names[1] in keys), None)


def names_a_pair(cells: Sequence[str]) -> bool:
    """Tell whether a line's cells are the header of a table of pairs."""
    return sentence_keys([safe_name(cell) for cell in cells if looks_like_a_name(cell)]) is not None


def pair_records(source: object, columns: Sequence[str] = ()) -> Records:
    """Open a file of pairs, or take a data frame. ``columns`` is for a file with no header."""
    needed = frozenset([*chain(*_NAMES), *_LABEL_KEYS])
    rules = TableRules(
        is_header=names_a_pair, needed=needed, short_rows=True, mend=_gold_after_votes
    )
    if isinstance(source, Path):
        records = file_records(source, rules, columns)
    else:
        records = frame_records(source, rules)
    number, first = records.first()
    if not sentence_keys(first):
        raise _not_pairs(f"{records.place}:{number}", records)
    return records


def read_pair_records(path: Path, columns: Sequence[str] = ()) -> NumberedRows:
    return pair_records(path, columns).read()


def read_snli(path: Path, *, trees: bool = False) -> Iterator[RawText | Sentence]:
    """Yield the premise and the hypothesis of every pair, whatever its label, repeats included.

    With ``trees``, a sentence that has a tree comes with it, and with that tree's words.
    """
    for number, record in read_pair_records(path):
        name = record.get("pairid") or f"{path.name}:{number}"
        items = _sentences(f"{path}:{number}", record, trees)
        yield from (replace(s, id=f"{name}/{r}") for s, r in zip(items, _NAMES[1], strict=True))


def read_pairs(
    source: Path | Records, *, trees: bool, coding: Sequence[str] = ()
) -> Iterator[Pair]:
    """Yield labelled pairs. ``coding`` names any labels that are not spelt in a usual way."""
    codes = parse_coding(coding)
    records = pair_records(source) if isinstance(source, Path) else source
    for number, record in records.read():
        place = f"{records.place}:{number}"
        premise, hypothesis = _sentences(place, record, trees)
        written = _written_label(place, record)
        spelling = spell(written)
        if spelling not in codes:
            # Only all the file's labels show whether it has two classes or three.
            rows = records.read()
            others = {spell(_written_label(f"{records.place}:{n}", row)) for n, row in rows}
            raise unknown_label(place, written, others)
        yield Pair(premise, hypothesis, codes[spelling], spelling, record)


def _gold_after_votes(keys: Sequence[str], cells: list[str]) -> list[str]:
    """In GLUE's SNLI a row has any number of annotators' labels, and then the gold one."""
    if keys[-1] != "gold_label" or "label1" not in keys:
        return cells
    first = keys.index("label1")
    labels = list(filter(str.strip, cells[first:]))
    fits = len(cells) >= len(keys) and not "".join(cells[len(keys) :]).strip()
    if fits or len(labels) < 2 or not all(spell(label) in SPELLINGS for label in labels):
        return cells
    room = len(keys) - first - 1
    votes = [*labels[:-1], *[""] * room]
    return [*cells[:first], *votes[:room], labels[-1]]


def _not_pairs(place: str, records: Records | None = None) -> InputError:
    header = records.header if records else None
    if header and len(header.names) > 1 and not all(map(looks_like_a_name, header.names)):
        names = _likely_columns(header.names)
        return InputError(
            f"{place}: the table has no header, as its first row holds a sentence. Add a header "
            f"that names the columns {', '.join(names)}. Or, in `evaluate` and `train nli`, name "
            f"them with {argument('columns', names)}."
        )
    if header and not header.line:
        return InputError(
            f"{place}: {argument('columns')} names no premise and hypothesis. Name them, "
            f"as in {argument('columns', ['premise', 'hypothesis', 'label'])}."
        )
    return InputError(
        f"{place}: an SNLI file has the fields sentence1 and sentence2 (or premise and "
        "hypothesis), as JSON keys or in a table's header, and this line does not. "
        "Rename the fields, or check that this is the right file and format."
    )


def _likely_columns(cells: Sequence[str]) -> list[str]:
    """Take the two longest cells for the sentences, and the likeliest other for the label."""
    names = ["_"] * len(cells)
    by_length = sorted(range(len(cells)), key=lambda column: -len(cells[column].split()))
    premise, hypothesis = sorted(by_length[:2])
    names[premise] = "premise"
    names[hypothesis] = "hypothesis"
    if others := by_length[2:]:
        names[max(others, key=lambda column: (spell(cells[column]) in SPELLINGS, column))] = "label"
    return names


def _written_label(place: str, record: Fields) -> object:
    key = next(filter(record.__contains__, _LABEL_KEYS), None)
    if key is None:
        raise InputError(f"{place}: the pair has no gold_label or label. Add such a field.")
    return record[key]


def _sentences(place: str, record: Fields, trees: bool) -> Iterator[RawText | Sentence]:
    keys = sentence_keys(record)
    if not keys:
        raise _not_pairs(place)
    for key in keys:
        text = _text(place, record, key)
        if trees and (tree := _tree(place, record, key)):
            yield replace(tree, _writing=Writing.in_text(tree.words, text))
        else:
            yield RawText(text, place)


def _text(place: str, record: Fields, key: str) -> str:
    text = record.get(key)
    if isinstance(text, str) and text.strip() and not NOT_TEXT.search(text):
        return text
    remedy = "Use the file of one language" if isinstance(text, dict) else "Mend or remove the row"
    raise InputError(f"{place}: {key} is {reprlib.repr(text)}, not a sentence. {remedy}.")


def _tree(place: str, record: Fields, key: str) -> Sentence | None:
    headed = _with_heads(place, record, key)
    bracketed = _with_brackets(place, record, key)
    if not headed or not bracketed:
        return headed or bracketed
    if headed.words != bracketed.words:
        raise InputError(
            f"{place}: the heads and the brackets of {key} are over different words. "
            "Space the sentence as its brackets do, or remove one of the two."
        )
    return replace(headed, brackets=bracketed.brackets)


def _with_heads(place: str, record: Fields, key: str) -> Sentence | None:
    heads = record.get(f"{key}_heads")
    listed = as_list(heads)
    if not (heads if listed is None else listed):
        return None
    words = tuple(filter(None, record[key].split(" ")))
    fields = list(map(str, listed or str(heads).split()))
    if len(fields) != len(words) or not all(re.fullmatch("[0-9]{1,9}", f) for f in fields):
        raise InputError(
            f"{place}: {key}_heads is not {len(words)} numbers. Give the head of each "
            f"space-separated word of {key}, counted from 1, and 0 for the root."
        )
    return Sentence(words, head=check_tree([*map(int, fields)], f"{place}: {key}"), id=place)


def _with_brackets(place: str, record: Fields, key: str) -> Sentence | None:
    for field, parse in (f"{key}_binary_parse", parse_binary), (f"{key}_parse", parse_penn):
        if record.get(field):
            tree = parse(_text(place, record, field), f"{place}: {field}")
            ours, theirs = (re.sub(r"\W", "", text) for text in (tree.text, record[key]))
            if ours != theirs and SequenceMatcher(None, ours, theirs, False).ratio() < _ALIKE:
                _log.warning(
                    f"{place}: the words of {field} ({tree.text[:40]!r}) are not those of {key}, "
                    "and are used instead. Check that the tree is this sentence's, in that form."
                )
            # The labels in SNLI's parses are a parser's, and must not pass for the input's own.
            return replace(tree, tag=None, constituents=None)
    return None
