"""Minimal pairs: BLiMP as published (Warstadt et al. 2020), or any table of them."""

import logging
import os
import re
import reprlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from numbers import Integral
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from probekit.runtime.archives import list_members, plain_name
from probekit.runtime.errors import InputError, argument, check_choice
from probekit.runtime.limits import check_words
from probekit.runtime.paths import PathLike, input_path
from probekit.text.column_names import safe_name
from probekit.text.readers.cells import NOT_TEXT, as_label, is_missing
from probekit.text.readers.delimited import looks_like_a_name
from probekit.text.readers.frames import is_records
from probekit.text.readers.plain import RawText
from probekit.text.readers.records import Fields, Records, TableRules, file_records, frame_records
from probekit.text.sentence import Sentence

# Files, folders or zip archives; or a data frame or other records; or tuples (good, bad).
GivenPairs = PathLike | Iterable[PathLike | Mapping[str, Any] | tuple[str, str]]

_log = logging.getLogger(__name__)
_SENTENCE_COLUMNS = (
    ("sentence_good", "sentence_bad"),
    ("good_sentence", "bad_sentence"),
    ("good", "bad"),
    ("grammatical", "ungrammatical"),
    ("acceptable", "unacceptable"),
)
_PHENOMENON_COLUMNS = ("phenomenon", "linguistics_term")
_ID_COLUMNS = ("id", "pairid", "pair_id")
_BLIMP_TERMS = {"s-selection": "argument_structure"}  # as in the paper's twelve phenomena
_TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".parquet")
_UNSEEN = re.compile(r"[\x1b\xa0\xad\u200b\u202f\ufeff]")
_NO_DATA = re.compile(r"\.|readme|licen[cs]e")  # how the name of such a file starts

_MARKS = r"!-/:-@\[-`{-~¡«»¿\u2010-\u2027\u3001\u3002\uff01\uff0c\uff1f"
_CLITIC = r"(?:n['\u2019]t|['\u2019](?:s|re|ve|ll|d|m))\b"
_WORD = re.compile(rf"(?<=\w){_CLITIC}|[^\s{_MARKS}]+?(?={_CLITIC})|[^\s{_MARKS}]+|\S")


@dataclass(frozen=True, kw_only=True)
class PairSettings:
    """Which minimal pairs are read.

    ``paradigms`` and ``phenomena`` keep only the pairs that any of them names. ``sample`` is the
    number of pairs to draw from each paradigm. ``columns`` names the columns of a table that has
    no header. Names are given as a list, or joined by commas.
    """

    sample: int | None = None
    paradigms: str | Sequence[str] | None = None
    phenomena: str | Sequence[str] | None = None
    columns: str | Sequence[str] | None = None

    def __post_init__(self) -> None:
        is_count = isinstance(self.sample, Integral) and not isinstance(self.sample, bool)
        if self.sample is not None and (not is_count or self.sample < 1):
            raise InputError(
                f"{argument('sample')} must be a whole number of at least 1, not {self.sample!r}."
            )
        for name in "paradigms", "phenomena", "columns":
            listed_names(name, getattr(self, name))


@dataclass(frozen=True, kw_only=True)
class MinimalPair:
    """``weight`` is how many of the input's pairs it stands for, which is 1 if all are used."""

    good: Sentence
    bad: Sentence
    id: str
    paradigm: str | None = None
    phenomenon: str | None = None
    weight: float = 1.0


class _Row(NamedTuple):
    place: str
    good: str
    bad: str
    id: str
    paradigm: str | None
    phenomenon: str | None


def read_minimal_pairs(given: GivenPairs, settings: PairSettings, seed: int) -> list[MinimalPair]:
    """Return the chosen pairs in the order of the input.

    A paradigm's sample depends on no other paradigm, and a larger sample holds a smaller one.
    """
    tables = _tables(given, listed_names("columns", settings.columns))
    rows = [row for table in tables for row in _rows(table, is_alone=len(tables) == 1)]
    rows = _chosen(rows, settings)
    if odd := next((row for row in rows if _UNSEEN.search(row.good + row.bad)), None):
        _log.warning(
            f"{odd.place}: a sentence has a no-break space or an invisible character, which a "
            "model reads as it is. Remove such characters, unless they are meant."
        )
    weights = _draw(rows, settings.sample, seed)
    return [_as_pair(row, weights[number]) for number, row in enumerate(rows) if number in weights]


