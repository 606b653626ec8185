"""Reading tagged text: a sentence on each line, written as ``The/DT kettle/NN``."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from probekit.runtime.errors import InputError, argument
from probekit.runtime.textfiles import first_lines, read_lines
from probekit.text.readers.layouts import tag_column_name
from probekit.text.readers.plain import split_tokens
from probekit.text.readers.preview import share
from probekit.text.sentence import COLUMNS, Sentence
from probekit.text.trees.brackets import unescape

_JOINERS = "/_|"


def read_tagged(path: Path) -> Iterator[Sentence]:
    """The tags become ``pos`` if they are the universal ones, and ``ner`` if they mark entities."""
    sample = [token for _, line in first_lines(path) for token in split_tokens(line)]
    joiner = find_joiner(sample) or _JOINERS[0]
    pairs = [token.rpartition(joiner) for token in sample]
    if share(_is_tagged(word, joiner) for word, _, _ in pairs) > 0.8 and len(pairs) > 2:
        raise InputError(
            f"{path}: the words have several labels each, as in {sample[0][:50]!r}. Put a word on "
            f"each line, with tabs between its labels, and name them with {argument('columns')}."
        )
    name = tag_column_name([tag for _, _, tag in pairs]) or "tag"
    for number, line in read_lines(path):
        if line.strip():
            words, tags = _split_line(f"{path}:{number}", line, joiner)
            labels: dict[str, Any] = {name: tags}
            if name not in COLUMNS:
                labels = {"word_columns": labels}
            yield Sentence(words, id=f"{path.name}:{number}", **labels)


def find_joiner(tokens: Sequence[str]) -> str | None:
    """Return the sign that joins most of these tokens to a tag, if there is one."""
    shares = {sign: share(_is_tagged(token, sign) for token in tokens) for sign in _JOINERS}
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] > 0.5 else None


def _is_tagged(token: str, joiner: str) -> bool:
    word, _, tag = token.rpartition(joiner)
    return bool(word and tag)


def _split_line(place: str, line: str, joiner: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    words = []
    tags = []
    for token in split_tokens(line):
        if not _is_tagged(token, joiner):
            raise InputError(
                f"{place}: {token[:50]!r} is not a word with its tag. "
                f"Write each as in kettle{joiner}NN, with a sentence on each line."
            )
        word, _, tag = token.rpartition(joiner)
        words.append(unescape(word))
        tags.append(tag)
    return tuple(words), tuple(tags)
