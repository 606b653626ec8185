"""The input formats, and which of them a file is taken to be in."""

import logging
import re
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from pathlib import Path

from probekit.corpus.conllu import read_conllu
from probekit.corpus.plain import (
    RawText,
    ends_sentence,
    read_prose,
    read_sentence_lines,
    read_token_lines,
)
from probekit.corpus.snli import read_snli, sentence_keys
from probekit.errors import InputError
from probekit.sentence import Sentence
from probekit.textfiles import read_lines

_log = logging.getLogger(__name__)

READERS: dict[str, Callable[[Path], Iterator[Sentence | RawText]]] = {
    "conllu": read_conllu,
    "lines": read_sentence_lines,
    "tokens": read_token_lines,
    "prose": read_prose,
    "snli": read_snli,
}
_SUFFIXES = {".conllu": "conllu", ".conll": "conllu", ".jsonl": "snli", ".tsv": "snli"}
_DESCRIPTIONS = {
    "conllu": "CoNLL-U",
    "snli": "a table of SNLI pairs",
    "prose": "hard-wrapped prose",
    "tokens": "text that is already tokenised",
}
_CONLLU_ROW = re.compile(r"[0-9][-.0-9]*(\t[^\t]*){9}")
_SPACED_END = re.compile(r" [.!?]\s*$")


def assume_format(path: Path) -> str:
    """Go by the suffix, and speak up if the start of the file suggests otherwise."""
    if known := _SUFFIXES.get(Path(path.name.lower().removesuffix(".gz")).suffix):
        return known
    lines = list(islice((line for _, line in read_lines(path) if line.strip()), 300))
    if lines and sentence_keys(lines[0].split("\t")):
        return "snli"  # which is released as .txt
    if likely := _resembles(lines):
        message = (
            f"{path} looks like {_DESCRIPTIONS[likely]}, but its name means one raw sentence a "
            f"line. If it is, use --format {likely}; if not, use --format lines."
        )
        if likely in ("conllu", "snli"):
            raise InputError(message)
        _log.warning(f"{message} It is read as lines.")
    return "lines"


def _resembles(lines: list[str]) -> str | None:
    if any(map(_CONLLU_ROW.fullmatch, lines)):
        return "conllu"
    if lines and (lines[0].startswith('{"') or sentence_keys(re.split('[,;"]', lines[0]))):
        return "snli"
    if sum(bool(_SPACED_END.search(line)) for line in lines) > len(lines) / 2:
        return "tokens"
    run_on = sum(not ends_sentence(a) and b.lstrip()[0].islower() for a, b in pairwise(lines))
    if run_on > len(lines) / 4 and any(map(ends_sentence, lines)):
        return "prose"
    return None
