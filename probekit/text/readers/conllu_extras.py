"""Where CoNLL-U keeps what it has no field for: in comments, and word columns in MISC."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote, unquote

from probekit.runtime.errors import InputError
from probekit.text.readers.cells import NOT_TEXT
from probekit.text.sentence import Constituent, Sentence

WordValues = tuple[str | None, ...]

_BRACKETS = "bracket_spans"
_CONSTITUENTS = "probekit_constituents"
_WORD_COLUMNS = "probekit_word_columns"  # the keys in MISC that are columns
_SENTENCE_COLUMNS = "probekit_sentence_columns"
_SPAN = "([0-9]{1,9}):([0-9]{1,9})"
_TO_QUOTE = re.compile(r"[%|\s]")


def own_comments(sentence: Sentence) -> dict[str, str | None]:
    """Return the value of each comment that probekit writes, or None to leave it out."""
    columns = dict(sentence.sentence_columns)
    label = sentence.label or None
    if label and label != " ".join(label.split()):  # a comment would not keep its white space
        columns["label"] = label
        label = None
    brackets = None
    if sentence.brackets is not None:
        brackets = " ".join(f"{start}:{stop}" for start, stop in sentence.brackets)
    constituents = None
    if sentence.constituents is not None:
        constituents = " ".join(f"{a}:{b}:{_quote(name)}" for a, b, name in sentence.constituents)
    return {
        "sent_id": " ".join(sentence.id.split()),
        "text": sentence.written,
        "tagger": sentence.tagger,
        "tagged": " ".join(sentence.tagged) if sentence.tagger else None,
        _BRACKETS: brackets,
        _CONSTITUENTS: constituents,
        _WORD_COLUMNS: " ".join(_misc_keys(sentence).values()) or None,
        _SENTENCE_COLUMNS: json.dumps(columns, ensure_ascii=False) if columns else None,
        "probekit_label": label,
        "probekit_split": sentence.split or None,
    }


def misc_with_columns(sentence: Sentence) -> list[str | None]:
    """Return each word's MISC, followed by its word columns, as in ``SpaceAfter=No|ner=B-PER``."""
    items = [[misc] if misc else [] for misc in sentence.misc or [None] * len(sentence)]
    for name, key in _misc_keys(sentence).items():
        for own, value in zip(items, sentence.word_columns[name], strict=True):
            if value is not None:
                own.append(f"{key}={_quote(value)}")
    return ["|".join(own) or None for own in items]


def read_extras(comments: Mapping[str, str], misc: WordValues, place: str) -> dict[str, Any]:
    """Return the fields of a ``Sentence`` that its comments and MISC give."""
    own_misc, word_columns = _split_misc(misc, comments.get(_WORD_COLUMNS, "").split())
    sentence_columns = _sentence_columns(comments.get(_SENTENCE_COLUMNS), place)
    label = sentence_columns.pop("label", comments.get("probekit_label"))
    return {
        "misc": own_misc,
        "brackets": _brackets(comments.get(_BRACKETS), place),
        "constituents": _constituents(comments.get(_CONSTITUENTS), place),
        "word_columns": word_columns,
        "sentence_columns": sentence_columns,
        "label": label,
        "split": comments.get("probekit_split"),
        "tagger": comments.get("tagger"),
        "tagged": tuple(comments.get("tagged", "").split()),
    }


def _misc_keys(sentence: Sentence) -> dict[str, str]:
    """A column's key is its name, with full stops after it if MISC has that key already."""
    items = (item for misc in sentence.misc or () if misc for item in misc.split("|"))
    taken = {item.partition("=")[0] for item in items} if sentence.word_columns else set()
    keys = {}
    for name in sentence.word_columns:
        keys[name] = name
        while keys[name] in taken:
            keys[name] += "."
    return keys


def _split_misc(misc: WordValues, keys: Sequence[str]) -> tuple[WordValues, dict[str, WordValues]]:
    if not keys:
        return misc, {}
    remaining = []
    found = []  # for each word, its values by key
    for field in misc:
        items = [item.partition("=") for item in field.split("|")] if field else []
        found.append({key: unquote(value) for key, _, value in items if key in keys})
        remaining.append("|".join("".join(item) for item in items if item[0] not in keys) or None)
    columns = {key.rstrip("."): tuple(values.get(key) for values in found) for key in keys}
    return tuple(remaining), columns


def _brackets(comment: str | None, place: str) -> tuple[tuple[int, int], ...] | None:
    if comment is None:
        return None
    spans = _matches(_SPAN, comment, _malformed(place, _BRACKETS, "0:3 1:3"))
    return tuple((int(span[1]), int(span[2])) for span in spans)


def _constituents(comment: str | None, place: str) -> tuple[Constituent, ...] | None:
    if comment is None:
        return None
    spans = _matches(f"{_SPAN}:(.+)", comment, _malformed(place, _CONSTITUENTS, "0:3:S 1:3:VP"))
    return tuple((int(span[1]), int(span[2]), unquote(span[3])) for span in spans)


def _matches(pattern: str, comment: str, error: InputError) -> list[re.Match[str]]:
    matches = [re.fullmatch(pattern, item) for item in comment.split()]
    if not all(matches):
        raise error
    return [match for match in matches if match]


def _sentence_columns(comment: str | None, place: str) -> dict[str, str]:
    if comment is None:
        return {}
    malformed = _malformed(place, _SENTENCE_COLUMNS, '{"genre": "news"}')
    try:
        columns = json.loads(comment)
    except (ValueError, RecursionError) as error:
        raise malformed from error
    if not isinstance(columns, dict):
        raise malformed
    if not all(isinstance(text, str) and not NOT_TEXT.search(text) for text in columns.values()):
        raise malformed
    return columns


def _malformed(place: str, key: str, example: str) -> InputError:
    return InputError(f"{place}: {key} is not like `{example}`. Mend or remove it.")


def _quote(value: str) -> str:
    return _TO_QUOTE.sub(lambda match: quote(match[0]), value)
