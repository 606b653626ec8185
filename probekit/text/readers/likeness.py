"""What the start of a file looks like: running text of some kind, or something else."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from probekit.runtime.textfiles import first_lines
from probekit.text.column_names import safe_name
from probekit.text.readers.conllu import FIELD_NAMES
from probekit.text.readers.frames import is_parquet
from probekit.text.readers.layouts import ColumnLayout, find_layout, tag_column_name
from probekit.text.readers.penn import COMMENT_MARKS
from probekit.text.readers.plain import ends_sentence, split_tokens
from probekit.text.readers.preview import Preview, preview_rows, share
from probekit.text.readers.senteval import is_senteval_row
from probekit.text.readers.tables import table_kind
from probekit.text.readers.tagged import find_joiner


class Likeness(NamedTuple):
    """``format`` reads such a file, if any does. Unless ``is_certain``, it may yet be text."""

    description: str
    format: str | None
    is_certain: bool


_CONLLU = Likeness("CoNLL-U", "conllu", is_certain=True)
_COLUMNS = Likeness("a word on each line", "columns", is_certain=True)
_PENN = Likeness("bracketed trees", "penn", is_certain=True)
_TAGGED = Likeness("words with their tags", "tagged", is_certain=True)
_SENTEVAL = Likeness("a SentEval file", "senteval", is_certain=True)
_TABLES = {
    "snli": Likeness("a table of sentence pairs", "snli", is_certain=True),
    "table": Likeness("a table", "table", is_certain=True),
}
PERHAPS_TABLE = _TABLES["table"]._replace(is_certain=False)
_PERHAPS_COLUMNS = _COLUMNS._replace(is_certain=False)

# Most lines of such a file have a match.
_UNREADABLE = {
    "markup": re.compile(r"^\s*</?[A-Za-z?!][^<>]*>|</\w+>\s*$"),
    "nested brackets": re.compile(r"^\s*\(\s*\(.*\)\s*$|^\s*(\(\w+ /|:\w[-\w]* )|^\s*\(<"),
    "fastText's labelled lines": re.compile(r"(^|\s)__label__"),
    "sentences with a label after @": re.compile(r"[.!?]@[a-z]+$"),
    "JSON": re.compile(r'^\s*(\[\s*["{\[]|"[^"]*"\s*:\s|[\[\]{}],?\s*$)'),
    "rows of numbers": re.compile(
        r"^\s*(\S+\s+)?(-?[0-9]+(\.[0-9]+)?(e-?[0-9]+)?([\s,]+|$)){3,99}"
    ),
}
_LINES = 300
_TOKENS = 500
_MARKUP_START = re.compile(r"\s*<(\?xml|!doctype|html)", re.IGNORECASE)
_CONLLU_LINE = re.compile(r"# sent_id =.*|[0-9][-.0-9]*(\t[^\t]*){9}")
_TREE_START = re.compile(r"\s*\(\s*+[^\s()]*\s*(\(|$)|\s*\([A-Z]+ [^\s()]+\)\s*$")
_TREE_PART = re.compile(r"\([^\s()]+\s+[^\s()]+\s*\)|\([^\s()]*|\)")
_LABEL_AT_AN_END = re.compile(r'^[-\w.]+[,;|]["A-Za-z]|[^\s0-9][,;|]"?[-\w.]+"?$', re.ASCII)
_LEADING_LABEL = re.compile(r"([-+]?[0-9]|[A-Z]+:[a-z]+) ")  # as in copies of SST and in TREC
_SEVERAL_WORDS = re.compile(r" (?![0-9]+$)")  # but not an ID such as "Sentence: 1"
_FULL_STOP = re.compile(r"[.!?\u3002]")
_SPACED_END = re.compile(r" [.!?]\s*$")
_INNER_END = re.compile(r"[a-z]{3}[.!?] +[A-Z]")


def other_than_text(path: Path) -> Likeness | None:
    """Return what a file looks like, or None if it looks like running text."""
    kind = table_kind(path)
    if kind == "snli" or (kind and is_parquet(path)):
        return _TABLES[kind]
    numbered = first_lines(path, _LINES)
    lines = [line for _, line in numbered]
    if not lines:
        return None
    if is_senteval_row(lines[0]):
        return _SENTEVAL
    if _is_penn(lines):
        return _PENN
    preview = preview_rows(numbered)
    is_json = lines[0].lstrip().startswith(('{"', "[{"))
    if _has_word_rows(preview) and not is_json and (likeness := _word_rows(preview, kind)):
        return likeness
    if any(map(_CONLLU_LINE.fullmatch, lines)):
        return _CONLLU if word_format(preview) == "conllu" else _COLUMNS
    return _TABLES[kind] if kind else _other_lines(lines)


def word_format(preview: Preview) -> str:
    """Choose the reader for a file that has a word on each line. Plain CoNLL-U has its own."""
    if not preview.blocks:
        return "conllu"
    if preview.header_line or preview.is_quoted:
        return "columns"
    layout = find_layout(preview)
    if layout.known and layout.fits(preview.rows[0]):
        is_conllu = layout.names == FIELD_NAMES and preview.dialect.separator == "\t"
    else:  # it may be broken CoNLL-U, whose reader names the row at fault
        is_conllu = len(preview.rows[0]) == len(FIELD_NAMES)
    return "conllu" if is_conllu else "columns"


def kind_of_text(path: Path) -> str | None:
    """Return "tokens" or "prose" if running text looks like either."""
    lines = [line for _, line in first_lines(path, _LINES)]
    if share(map(_SPACED_END.search, lines)) > 0.5:
        return "tokens"
    run_on = sum(not ends_sentence(a) and b.lstrip()[0].islower() for a, b in pairwise(lines))
    wrapped = run_on > len(lines) / 4 and any(map(ends_sentence, lines))
    return "prose" if wrapped or share(map(_INNER_END.search, lines)) > 0.5 else None


def _is_penn(lines: Sequence[str]) -> bool:
    """In trees, next to nothing is left once the labels and the tagged words are taken out."""
    trees = [line for line in lines if not line.startswith(COMMENT_MARKS)]
    if not any(map(_TREE_START.match, trees[:10])):
        return False
    text = " ".join(trees)
    tagged_words = sum(len(part.split()) > 1 for part in _TREE_PART.findall(text))
    return tagged_words > 2 * len(_TREE_PART.sub(" ", text).split())


def _has_word_rows(preview: Preview) -> bool:
    """Tell whether the rows line up, and hold single words."""
    widths = [len(row) for row in preview.rows]
    if share(not any(map(_SEVERAL_WORDS.search, row)) for row in preview.rows) <= 0.5:
        return False
    if share(width == preview.block_widths[0] for width in widths) > 0.75:
        return True
    alike = [len(a) == len(b) for block in preview.blocks for a, b in pairwise(block)]
    return len(alike) >= 5 and share(alike) > 0.75  # as where each predicate has a column


def _word_rows(preview: Preview, table: str | None) -> Likeness | None:
    """Judge rows that line up. Short sentences and lists of words may do so too."""
    layout = find_layout(preview)
    width = min(preview.block_widths)
    has_breaks = len(preview.blocks) > 1 and any(len(block) > 1 for block in preview.blocks)
    has_stops = any(map(_FULL_STOP.fullmatch, preview.column(layout.names.index("form"))))
    if preview.header_line:
        is_divided = has_breaks or _has_sentence_ids(preview, layout)
        if has_stops or (is_divided and "text" not in map(safe_name, preview.headings)):
            return _COLUMNS
        return _TABLES[table] if table else PERHAPS_TABLE
    if preview.headings or (layout.known and layout.names[0] == "id" and width > 2):
        return _CONLLU if word_format(preview) == "conllu" else _COLUMNS
    if table:
        return None
    if width == 1:
        return _PERHAPS_COLUMNS if has_stops else None
    has_tabs = preview.dialect.separator == "\t"
    if layout.known and (has_tabs or len(preview.rows) > 1):
        return _COLUMNS
    has_tags = any(tag_column_name(preview.column(index)) for index in range(width))
    are_sentences = share(ends_sentence(row[-1]) for row in preview.rows) > 0.5
    if not are_sentences and (has_breaks or has_stops or (has_tags and len(preview.rows) > 2)):
        return _PERHAPS_COLUMNS
    return None


def _has_sentence_ids(preview: Preview, layout: ColumnLayout) -> bool:
    """A column named "sentence" may instead hold sentences, in a script that has no spaces."""
    if "sent_id" not in layout.names:
        return False
    return "".join(preview.column(layout.names.index("sent_id"))).isascii()


def _start_with_labels(lines: Sequence[str]) -> bool:
    """Labels repeat, as the numbers of a list do not."""
    starts = {line.partition(" ")[0] for line in lines}
    return all(map(_LEADING_LABEL.match, lines)) and len(starts) <= len(lines) / 2


def _other_lines(lines: Sequence[str]) -> Likeness | None:
    if _MARKUP_START.match(lines[0]):
        return Likeness("markup", None, is_certain=False)
    for description, pattern in _UNREADABLE.items():
        if share(map(pattern.search, lines)) > 0.5:
            return Likeness(description, None, is_certain=False)
    if _start_with_labels(lines):
        return Likeness("sentences that each start with a label", None, is_certain=False)
    tokens = [token for line in lines for token in split_tokens(line)]
    if find_joiner(tokens[:_TOKENS]):
        is_list = len(tokens) == len(lines)
        return Likeness("a list of joined fields", None, is_certain=False) if is_list else _TAGGED
    cells = [line.strip().split("\t") for line in lines]
    are_words = share(" " not in "".join(row) for row in cells) > 0.5
    if share(len(row) > 1 for row in cells) > 0.5:
        return None if are_words and len(set(map(len, cells))) > 2 else PERHAPS_TABLE
    return PERHAPS_TABLE if share(map(_LABEL_AT_AN_END.search, lines)) > 0.5 else None
