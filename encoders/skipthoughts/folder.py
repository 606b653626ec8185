"""A skip-thoughts model in a model folder, whose tables are mapped into memory and not read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from torch import nn

from probekit.encoders.skipthoughts.model import VARIANTS, Model, Skip, Table
from probekit.models.encoder import hash_weights
from probekit.models.folder import CONFIG, SKIPTHOUGHTS, ModelFolder, write_model_folder
from probekit.runtime.errors import InputError, check_choice
from probekit.runtime.versions import versions

_HASHED_WHOLE = 2**28  # bytes; a larger table is checked by a sample of its rows


def read_model(folder: ModelFolder, variant: str | None = None) -> Model:
    if folder.kind != SKIPTHOUGHTS:
        raise InputError(
            f"{folder.path} holds an NLI model, and not skip-thoughts. Name it without a prefix."
        )
    with folder.reading(CONFIG):
        saved = folder.config["encoder"]
        stored, lower, whole = dict(saved["parts"]), saved["lowercase"], saved["weights_hash"]
        parts = {name: Skip(name, p["word_dim"], p["dim"]) for name, p in stored.items()}
        shapes = {name: (p["rows"], p["word_dim"]) for name, p in stored.items()}
        hashes = {name: p["table_hash"] for name, p in stored.items()}
    for name, part in parts.items():
        folder.load_weights(name, part)
    tables = {name: folder.table(name, shape) for name, shape in shapes.items()}
    for name, table in tables.items():
        with folder.reading(f"{name}.npy"):
            if table.nbytes <= _HASHED_WHOLE:
                intact = hash_weights([table]) == hashes[name]
            else:
                intact = stored[name].get("sample_hash") in (None, _sample_hash(table))
            if not intact:
                raise ValueError(f"it is not the table that {CONFIG} describes")
    words = folder.vocabulary()
    model = Model(
        vocabulary=words, tables=tables, parts=parts, lowercase=lower, table_hashes=hashes
    )
    with folder.reading(CONFIG):
        if model.hash != whole:
            raise ValueError("the weights or the vocabulary are not those that it describes")
    if variant is None:
        return model
    check_choice("variant", variant, VARIANTS if len(parts) == 2 else parts, place=str(folder.path))
    return model.only(VARIANTS[variant])


def write_model(
    path: Path,
    model: Model,
    *,
    training: Mapping[str, Any] | None,
    metrics: Mapping[str, Any],
    figures: Mapping[str, Figure],
) -> None:
    parts = {
        name: {
            "dim": model.parts[name].dim,
            "rows": table.shape[0],
            "word_dim": table.shape[1],
            "table_hash": model.table_hashes[name],
            "sample_hash": _sample_hash(table),
        }
        for name, table in model.tables.items()
    }
    encoder = {"parts": parts, "lowercase": model.lowercase, "weights_hash": model.hash}
    config = {"kind": SKIPTHOUGHTS, "frozen": False, "encoder": encoder, "training": training}
    write_model_folder(
        path,
        config={**config, "versions": versions()},
        metrics=metrics,
        weights=nn.ModuleDict(model.parts).state_dict(),
        vocabulary=model.vocabulary,
        tables=model.tables,
        figures=figures,
    )


def _sample_hash(table: Table) -> str:
    """Tell tables apart by a few hundred rows, as a whole one can take gigabytes."""
    return hash_weights([table[:: max(1, len(table) // 256)].copy()])
