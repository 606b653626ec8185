"""Readers for plain text: one sentence a line, tokenised lines, and running prose."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path

from probekit.runtime.limits import LINE_CHARACTERS, too_long
from probekit.runtime.textfiles import read_lines
from probekit.text.sentence import Sentence
from probekit.text.writing import Writing

_LONG_PARAGRAPH = 20_000  # characters; the parser's memory grows with the length of its input
_TOKEN = re.compile(r"[^ \t\r\n]+")
_SENTENCE_END = re.compile(r"""[.!?]["'\u2019\u201d)\]]*\s*$""")


@dataclass(frozen=True)
class RawText:
    """Text that is yet to be tokenised: one sentence or, if ``prose``, any number of them.

    Its ``label``, ``split`` and ``sentence_columns`` pass to the sentence.
    """

    text: str
    id: str
    prose: bool = False
    _: KW_ONLY
    label: str | None = None
    split: str | None = None
    sentence_columns: Mapping[str, str] = field(default_factory=dict, hash=False)

    def as_sentence(self, words: Sequence[str]) -> Sentence:
        """Return the sentence that it is, once it has been split into these words."""
        return Sentence(
            tuple(words),
            sentence_columns=self.sentence_columns,
            label=self.label,
            split=self.split,
            id=self.id,
            _writing=Writing.in_text(words, self.text),
        )


def read_sentence_lines(path: Path) -> Iterator[RawText]:
    for number, line in read_lines(path):
        if line.strip():
            yield RawText(line, f"{path.name}:{number}")


def read_token_lines(path: Path) -> Iterator[Sentence]:
    for line in read_sentence_lines(path):
        yield Sentence(tuple(split_tokens(line.text)), id=line.id)


def split_tokens(line: str) -> list[str]:
    """Split at spaces, tabs and line breaks only, since a token may hold a no-break space."""
    return _TOKEN.findall(line)


def read_prose(path: Path) -> Iterator[RawText]:
    """Yield paragraphs. A very long one is cut after a line that ends a sentence."""
    lines: list[str] = []
    first = size = 0
    for number, line in read_lines(path):
        if line.strip():
            first = first if lines else number
            lines.append(line)
            size = size + len(line) + 1
            if size > LINE_CHARACTERS + 1:
                raise too_long(f"{path}:{first}", "paragraph", "Break it with blank lines")
        if lines and (not line.strip() or (size > _LONG_PARAGRAPH and ends_sentence(line))):
            yield RawText(" ".join(lines), f"{path.name}:{first}", prose=True)
            lines = []
            size = 0
    if lines:
        yield RawText(" ".join(lines), f"{path.name}:{first}", prose=True)


def ends_sentence(line: str) -> bool:
    return _SENTENCE_END.search(line) is not None
