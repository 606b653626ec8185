"""Tables whose values have types: Parquet files, and data frames and their like in Python."""

import io
import json
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from probekit.runtime.errors import InputError
from probekit.runtime.limits import LINE_CHARACTERS, UNPACKED_FREELY, UNPACKED_RATIO, too_long
from probekit.runtime.textfiles import PARQUET_START, open_bytes

ClassNames = Mapping[str, Sequence[str]]  # for some columns, what 0, 1, 2 and so on stand for

_BATCH_ROWS = 256


def is_parquet(path: Path) -> bool:
    with open_bytes(path) as stream:
        return stream.read(len(PARQUET_START)) == PARQUET_START


def parquet_rows(path: Path) -> Iterator[Mapping[str, Any]]:
    """Yield each row. Where Hugging Face stored the names of the classes, they replace numbers."""
    import pyarrow
    from pyarrow.parquet import ParquetFile

    with open_bytes(path) as stream:
        source = stream if stream.seekable() else io.BytesIO(stream.read())
        try:
            file = ParquetFile(source)
            _check_size(path, file.metadata, source.seek(0, io.SEEK_END))
            class_names = _stored_class_names(file.schema_arrow.metadata or {})
            batches = file.iter_batches(_BATCH_ROWS, use_threads=False)
            rows = (row for batch in batches for row in batch.to_pylist())
            for number, row in enumerate(rows, start=1):
                if any(isinstance(v, str) and len(v) > LINE_CHARACTERS for v in row.values()):
                    raise too_long(f"{path}:{number}", "field", "Break it into shorter ones")
                yield _with_class_names(row, class_names)
        except (pyarrow.ArrowException, OSError, OverflowError, UnicodeError) as error:
            raise InputError(f"{path}: damaged Parquet data ({error}). Fetch it again.") from error


def is_records(given: object) -> bool:
    """Tell a data frame, a Hugging Face dataset or a list of dictionaries from other input."""
    if isinstance(given, Sequence):
        return bool(given) and isinstance(given[0], Mapping)
    marks = ("itertuples", "to_dicts", "column_names", "features")
    return isinstance(given, Mapping) or any(hasattr(type(given), mark) for mark in marks)


def frame_rows(given: Any) -> list[Mapping[Any, Any]]:
    """Return the rows of a table from pandas, Polars or Arrow, or of any dictionaries."""
    if isinstance(given, Mapping):
        raise InputError(
            f"A dictionary with the keys {reprlib.repr(list(given))} was given for a table. If "
            "they are splits, give one of them. If they are columns, give pandas.DataFrame of it."
        )
    if hasattr(given, "itertuples"):
        if not given.columns.is_unique:
            twice = given.columns[given.columns.duplicated()][0]
            raise InputError(f"Two columns of the data frame are named {twice}. Rename one.")
        return list(given.astype(object).where(given.notna(), None).to_dict("records"))
    if hasattr(given, "to_dicts"):
        return list(given.to_dicts())
    rows: Iterable[Any] = given.to_pylist() if hasattr(given, "to_pylist") else given
    features = getattr(given, "features", None) or {}
    class_names = {column: _feature_names(feature) for column, feature in features.items()}
    return [_with_class_names(_checked(row, n), class_names) for n, row in enumerate(rows, start=1)]


def _checked(row: object, number: int) -> Mapping[Any, Any]:
    if not isinstance(row, Mapping):
        raise InputError(
            f"Row {number} is {reprlib.repr(row)}, not a dictionary. "
            "Give each row as in {'text': 'Dogs bark.', 'label': 'present'}."
        )
    return row


def _check_size(path: Path, metadata: Any, packed: int) -> None:
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    unpacked = max(metadata.num_rows, sum(group.total_byte_size for group in groups))
    if unpacked > max(UNPACKED_FREELY, UNPACKED_RATIO * packed):
        raise InputError(
            f"{path} unpacks to over {UNPACKED_RATIO} times its size, the limit. "
            "If it is real data, save it as JSON lines."
        )


def _stored_class_names(metadata: Mapping[bytes, bytes]) -> ClassNames:
    try:
        features = json.loads(metadata[b"huggingface"])["info"]["features"]
        return {column: _feature_names(feature) for column, feature in features.items()}
    except (AttributeError, KeyError, TypeError, ValueError):
        return {}  # it was not written by Hugging Face, and its numbers stay numbers


def _feature_names(feature: Any) -> Sequence[str]:
    """Return the names of a ``ClassLabel``, or of a list of them, be it an object or its JSON."""
    if isinstance(feature, list) and len(feature) == 1:
        return _feature_names(feature[0])
    parts = feature if isinstance(feature, Mapping) else getattr(feature, "__dict__", {})
    if "feature" in parts:
        return _feature_names(parts["feature"])
    names = parts.get("names")
    return list(map(str, names)) if isinstance(names, list) else ()


def _with_class_names(row: Mapping[Any, Any], class_names: ClassNames) -> Mapping[Any, Any]:
    named = {
        key: _name(row[key], names) for key, names in class_names.items() if names and key in row
    }
    return {**row, **named} if named else row


def _name(value: Any, names: Sequence[str]) -> Any:
    """Hugging Face writes -1 for a label that is withheld."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list):
        return [_name(item, names) for item in value]
    if isinstance(value, int) and -1 <= value < len(names):
        return None if value == -1 else names[value]
    return value
