"""Reading and writing CoNLL-U."""

import re
from collections.abc import Iterator
from itertools import chain, groupby
from pathlib import Path

from probekit.errors import InputError
from probekit.limits import check_words
from probekit.sentence import Sentence
from probekit.textfiles import read_lines

_FIELDS = 10
_NOT_A_WORD = re.compile(r"[0-9]+[-.][0-9]+")  # a multiword range, or an empty node
_NUMBER = re.compile(r"[0-9]{1,9}")


def read_conllu(path: Path) -> Iterator[Sentence]:
    for blank, lines in groupby(read_lines(path), key=lambda item: not item[1].strip()):
        if not blank and (sentence := _parse(path, lines)):
            yield sentence


def _parse(path: Path, lines: Iterator[tuple[int, str]]) -> Sentence | None:
    """Parse one block of lines. A block of comments alone is no sentence."""
    comments: dict[str, str] = {}
    rows: dict[int, list[str]] = {}
    first = next(lines)
    place = f"{path}:{first[0]}"
    for number, line in chain([first], lines):
        if line.startswith("#"):
            key, _, value = line[1:].partition("=")
            comments[key.strip()] = value.strip()
        elif fields := _word_fields(f"{path}:{number}", line, position=len(rows) + 1):
            rows[number] = fields
            check_words(len(rows), place)
    if not rows:
        return None
    for number, fields in rows.items():
        head = fields[6]
        if head != "_" and not (_NUMBER.fullmatch(head) and int(head) <= len(rows)):
            raise InputError(
                f"{path}:{number}: the HEAD is {head!r}, in a sentence of {len(rows)} words. "
                "Give a word's ID, 0 for the root, or _ if it is unknown."
            )

    def column(index: int) -> tuple[str | None, ...]:
        return tuple(None if fields[index] == "_" else fields[index] for fields in rows.values())

    return Sentence(
        tuple(fields[1] for fields in rows.values()),
        lemma=column(2),
        pos=column(3),
        tag=column(4),
        feats=column(5),
        head=tuple(None if head is None else int(head) for head in column(6)),
        dep=column(7),
        misc=column(9),
        brackets=_brackets(comments.get("bracket_spans"), place),
        label=comments.get("probekit_label"),
        split=comments.get("probekit_split"),
        id=comments.get("sent_id") or f"{path.name}:{first[0]}",
        tagger=comments.get("tagger"),
        tagged=tuple(comments.get("tagged", "").split()),
    )


def _brackets(comment: str | None, place: str) -> tuple[tuple[int, int], ...] | None:
    if comment is None:
        return None
    if not all(re.fullmatch(r"[0-9]{1,9}:[0-9]{1,9}", span) for span in comment.split()):
        raise InputError(f"{place}: bracket_spans is not like `0:3 1:3`. Mend or remove it.")
    return tuple((int(a), int(b)) for a, b in (span.split(":") for span in comment.split()))


def _word_fields(place: str, line: str, *, position: int) -> list[str] | None:
    """Split a row, which must be word number ``position`` if it is a word at all."""
    fields = [field.strip(" ") for field in line.rstrip("\t ").split("\t")]
    if len(fields) != _FIELDS:
        raise InputError(
            f"{place}: a CoNLL-U row has {_FIELDS} tab-separated fields, but this one has "
            f"{len(fields)}. Mend the row or, if the file is not CoNLL-U, choose its --format."
        )
    if "" in fields:
        raise InputError(f"{place}: field {fields.index('') + 1} is empty. Write _ for no value.")
    if _NOT_A_WORD.fullmatch(fields[0]):
        return None
    if fields[0] != str(position):
        raise InputError(
            f"{place}: expected word {position}, but the ID is {fields[0]!r}. "
            "Number each sentence's words from 1, and put a blank line between sentences."
        )
    return fields


def format_conllu(sentence: Sentence) -> str:
    """Return the sentence as a block of lines, with its closing blank line."""
    lines = [f"# sent_id = {' '.join(sentence.id.split())}", f"# text = {sentence.text}"]
    if sentence.tagger:
        lines += [f"# tagger = {sentence.tagger}", f"# tagged = {' '.join(sentence.tagged)}"]
    if sentence.brackets is not None:
        lines.append(f"# bracket_spans = {' '.join(f'{a}:{b}' for a, b in sentence.brackets)}")
    s = sentence
    own = {"probekit_label": s.label, "probekit_split": s.split}
    lines += [f"# {key} = {value}" for key, value in own.items() if value]
    columns = [s.words, s.lemma, s.pos, s.tag, s.feats, s.head, s.dep, None, s.misc]
    for index in range(len(sentence)):
        values = [column[index] if column else None for column in columns]
        lines.append("\t".join(["_" if v is None else str(v) for v in [index + 1, *values]]))
    return "\n".join(lines) + "\n\n"
