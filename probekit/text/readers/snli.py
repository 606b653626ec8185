"""SNLI, MultiNLI and tables like them: pairs of sentences, with their labels and trees."""

import logging
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import chain
from pathlib import Path

from probekit.runtime.errors import InputError, argument
from probekit.text.readers.plain import RawText
from probekit.text.readers.tables import Fields, as_key, read_records
from probekit.text.sentence import Sentence
from probekit.text.trees.brackets import parse_binary, parse_penn
from probekit.text.trees.dependencies import check_tree
from probekit.text.writing import Writing

LABELS = ("entailment", "neutral", "contradiction")

_log = logging.getLogger(__name__)
_ALIKE = 0.7  # SNLI's parser respells a few words, such as "colour"
_NOT_TEXT = re.compile(r"[\0\ud800-\udfff]")  # JSON can spell these, and UTF-8 text cannot
_NAMES = (
    ("sentence1", "sentence2"),
    ("premise", "hypothesis"),
    ("sentence_1", "sentence_2"),
    ("sentence_a", "sentence_b"),
    ("text_a", "text_b"),
    ("text", "hypothesis"),
    ("s1", "s2"),
)
_LABEL_KEYS = ("gold_label", "gold", "label", "entailment_label", "entailment_judgment")
_NEEDED = frozenset([*chain(*_NAMES), *_LABEL_KEYS])


@dataclass(frozen=True)
class Pair:
    premise: RawText | Sentence
    hypothesis: RawText | Sentence
    label: int | None  # a position in LABELS, or None where the annotators did not agree


def sentence_keys(keys: Collection[str]) -> tuple[str, str] | None:
    """Return the keys that name the premise and the hypothesis, if there are such."""
    spelt = set(map(as_key, keys))
    return next((names for names in _NAMES if spelt.issuperset(names)), None)


def is_header(line: str) -> bool:
    return sentence_keys(re.split('[\t,;"]', line)) is not None


def read_pair_records(path: Path) -> Iterator[tuple[int, Fields]]:
    return read_records(path, _NEEDED, is_header)


def read_snli(path: Path, *, trees: bool = False) -> Iterator[RawText | Sentence]:
    """Yield the premise and the hypothesis of every pair, whatever its label, repeats included.

    With ``trees``, a sentence that has a tree comes with it, and with that tree's words.
    """
    for number, record in read_pair_records(path):
        name = record.get("pairid") or f"{path.name}:{number}"
        items = _sentences(f"{path}:{number}", record, trees)
        yield from (replace(s, id=f"{name}/{r}") for s, r in zip(items, _NAMES[1], strict=True))


def check_coding(coding: Sequence[str]) -> None:
    """Refuse names for the labels 0, 1 and 2 that are not the three labels."""
    if coding and sorted(coding) != sorted(LABELS):
        raise InputError(
            f"{argument('labels')} must be {','.join(LABELS)}, in the order of 0, 1 and 2."
        )


def read_pairs(path: Path, *, trees: bool, coding: Sequence[str] = ()) -> Iterator[Pair]:
    """Yield labelled pairs. ``coding`` names the labels that are written 0, 1 and 2."""
    codes: dict[str, int | None] = {"-": None, **{name: i for i, name in enumerate(LABELS)}}
    if coding:
        check_coding(coding)
        codes |= {"-1": None, **{str(code): LABELS.index(n) for code, n in enumerate(coding)}}
    for number, record in read_pair_records(path):
        place = f"{path}:{number}"
        premise, hypothesis = _sentences(place, record, trees)
        yield Pair(premise, hypothesis, _label(place, record, codes))


def _label(place: str, record: Fields, codes: dict[str, int | None]) -> int | None:
    key = next(filter(record.__contains__, _LABEL_KEYS), None)
    if key is None:
        raise InputError(f"{place}: the pair has no gold_label or label. Add such a field.")
    written = str(record[key]).strip().lower().removesuffix(".0")
    if written in codes:
        return codes[written]
    remedy = f"Write {', '.join(LABELS)}, or - for a pair to leave out."
    if written in ("-1", "0", "1", "2"):
        remedy = (
            "Say what 0, 1 and 2 stand for. For the copies on huggingface.co, "
            f"that is {argument('labels', list(LABELS))}."
        )
    raise InputError(f"{place}: unknown label {record[key]!r}. {remedy}")


def _sentences(place: str, record: Fields, trees: bool) -> Iterator[RawText | Sentence]:
    keys = sentence_keys(record)
    if not keys:
        raise InputError(
            f"{place}: an SNLI file has the fields sentence1 and sentence2 (or premise and "
            "hypothesis), as JSON keys or in a table's header, and this line does not. "
            "Rename the fields, or check that this is the right file and format."
        )
    for key in keys:
        text = _text(place, record, key)
        if trees and (tree := _tree(place, record, key)):
            yield replace(tree, _writing=Writing.in_text(tree.words, text))
        else:
            yield RawText(text, place)


def _text(place: str, record: Fields, key: str) -> str:
    text = record.get(key)
    if not isinstance(text, str) or not text.strip() or _NOT_TEXT.search(text):
        raise InputError(f"{place}: {key} is {text!r}, not a sentence. Mend or remove the line.")
    return text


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
    if not heads:
        return None
    words = tuple(filter(None, record[key].split(" ")))
    fields = list(map(str, heads)) if isinstance(heads, list) else str(heads).split()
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
            # The tags in SNLI's parses are a parser's, and must not pass for the input's own.
            return replace(tree, tag=None)
    return None
