"""The probing files of SentEval (Conneau et al. 2018)."""

from collections.abc import Iterator
from pathlib import Path

from probekit.runtime.errors import InputError, argument
from probekit.runtime.textfiles import read_lines
from probekit.text.readers.plain import split_tokens
from probekit.text.sentence import Sentence

_SPLITS = {"tr": "train", "va": "dev", "te": "test"}


def read_senteval(path: Path) -> Iterator[Sentence]:
    for number, line in read_lines(path):
        if not line.strip():
            continue
        if not is_senteval_row(line):
            raise InputError(
                f"{path}:{number}: a SentEval row has tr, va or te, then a label, and last the "
                "sentence, separated by tabs. Mend the row, or choose another "
                f"{argument('format')}."
            )
        split, label, *_, text = _fields(line)
        words = tuple(split_tokens(text))
        place = f"{path.name}:{number}"
        yield Sentence(words, label=label, split=_SPLITS[split], id=place)


def is_senteval_row(line: str) -> bool:
    fields = _fields(line)
    return len(fields) >= 3 and fields[0] in _SPLITS and bool(fields[1])


def _fields(line: str) -> list[str]:
    return [field.strip(" ") for field in line.rstrip("\t ").split("\t")]
