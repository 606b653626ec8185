"""A skip-thoughts model in a model folder, whose tables are mapped into memory and not read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from matplotlib.figure import Figure
from torch import nn

from probekit.encoders.skipthoughts.expansion import LinearMap, expand
from probekit.encoders.skipthoughts.model import VARIANTS, Skip, SkipThoughtsModel, WordTable
from probekit.models.config import SkipPartRecord, SkipThoughtsConfig, SkipThoughtsRecord
from probekit.models.encoder import hash_weights
from probekit.models.folder import CONFIG, ModelFolder, snapshot_folder, write_model_folder
from probekit.runtime.errors import InputError, check_choice
from probekit.runtime.versions import versions

_HASHED_WHOLE = 2**28  # bytes; a larger table is checked by a sample of its rows
_MAPS = "expansion"  # among a snapshot's weights


def read_model(folder: ModelFolder, variant: str | None = None) -> SkipThoughtsModel:
    """Load a folder's model, or the part of it that ``variant`` names, and refuse any damage."""
    if not isinstance(folder.configuration, SkipThoughtsConfig):
        raise InputError(
            f"{folder.path} holds an NLI model, and not skip-thoughts. Name it without a prefix."
        )
    saved = folder.configuration.encoder
    with folder.reading(CONFIG):
        parts = {name: Skip(name, part.word_dim, part.dim) for name, part in saved.parts.items()}
    for name, part in parts.items():
        folder.load_weights(name, part)
    tables = {name: _read_table(folder, name, part) for name, part in saved.parts.items()}
    model = SkipThoughtsModel(
        vocabulary=folder.vocabulary(),
        tables=tables,
        parts=parts,
        lowercase=saved.lowercase,
        syntax_weight=(folder.configuration.training or {}).get("syntax_weight", 0),
        table_hashes={name: part.table_hash for name, part in saved.parts.items()},
    )
    with folder.reading(CONFIG):
        if model.hash != saved.weights_hash:
            raise ValueError("the weights or the vocabulary are not those that it describes")
    if folder.configuration.snapshot_step is not None and folder.metrics["expansion"]:
        model = _expanded(model, folder)
    if variant is None:
        return model
    check_choice("variant", variant, VARIANTS if len(parts) == 2 else parts, place=str(folder.path))
    return model.only(VARIANTS[variant])


def write_model(
    path: Path,
    model: SkipThoughtsModel,
    *,
    training: Mapping[str, Any] | None,
    metrics: Mapping[str, Any],
    figures: Mapping[str, Figure],
    snapshots: Sequence[int] = (),
    added: WordTable | None = None,
) -> None:
    """Write a model folder. ``training`` is the run's settings, and None for released files.

    ``added`` are the outside vectors by which its ``snapshots`` are expanded.
    """
    config = _config(model, training)
    write_model_folder(
        path,
        config=config.replace(snapshots=list(snapshots)) if snapshots else config,
        metrics=metrics,
        weights=nn.ModuleDict(model.parts).state_dict(),
        vocabulary=model.vocabulary,
        vectors=added,
        tables=model.tables,
        figures=figures,
    )


def write_snapshot(
    owner: Path,
    step: int,
    model: SkipThoughtsModel,
    maps: Mapping[str, LinearMap],
    *,
    training: Mapping[str, Any],
    metrics: Mapping[str, Any],
) -> None:
    """Store only the trained rows of its tables, and the maps that give the others."""
    tensors = {f"{_MAPS}.{name}": torch.from_numpy(matrix) for name, matrix in maps.items()}
    write_model_folder(
        snapshot_folder(owner, step),
        config=_config(model, training).replace(snapshot_step=step),
        metrics=metrics,
        weights={**nn.ModuleDict(model.parts).state_dict(), **tensors},
        vocabulary=None,
        tables=model.tables,
        figures={},
    )


def _expanded(snapshot: SkipThoughtsModel, folder: ModelFolder) -> SkipThoughtsModel:
    """The hashes are of what is stored, since another machine may round the new rows otherwise."""
    added = folder.stored_vectors()
    maps = folder.weights(_MAPS)
    tables = {}
    hashes = {}
    for name, table in snapshot.tables.items():
        matrix = maps[name].numpy()
        tables[name] = expand(table, added, matrix)
        hashes[name] = hash_weights([matrix], {"table": snapshot.table_hashes[name]})
    return replace(snapshot, tables=tables, table_hashes=hashes)


def _config(model: SkipThoughtsModel, training: Mapping[str, Any] | None) -> SkipThoughtsConfig:
    parts = {
        name: SkipPartRecord(
            dim=model.parts[name].dim,
            rows=table.shape[0],
            word_dim=table.shape[1],
            table_hash=model.table_hashes[name],
            sample_hash=_sample_hash(table),
        )
        for name, table in model.tables.items()
    }
    return SkipThoughtsConfig(
        kind="skipthoughts",
        frozen=False,
        encoder=SkipThoughtsRecord(parts=parts, lowercase=model.lowercase, weights_hash=model.hash),
        training=None if training is None else dict(training),
        versions=versions(),
    )


def _read_table(folder: ModelFolder, name: str, part: SkipPartRecord) -> WordTable:
    table = folder.table(name, (part.rows, part.word_dim))
    with folder.reading(f"{name}.npy"):
        if table.nbytes <= _HASHED_WHOLE:
            intact = hash_weights([table]) == part.table_hash
        else:
            intact = part.sample_hash in (None, _sample_hash(table))
        if not intact:
            raise ValueError(f"it is not the table that {CONFIG} describes")
    return table


def _sample_hash(table: WordTable) -> str:
    """Tell tables apart by a few hundred rows, as a whole one can take gigabytes."""
    return hash_weights([table[:: max(1, len(table) // 256)].copy()])