def pair_files(given: GivenPairs) -> list[Path]:
    """Return the files, folders or archives that are named. Pairs from Python have none."""
    named = [given] if isinstance(given, str | os.PathLike) else given
    if not isinstance(named, Sequence):
        return []
    return [input_path(each) for each in named if isinstance(each, str | os.PathLike)]


def listed_names(name: str, given: str | Sequence[str] | None) -> list[str]:
    """Read an argument that takes names as a list, or joined by commas."""
    items = [given] if isinstance(given, str) else given or []
    if not isinstance(items, Sequence) or not all(isinstance(item, str) for item in items):
        raise InputError(f"{argument(name)} must be a name or a list of them, not {given!r}.")
    return [part.strip() for item in items for part in item.split(",")]


def sentences_of(pairs: Iterable[MinimalPair]) -> list[Sentence]:
    """Return each pair's good sentence, and then its bad one."""
    return [sentence for pair in pairs for sentence in (pair.good, pair.bad)]


def _tables(given: GivenPairs, columns: Sequence[str]) -> list[Records]:
    needed = frozenset([*chain(*_SENTENCE_COLUMNS), "paradigm", *_PHENOMENON_COLUMNS])
    rules = TableRules(is_header=_is_header, needed=needed)
    if is_records(given):
        return [frame_records(given, rules)]
    items: list[Any] = [given]
    if isinstance(given, Iterable) and not isinstance(given, str):
        items = list(given)
    if not items:
        raise InputError("No pairs were given. Name at least one file, or give a pair.")
    if all(isinstance(item, str | os.PathLike) for item in items):
        files = [file for item in items for file in _files_in(input_path(item))]
        return [file_records(file, rules, columns) for file in files]
    return [frame_records([_as_record(item) for item in items], rules)]


def _as_record(item: object) -> Mapping[str, Any]:
    if isinstance(item, Mapping):
        return item
    if isinstance(item, tuple | list) and len(item) == 2:
        return {"good": item[0], "bad": item[1]}
    raise InputError(
        f"The pairs cannot be or hold {reprlib.repr(item)}. Give only paths, or a data frame, or "
        "dictionaries, or tuples such as ('Dogs bark.', 'Dogs barks.')."
    )


def _files_in(path: Path) -> list[Path]:
    """A folder or an archive stands for its tables. BLiMP keeps them in a folder named data."""
    inside = sorted(path.iterdir()) if path.is_dir() else list_members(path)
    if inside is None:
        return [path]
    inside = [file for file in inside if not _NO_DATA.match(plain_name(file))]
    tables = [file for file in inside if plain_name(file).endswith(_TABLE_SUFFIXES)]
    if tables or len(inside) == 1:
        if others := [file.name for file in inside if tables and file not in tables]:
            _log.warning(f"{path}: only its tables are read, and not {reprlib.repr(others)}.")
        return tables or _files_in(inside[0])
    if (path / "data").is_dir():
        return _files_in(path / "data")
    raise InputError(
        f"{path} holds no file that ends in {', '.join(_TABLE_SUFFIXES)}. Name the files of pairs."
    )


def _is_header(cells: Sequence[str]) -> bool:
    return _sentence_columns([safe_name(c) for c in cells if looks_like_a_name(c)]) is not None


def _sentence_columns(keys: Iterable[str]) -> tuple[str, str] | None:
    known = set(keys)
    return next((names for names in _SENTENCE_COLUMNS if known.issuperset(names)), None)


