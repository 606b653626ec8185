"""The fitted probes that a results folder keeps, in one safetensors file.

An array is stored as ``TASK/FEATURES/NAME``. The file's metadata describes the probes in JSON, and
has two hashes: one of its own content, and one of the fit, which ties it to ``results.json``.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from probekit.results.records import ResultsRecord
from probekit.runtime.errors import InputError
from probekit.runtime.journal import digest
from probekit.runtime.records import Record
from probekit.states.provenance import Provenance

_METADATA_KEY = "probekit"


@dataclass(frozen=True, eq=False)
class KeptProbe:
    """A fitted probe, as plain arrays.

    Attributes
    ----------
    kind : str
        As results name it: "ovr", "softmax", "ridge", "mlp", "bilinear" or "structural".
    arrays : dict
        A linear probe has ``coef`` (outputs, dim) and ``intercept`` (outputs,), for the features
        as they are stored. A network has its parameters, and the ``mean`` and ``scale`` that
        standardise its input.
    classes : tuple of str
        The labels that it chooses among, sorted. Of two, a linear probe scores only the second.
    """

    kind: str
    arrays: Mapping[str, NDArray[Any]]
    classes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class KeptProbes:
    """A run's probes, with the provenance of its training states and of its test states."""

    probes: Mapping[tuple[str, str], KeptProbe]  # by task and feature set
    train: Provenance
    test: Provenance


class _ListedProbe(Record):
    task: str
    features: str
    kind: str
    classes: list[str]
    arrays: list[str]

    def stored_name(self, array: str) -> str:
        return f"{self.task}/{self.features}/{array}"


class _Contents(Record):
    probes: list[_ListedProbe]
    train: Provenance
    test: Provenance
    fit_hash: str


def write_probes(path: Path, kept: KeptProbes, record: ResultsRecord) -> None:
    """Store the probes whose scores are in ``record``."""
    listing = []
    arrays = {}
    for (task, features), probe in kept.probes.items():
        listed = _ListedProbe(
            task=task,
            features=features,
            kind=probe.kind,
            classes=list(probe.classes),
            arrays=list(probe.arrays),
        )
        listing.append(listed)
        for name, values in probe.arrays.items():
            arrays[listed.stored_name(name)] = np.ascontiguousarray(values)
    contents = _Contents(
        probes=listing, train=kept.train, test=kept.test, fit_hash=_fit_hash(record)
    ).to_json()
    description = {"contents": contents, "hash": _content_hash(contents, arrays)}
    path.write_bytes(save(arrays, metadata={_METADATA_KEY: json.dumps(description)}))


def read_probes(path: Path, record: ResultsRecord) -> KeptProbes:
    """Read the probes whose scores are in ``record``. Damage, or another run's, is refused."""
    try:
        contents, arrays = _read_checked(path)
        if contents.fit_hash != _fit_hash(record):
            raise ValueError("it is from another run than the scores beside it")
        probes = {
            (listed.task, listed.features): KeptProbe(
                listed.kind,
                {name: arrays[listed.stored_name(name)] for name in listed.arrays},
                tuple(listed.classes),
            )
            for listed in contents.probes
        }
    except (KeyError, OSError, SafetensorError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path} is damaged ({cause}). Run `probekit probe` again, or delete this file to open "
            "the scores without the probes."
        ) from error
    return KeptProbes(probes, contents.train, contents.test)


def _read_checked(path: Path) -> tuple[_Contents, dict[str, NDArray[Any]]]:
    with safe_open(path, framework="numpy") as file:
        description = json.loads((file.metadata() or {})[_METADATA_KEY])
        names = file.keys()
        arrays = {name: file.get_tensor(name) for name in names}
    if description["hash"] != _content_hash(description["contents"], arrays):
        raise ValueError("its content has changed since it was written")
    return _Contents.from_json(description["contents"]), arrays


def _content_hash(contents: object, arrays: Mapping[str, NDArray[Any]]) -> str:
    names = sorted(arrays)
    layout = [(name, arrays[name].dtype.name, arrays[name].shape) for name in names]
    return digest(json.dumps([contents, layout]), *(arrays[name] for name in names))


def _fit_hash(record: ResultsRecord) -> str:
    """Tell one run's fits from another's, by what they were given and how they validated."""
    labels = [summary.train.labels_hash for summary in record.tasks]
    validation = [probe.cv_mean for probe in record.probes]
    fit = [record.encoder.weights_hash, record.train.corpus.hash, labels, validation]
    return digest(json.dumps(fit))
