"""Reading and writing CoNLL-U. What is read can be written again with nothing lost."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, groupby
from pathlib import Path

from probekit.runtime.errors import InputError, argument
from probekit.runtime.limits import SENTENCE_WORDS, check_words
from probekit.runtime.textfiles import NumberedLine, read_lines, warn_once
from probekit.text.readers.conllu_extras import (
    WordValues,
    misc_with_columns,
    own_comments,
    read_extras,
)
from probekit.text.sentence import Remainder, Sentence
from probekit.text.writing import NO_SPACE, Token, Writing, space_after, spaces_after

FIELD_NAMES = ("id", "form", "lemma", "pos", "tag", "feats", "head", "dep", "deps", "misc")

_FIELDS = len(FIELD_NAMES)
_ID, _FORM, _LEMMA, _UPOS, _XPOS, _FEATS, _HEAD, _DEPREL, _DEPS, _MISC = range(_FIELDS)
_RANGE = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")
_EMPTY_NODE = re.compile(r"[0-9]{1,9}\.[0-9]{1,9}")
_UNWRITABLE = re.compile(r"[\t\r\n]|^ | $")
_NUMBER = re.compile(r"[0-9]{1,9}")

ConlluRow = list[str]


def read_conllu(path: Path) -> Iterator[Sentence]:
    for blank, lines in groupby(read_lines(path), key=lambda item: not item[1].strip()):
        if not blank and (sentence := _parse(path, lines)):
            yield sentence


def is_word_id(row_id: str) -> bool:
    """Tell whether a row with this ID is a word, and not a multiword token or an empty node."""
    return row_id.isdigit() or not (_RANGE.fullmatch(row_id) or _EMPTY_NODE.fullmatch(row_id))


def _parse(path: Path, lines: Iterator[NumberedLine]) -> Sentence | None:
    comment_lines: list[str] = []
    rows: dict[int, ConlluRow] = {}
    words = 0
    first = next(lines)
    for number, line in chain([first], lines):
        if line.startswith("#"):
            comment_lines.append(line)
            continue
        rows[number] = row = _split_row(path, number, line)
        words += is_word_id(row[_ID])
        if words > SENTENCE_WORDS:
            break  # since the rest may not fit in memory
    check_words(words, f"{path}:{first[0]}")
    return sentence_from_rows(path, first[0], comment_lines, rows, {})


def sentence_from_rows(
    path: Path,
    start: int,
    comment_lines: Sequence[str],
    rows: Mapping[int, ConlluRow],
    word_columns: Mapping[str, WordValues],
) -> Sentence | None:
    """Make the sentence that begins on line ``start``, from its rows by their line numbers.

    Comments alone are no sentence.
    """
    words: dict[int, ConlluRow] = {}
    ranges: dict[int, ConlluRow] = {}
    empty_nodes: list[ConlluRow] = []
    for number, row in rows.items():
        if row[_ID] == str(len(words) + 1):
            words[number] = row
        elif _RANGE.fullmatch(row[_ID]):
            ranges[number] = row
        elif _EMPTY_NODE.fullmatch(row[_ID]):
            empty_nodes.append(row)
        else:
            raise _wrong_id(path, number, row, expected=len(words) + 1)
    if not words:
        return None
    columns = list(zip(*words.values(), strict=True))
    if not {"_", "0", *columns[_ID]}.issuperset(columns[_HEAD]):
        for number, row in words.items():
            _check_head(path, number, row, len(words))

    def column(index: int) -> WordValues:
        return tuple([None if value == "_" else value for value in columns[index]])

    comments = dict(map(_key_and_value, comment_lines))
    extras = read_extras(comments, column(_MISC), f"{path}:{start}")
    extras["word_columns"].update(word_columns)
    tokens = _tokens(path, columns[_FORM], columns[_MISC], ranges)
    return Sentence(
        columns[_FORM],
        lemma=column(_LEMMA),
        pos=column(_UPOS),
        tag=column(_XPOS),
        feats=column(_FEATS),
        head=tuple([None if head == "_" else int(head) for head in columns[_HEAD]]),
        dep=column(_DEPREL),
        id=comments.get("sent_id") or f"{path.name}:{start}",
        _writing=_writing(path, tokens, comments.get("text")),
        _remainder=Remainder(comment_lines, column(_DEPS), [*ranges.values(), *empty_nodes]),
        **extras,
    )


def _key_and_value(comment: str) -> tuple[str, str]:
    key, _, value = comment[1:].partition("=")
    return key.strip(), value.strip(" \t")


def _split_row(path: Path, number: int, line: str) -> ConlluRow:
    row = line.rstrip("\t ").split("\t")
    if " " in line:
        row = [field.strip(" ") for field in row]
    if len(row) != _FIELDS:
        raise InputError(
            f"{path}:{number}: a CoNLL-U row has {_FIELDS} tab-separated fields, but this one "
            f"has {len(row)}. Mend the row or, if the file has other columns, use "
            f"{argument('format', 'columns')}."
        )
    if "" in row:
        raise InputError(
            f"{path}:{number}: field {row.index('') + 1} is empty. Write _ for no value."
        )
    return row


def _wrong_id(path: Path, number: int, row: ConlluRow, *, expected: int) -> InputError:
    return InputError(
        f"{path}:{number}: expected word {expected}, but the ID is {row[_ID]!r}. "
        "Number each sentence's words from 1, and put a blank line between sentences."
    )


def _check_head(path: Path, number: int, row: ConlluRow, words: int) -> None:
    head = row[_HEAD]
    if head != "_" and not (_NUMBER.fullmatch(head) and int(head) <= words):
        raise InputError(
            f"{path}:{number}: the HEAD is {head!r}, in a sentence of {words} words. "
            "Give a word's ID, 0 for the root, or _ if it is unknown."
        )


def _tokens(
    path: Path, forms: tuple[str, ...], misc: Sequence[str], ranges: Mapping[int, ConlluRow]
) -> list[Token]:
    """Group the words into tokens, each with the space that MISC gives it."""
    singles = list(map(_token, forms, map(space_after, misc)))
    tokens: list[Token] = []
    done = 0
    for number, row in ranges.items():
        first, last = map(int, row[_ID].split("-"))
        if not done < first <= last <= len(forms):
            raise InputError(
                f"{path}:{number}: the multiword token {row[_ID]} overlaps another, or leaves its "
                f"sentence of {len(forms)} words. Give the IDs of its first and its last word."
            )
        tokens += singles[done : first - 1]
        tokens.append(Token(row[_FORM], forms[first - 1 : last], space_after(row[_MISC])))
        done = last
    return tokens + singles[done:]


@lru_cache(maxsize=2**13)
def _token(form: str, space: str) -> Token:
    """Frequent words share their tokens, which spares the garbage collector."""
    return Token(form, (form,), space)


def _writing(path: Path, tokens: Sequence[Token], text: str | None) -> Writing:
    """``SpaceAfter=No`` says where there is no space, and ``# text`` what stands elsewhere."""
    spaces = spaces_after([token.form for token in tokens], text) if text else None
    if spaces is None:
        if text:
            warn_once(
                f"{path}: some sentences' `# text` is not spelt as their tokens are. For those, "
                f"the tokens are used, with a space after each that lacks {NO_SPACE}."
            )
        return Writing.of(tokens)
    return Writing.of(
        [
            token if token.space_after in ("", space) else token._replace(space_after=space)
            for token, space in zip(tokens, spaces, strict=True)
        ]
    )


