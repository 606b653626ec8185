"""The sentences of SNLI files: JSON lines, or tab-separated with a header and no quoting."""

import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from probekit.corpus.plain import RawText
from probekit.errors import InputError
from probekit.textfiles import read_lines

_NOT_TEXT = re.compile(r"[\0\ud800-\udfff]")  # JSON can spell these, and UTF-8 text cannot
_NAMES = (("sentence1", "sentence2"), ("premise", "hypothesis"))


def sentence_keys(keys: Collection[str]) -> tuple[str, str] | None:
    """Return the keys that name the premise and the hypothesis, if there are such."""
    spelt = {key.lower(): key for key in keys}
    return next(((spelt[a], spelt[b]) for a, b in _NAMES if a in spelt and b in spelt), None)


def read_snli(path: Path) -> Iterator[RawText]:
    """Yield the premise and the hypothesis of every pair, whatever its label, repeats included."""
    for number, record in _records(path):
        for key, role in zip(_require_keys(f"{path}:{number}", record), _NAMES[1], strict=True):
            text = record[key]
            if not isinstance(text, str) or not text.strip() or _NOT_TEXT.search(text):
                raise InputError(
                    f"{path}:{number}: {key} is {text!r}, not a sentence. Mend or remove the line."
                )
            yield RawText(text, f"{record.get('pairID') or f'{path.name}:{number}'}/{role}")


def _records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    lines = ((number, line) for number, line in read_lines(path) if line.strip())
    number, first = next(lines, (0, ""))
    if first.lstrip().startswith("{"):
        yield number, _json_record(f"{path}:{number}", first)
        yield from ((n, _json_record(f"{path}:{n}", line)) for n, line in lines)
    elif first:
        header = [name.strip() for name in first.split("\t")]
        keys = _require_keys(f"{path}:{number}", header)
        needed = 1 + max(map(header.index, keys))
        for number, line in lines:
            fields = line.split("\t")
            # Rows may stop short of the last annotators' labels.
            if len(fields) < needed or any(fields[len(header) :]):
                raise InputError(
                    f"{path}:{number}: the row has {len(fields)} tab-separated fields, but the "
                    f"header has {len(header)}. Mend or remove the line."
                )
            yield number, dict(zip(header, fields, strict=False))


def _json_record(place: str, line: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{place}: not valid JSON ({error}). Mend or remove the line.") from error
    if not isinstance(record, dict):
        raise InputError(f"{place}: expected a JSON object. Give one pair on each line.")
    return record


def _require_keys(place: str, keys: Collection[str]) -> tuple[str, str]:
    if found := sentence_keys(keys):
        return found
    raise InputError(
        f"{place}: an SNLI file has the fields sentence1 and sentence2 (or premise and "
        "hypothesis), as JSON keys or in a tab-separated header, and this line does not. "
        "Rename the fields or, if this is no SNLI file, choose its --format."
    )
