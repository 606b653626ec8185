"""The folder that ``score`` writes. ``results.json`` arrives last, and vouches for the rest."""

import csv
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from probekit.results.behaviour import (
    FORMAT,
    FORMAT_VERSION,
    Behaviour,
    PairText,
    ScoresRecord,
    hash_pairs,
)
from probekit.results.folder import INDEX
from probekit.results.sheets import SheetRow, read_csv, write_csv
from probekit.runtime.errors import InputError, check_version
from probekit.runtime.outputs import check_output, publish, staging

_PAIRS = "pairs.csv"
_ACCURACIES = "accuracies.csv"
FILES = (INDEX, _PAIRS, _ACCURACIES)


def holds_scores(path: Path) -> bool:
    """Tell a folder of ``score``, or its index, from that of any other command."""
    folder = scores_folder(path)
    try:
        return bool(json.loads((folder / INDEX).read_bytes())["format"] == FORMAT)
    except (KeyError, TypeError):
        return False
    except (OSError, ValueError):
        return folder.is_dir() and (folder / _ACCURACIES).is_file()


def scores_folder(path: Path) -> Path:
    return path.parent if path.name == INDEX else path


def check_scores_folder(folder: Path, *, force: bool, inputs: Sequence[Path] = ()) -> None:
    """Refuse a folder in which the scores would replace a file that must stay."""
    for name in FILES:
        check_output(folder / name, force=force, inputs=inputs)


def write_scores(folder: Path, behaviour: Behaviour, *, force: bool) -> None:
    check_scores_folder(folder, force=force)
    with staging(folder) as scratch:
        write_csv(scratch / _PAIRS, pair_rows(behaviour))
        write_csv(scratch / _ACCURACIES, accuracy_rows(behaviour.record))
        text = json.dumps(behaviour.record.to_json(), indent=1, ensure_ascii=False, allow_nan=False)
        (scratch / INDEX).write_text(text + "\n", encoding="utf-8")
        publish(scratch, folder, index=INDEX, replacing=())


def read_scores(path: Path) -> Behaviour:
    """Open a folder, given by its own path or that of its index. Damage is refused."""
    folder = scores_folder(path)
    if not holds_scores(folder):
        raise InputError(f"{folder} holds no scores. Name a folder that `probekit score` wrote.")
    file = folder / INDEX
    try:
        content = json.loads(file.read_bytes())
        version = int(content["format_version"])
        if version <= FORMAT_VERSION:
            record = ScoresRecord.from_json(content)
            _check_complete(record)
            file = folder / _PAIRS
            behaviour = _with_pairs(record, read_csv(file))
    except (KeyError, OSError, TypeError, ValueError, csv.Error) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{file} is damaged ({cause}). Run `probekit score` again.") from error
    check_version(file, version, FORMAT_VERSION)
    return behaviour


def pair_rows(behaviour: Behaviour) -> list[SheetRow]:
    """Return the rows of ``pairs.csv``."""
    methods = behaviour.record.methods
    columns = {
        name: behaviour.scores[method][:, side].tolist()
        for method in methods
        for side, name in enumerate(_score_columns(methods, method))
    }
    correct = behaviour.wins().tolist()
    return [
        {
            **pair._asdict(),
            "method": methods[0],
            "correct": int(correct[row]),
            **{name: values[row] for name, values in columns.items()},
        }
        for row, pair in enumerate(behaviour.pairs)
    ]


def accuracy_rows(record: ScoresRecord) -> list[SheetRow]:
    """Return the rows of ``accuracies.csv``."""
    return [accuracy.to_json() for accuracy in record.accuracies]


def _score_columns(methods: Sequence[str], method: str) -> tuple[str, str]:
    return ("good", "bad") if method == methods[0] else (f"good:{method}", f"bad:{method}")


def _check_complete(record: ScoresRecord) -> None:
    if not record.methods:
        raise ValueError("it names no method")
    names = [
        [(each.by, each.name) for each in record.accuracies if each.method == method]
        for method in record.methods
    ]
    if any(own != names[0] or ("all", None) not in own for own in names):
        raise ValueError("it lacks some accuracies")


def _with_pairs(record: ScoresRecord, rows: Sequence[Mapping[str, str]]) -> Behaviour:
    pairs = [
        PairText._make([*(row[name] for name in PairText._fields[:-1]), float(row["weight"])])
        for row in rows
    ]
    if hash_pairs(pairs) != record.pairs.hash:
        raise ValueError("these are not the pairs that were scored")
    scores = {}
    for method in record.methods:
        good, bad = _score_columns(record.methods, method)
        scores[method] = np.array([(float(row[good]), float(row[bad])) for row in rows])
    behaviour = Behaviour(record, pairs, scores)
    if any(behaviour.wins(method).sum() != record.overall(method).wins for method in scores):
        raise ValueError(f"its scores do not give the accuracy in {INDEX}")
    return behaviour