def format_conllu(sentence: Sentence) -> str:
    """Return the sentence as a block of lines, with its closing blank line."""
    rows = map("\t".join, _rows(sentence))
    return "\n".join([*_comments(sentence), *rows]) + "\n\n"


def _comments(sentence: Sentence) -> list[str]:
    """Keep the input's comments in their order, with the sentence's own values in them."""
    own = own_comments(sentence)
    unwritten = {key: f"# {key} = {value}" for key, value in own.items() if value is not None}
    lines = []
    for line in sentence._remainder.comments:
        key, _ = _key_and_value(line)
        if key == "text":  # which the tokens may not spell
            unwritten.pop(key, None)
            lines.append(line)
        elif key in unwritten:
            lines.append(unwritten.pop(key))
        elif key not in own:
            lines.append(line)
    return [*lines, *unwritten.values()]


def _rows(sentence: Sentence) -> list[ConlluRow]:
    s = sentence
    misc = misc_with_columns(s)
    columns = [s.words, s.lemma, s.pos, s.tag, s.feats, s.head, s.dep, s._remainder.deps, misc]
    rows = {row[_ID]: list(row) for row in s._remainder.rows}
    for index in range(len(s)):
        values = [index + 1, *(column[index] if column else None for column in columns)]
        rows[str(index + 1)] = ["_" if value in (None, "") else str(value) for value in values]
        _check_writable(s, rows[str(index + 1)])
    if s._writing:
        _mark_missing_spaces(rows, s._writing)
    return sorted(rows.values(), key=_order)


def _check_writable(sentence: Sentence, row: ConlluRow) -> None:
    if unfit := next(filter(_UNWRITABLE.search, row), None):
        raise InputError(
            f"Sentence {sentence.id}: CoNLL-U cannot hold {unfit!r:.50}, which has a tab, a line "
            "break or a space at one end. Remove that from the input."
        )


def _mark_missing_spaces(rows: Mapping[str, ConlluRow], writing: Writing) -> None:
    first = 1
    for token in writing.tokens[:-1]:
        last = first + len(token.words) - 1
        row = rows.get(f"{first}-{last}") or rows[str(last)]
        misc = [] if row[_MISC] == "_" else row[_MISC].split("|")
        if not token.space_after and NO_SPACE not in misc:
            row[_MISC] = "|".join([*misc, NO_SPACE])
        first = last + 1


def _order(row: ConlluRow) -> tuple[int, int]:
    """A range stands before its first word, and an empty node after the word that it follows."""
    if match := _RANGE.fullmatch(row[_ID]):
        return int(match[1]), -1
    word, _, node = row[_ID].partition(".")
    return int(word), int(node or 0)