def _rows(table: Records, *, is_alone: bool) -> list[_Row]:
    """Among several files, one that names no paradigm is itself one."""
    number, first = table.first()
    columns = _sentence_columns(first)
    if columns is None:
        raise InputError(
            f"{table.place}:{number} has no columns for the good and the bad sentence, only "
            f"{reprlib.repr(list(first))}. Name them good and bad. If the file has no header, "
            f"give {argument('columns', ['good', 'bad'])}."
        )
    own_name = None if is_alone else Path(plain_name(Path(table.name))).stem
    rows: list[_Row] = []
    for number, fields in table.read():
        place = f"{table.place}:{number}"
        good, bad = (_text(place, fields, column) for column in columns)
        is_blimp = columns[0] == "sentence_good"
        paradigm = _first_of(place, fields, ("paradigm", "uid") if is_blimp else ("paradigm",))
        phenomenon = _first_of(place, fields, _PHENOMENON_COLUMNS)
        if "linguistics_term" in fields:
            phenomenon = _BLIMP_TERMS.get(phenomenon or "", phenomenon)
        id = _first_of(place, fields, _ID_COLUMNS) or str(len(rows))
        rows.append(_Row(place, good, bad, id, paradigm or own_name, phenomenon))
    if not rows:
        raise InputError(f"{table.place} has no pairs. Check the step that made it.")
    return rows


def _text(place: str, fields: Fields, column: str) -> str:
    value = fields.get(column)
    if is_missing(value):
        raise InputError(f"{place}: {column} is empty. Give both sentences, or remove the row.")
    if not isinstance(value, str) or NOT_TEXT.search(value):
        raise InputError(f"{place}: {column} is {reprlib.repr(value)}. Give the sentence as text.")
    return value


def _first_of(place: str, fields: Fields, columns: Sequence[str]) -> str | None:
    label = as_label(next((fields[column] for column in columns if column in fields), None))
    if label and NOT_TEXT.search(label):
        raise InputError(f"{place}: {reprlib.repr(label)} is not text. Mend or remove it.")
    return label


def _chosen(rows: list[_Row], settings: PairSettings) -> list[_Row]:
    paradigms = listed_names("paradigms", settings.paradigms)
    phenomena = listed_names("phenomena", settings.phenomena)
    _check_known("paradigm", paradigms, {row.paradigm for row in rows})
    _check_known("phenomenon", phenomena, {row.phenomenon for row in rows})
    if not paradigms and not phenomena:
        return rows
    return [row for row in rows if row.paradigm in paradigms or row.phenomenon in phenomena]


def _check_known(kind: str, wanted: Sequence[str], found: set[str | None]) -> None:
    known = sorted(filter(None, found))
    for name in wanted:
        if not known:
            raise InputError(
                f"The pairs have no column {kind}, so {name!r} cannot be chosen. Add one, or use "
                "all the pairs."
            )
        check_choice(kind, name, known)


def _draw(rows: Sequence[_Row], size: int | None, seed: int) -> dict[int, float]:
    """Return the numbers of the rows that are drawn, each with its weight."""
    strata = defaultdict(list)
    for number, row in enumerate(rows):
        strata[row.paradigm, row.phenomenon].append(number)
    weights = {}
    for (paradigm, _), numbers in strata.items():
        random = Random(f"{seed} {paradigm}")
        drawn = sorted(numbers, key=lambda _: random.random())[:size]
        weights.update(dict.fromkeys(drawn, len(numbers) / len(drawn)))
    return weights


def _as_pair(row: _Row, weight: float) -> MinimalPair:
    name = row.id if row.paradigm is None else f"{row.paradigm}/{row.id}"
    good, bad = _sentences(row, name)
    return MinimalPair(
        good=good,
        bad=bad,
        id=row.id,
        paradigm=row.paradigm,
        phenomenon=row.phenomenon,
        weight=weight,
    )


def _sentences(row: _Row, name: str) -> Iterator[Sentence]:
    """Words end at spaces, punctuation and English clitics. A transformer reads the text itself."""
    for role, text in ("good", row.good), ("bad", row.bad):
        words = _WORD.findall(text)
        check_words(len(words), row.place)
        yield RawText(text, f"{name}/{role}").as_sentence(words)
