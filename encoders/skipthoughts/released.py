"""Reading the files that Kiros et al. released. All sizes come from the arrays."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from probekit.encoders.skipthoughts.model import (
    UNKNOWN,
    VARIANTS,
    Skip,
    SkipThoughtsModel,
    WordTable,
)
from probekit.encoders.skipthoughts.tables import read_table
from probekit.runtime.errors import InputError, check_choice
from probekit.runtime.textfiles import require_file

_FILES = {"uni": ("utable.npy", "uni_skip.npz"), "bi": ("btable.npy", "bi_skip.npz")}


def read_released(folder: Path, variant: str | None) -> SkipThoughtsModel:
    """Read the released files in a folder. Without a variant, read each part that has a file."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder. Name the one that holds dictionary.txt.")
    if variant is None:
        present = [p for p, files in _FILES.items() if any((folder / f).exists() for f in files)]
        names = present or VARIANTS["combine"]
    else:
        check_choice("variant", variant, VARIANTS)
        names = VARIANTS[variant]
    needed = ["dictionary.txt", *(file for name in names for file in _FILES[name])]
    if missing := [file for file in needed if not (folder / file).exists()]:
        raise InputError(
            f"{folder} lacks {', '.join(missing)}. Add the released files. To use one half, "
            "take the other half's two files out of the folder."
        )
    words = _read_dictionary(folder / "dictionary.txt")
    vocabulary = {word: row for row, word in enumerate(words)}  # a later duplicate wins
    tables = {}
    parts = {}
    for name in names:
        tables[name], parts[name] = _read_part(folder, name, len(words))
    return SkipThoughtsModel(vocabulary=vocabulary, tables=tables, parts=parts)


def _read_dictionary(path: Path) -> list[str]:
    require_file(path)
    # Only \n ends a line: some words hold other line breaks, and line i must stay row i.
    lines = path.read_bytes().decode("utf-8-sig", errors="surrogateescape").removesuffix("\n")
    words = [line.strip() for line in lines.split("\n")]
    if UNKNOWN not in words:
        raise InputError(f"{path} has no line {UNKNOWN}, for unknown words. Use the released file.")
    return words


def _read_part(folder: Path, name: str, words: int) -> tuple[WordTable, Skip]:
    table_path, weights_path = (folder / file for file in _FILES[name])
    arrays = _read_arrays(weights_path)
    table = read_table(table_path)
    if len(table) != words:
        raise InputError(
            f"{table_path} has {len(table):,} rows, but dictionary.txt has {words:,} lines. "
            "Use files from the same release."
        )
    dim = table.shape[1]
    hidden = _take(arrays, weights_path, "encoder_bx").size
    shapes = {
        "W": (dim, 2 * hidden),
        "U": (hidden, 2 * hidden),
        "b": (2 * hidden,),
        "Wx": (dim, hidden),
        "Ux": (hidden, hidden),
        "bx": (hidden,),
    }
    part = Skip(name, dim, hidden * (2 if name == "bi" else 1))
    for prefix, gru in zip(("encoder", "encoder_r"), part.grus, strict=False):
        a = {key: _take(arrays, weights_path, f"{prefix}_{key}", s) for key, s in shapes.items()}
        joined = {key: np.concatenate([a[key], a[f"{key}x"]], axis=-1).T for key in "WUb"}
        gru.load_state_dict({key: torch.from_numpy(array) for key, array in joined.items()})
    return table, part


def _read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            return {key: archive[key] for key in archive if key.startswith("encoder")}
    except (EOFError, OSError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a sound .npz file ({error}). Fetch it again.") from error


def _take(
    arrays: Mapping[str, NDArray[Any]], path: Path, key: str, shape: tuple[int, ...] | None = None
) -> NDArray[Any]:
    if key not in arrays:
        raise InputError(f"{path} has no array {key}. Use the released file of that name.")
    if shape not in (None, arrays[key].shape):
        raise InputError(
            f"{path}: {key} has the shape {arrays[key].shape}, but the other arrays call for "
            f"{shape}. Use files from the same release."
        )
    return arrays[key]
