"""Reading a states file. Its layout is described in docs/formats.md."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from probekit.runtime.errors import InputError, argument, check_choice, check_version
from probekit.runtime.paths import PathLike, input_path
from probekit.runtime.textfiles import require_file
from probekit.states.damage import check_structure
from probekit.states.hdf5 import open_to_read
from probekit.states.provenance import Provenance
from probekit.states.rows import StoredRows, Values

FORMAT = "probekit-states"
FORMAT_VERSION = 1
NO_HEAD = -1  # a missing text value is the empty string
DERIVED = ("prev", "next", "head", "sentence")  # features that probes derive, so no layer's name

_SENTENCE_PARTS = ("id", "offsets", "vector")  # which are no labels
_REMEDY = "Make it again with `probekit extract`."
_DAMAGE = AttributeError, LookupError, OSError, RuntimeError, TypeError, ValueError


class States:
    """A states file. Arrays are read on request, and the file is open only while they are.

    Attributes
    ----------
    path : Path
    provenance : dict
    offsets : int64 array (sentences + 1,)
        Sentence i has the rows from ``offsets[i]`` up to ``offsets[i + 1]``.
    layers : dict
        Each layer's name and dimension.
    columns : tuple
        The names that ``column`` takes.
    sentence_columns : tuple
        The names that ``sentence_column`` takes.
    """

    _may_be_damaged = True

    def __init__(self, path: PathLike) -> None:
        self.path = input_path(path)
        require_file(self.path)
        self._stamp = self._identify()
        self._matrices: dict[str, StoredRows] = {}
        with self._open() as file:
            if self._may_be_damaged:
                check_structure(file)
            self._check_format(file)
            self.provenance: dict[str, Any] = json.loads(file.attrs["provenance"])
            self.offsets: NDArray[np.int64] = file["sentences/offsets"][:]
            self._check_parts(file)
            self.layers: dict[str, int] = {k: v.shape[1] for k, v in file["layers"].items()}
            self.columns: tuple[str, ...] = tuple(file["words"])
            self._has_vectors = "vector" in file["sentences"]
            labelled = (name for name in file["sentences"] if name not in _SENTENCE_PARTS)
            self.sentence_columns: tuple[str, ...] = tuple(labelled)

    def __repr__(self) -> str:
        return f"States({str(self.path)!r})"

    def column(self, name: str) -> NDArray[Any]:
        """Return one value per word: ``form``, ``pos``, ``tag``, ``dep``, ``head`` and so on.

        A missing value is the empty string, or -1 for a head.
        """
        if name not in self.columns:
            raise InputError(
                f"{self.path} has no {name!r} column, only {', '.join(self.columns)}. "
                "Choose another task, or extract from a corpus that has this annotation."
            )
        return self._read(f"words/{name}")

    def layer(self, name: str) -> NDArray[np.float32]:
        """Return the states (words, dim)."""
        check_choice("layer", name, self.layers, place=str(self.path))
        return self._read_finite(f"layers/{name}")

    def sentence_vectors(self) -> NDArray[np.float32]:
        """Return the encoder's sentence vectors (sentences, dim)."""
        return self._read_finite(self._vectors_name())

    def sentence_ids(self) -> NDArray[Any]:
        """Return each sentence's id, as its input gave it or as it was numbered."""
        return self._read("sentences/id")

    def sentence_column(self, name: str) -> NDArray[Any]:
        """Return one text per sentence, such as its ``label``. A missing one is empty."""
        if name not in self.sentence_columns:
            others = f", only {', '.join(self.sentence_columns)}" if self.sentence_columns else ""
            raise InputError(
                f"{self.path} has no {name!r} column for its sentences{others}. "
                "Choose another task, or extract from a table that has this column."
            )
        return self._read(f"sentences/{name}")

    def constituents(self) -> tuple[NDArray[np.int64], NDArray[Any]] | None:
        """Return the phrases of the input's trees, if it had any, and their labels.

        The phrases are (n, 2): each is a slice (start, stop) of the words' rows.
        """
        with self._open() as file:
            if "constituents" not in file:
                return None
        return self._read("constituents/span"), self._read("constituents/label")

    def _vectors_name(self) -> str:
        if not self._has_vectors:
            raise InputError(
                f"{self.path} has no sentence vectors. Use a layer, or extract it again without "
                f"{argument('sentence_vector', 'none')}."
            )
        return "sentences/vector"

    def _read(self, name: str) -> NDArray[Any]:
        with self._open() as file:
            dataset = file[name]
            textual = h5py.check_string_dtype(dataset.dtype)
            return np.asarray((dataset.asstr("utf-8") if textual else dataset)[:])

    def _read_finite(self, name: str) -> NDArray[np.float32]:
        values = self._read(name).astype(np.float32, copy=False)
        self._check_finite(name, values, 0)
        return values

    def _rows(self, name: str) -> StoredRows:
        """Return a matrix, such as ``layers/word``, to be read in blocks."""
        if name not in self._matrices:
            check = partial(self._check_finite, name)
            repetitive = name == "layers/word"
            self._matrices[name] = StoredRows(self._open, name, check, repetitive=repetitive)
        return self._matrices[name]

    def _check_finite(self, name: str, values: Values, first_row: int) -> None:
        finite = np.isfinite(values).all(1)
        if not finite.all():
            row = first_row + finite.argmin()
            raise InputError(
                f"{self.path}: /{name} holds NaN or infinity, first in row {row}. {_REMEDY}"
            )

    @contextmanager
    def _open(self) -> Iterator[h5py.File]:
        try:
            with open_to_read(self.path) as file:
                if self._identify() != self._stamp:
                    raise InputError(f"{self.path} was changed while in use. Open it again.")
                yield file
        except BlockingIOError as error:
            raise InputError(f"{self.path} is locked. Close the program that has it.") from error
        except PermissionError as error:
            raise InputError(
                f"{self.path}: permission denied. Check that you can read it."
            ) from error
        except InputError:
            raise
        except _DAMAGE as error:
            cause = f"is damaged ({error})" if h5py.is_hdf5(self.path) else "is not an HDF5 file"
            raise InputError(f"{self.path} {cause}. {_REMEDY}") from error

    def _identify(self) -> tuple[int, int]:
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns

    def _check_format(self, file: h5py.File) -> None:
        if file.attrs.get("format") != FORMAT:
            raise InputError(f"{self.path} is not a finished probekit states file. {_REMEDY}")
        check_version(self.path, file.attrs["format_version"], FORMAT_VERSION)

    def _check_parts(self, file: h5py.File) -> None:
        required = {key for key, field in Provenance.model_fields.items() if field.is_required()}
        if missing := sorted(required - set(self.provenance)):
            raise InputError(f"{self.path}: its provenance lacks {', '.join(missing)}. {_REMEDY}")
        self._provenance = Provenance.from_json(self.provenance)
        if len(self.offsets) < 2 or self.offsets[0] != 0 or np.diff(self.offsets).min() < 1:
            raise InputError(f"{self.path}: /sentences/offsets does not rise from 0. {_REMEDY}")
        per_word = [file["words/form"], *file["words"].values(), *file["layers"].values()]
        expected = [(dataset, self.offsets[-1]) for dataset in per_word]
        names = sorted({"id", *file["sentences"]} - {"offsets"})
        expected += [(file[f"sentences/{name}"], len(self.offsets) - 1) for name in names]
        if "constituents" in file:
            self._check_constituents(file["constituents"])
        for dataset, rows in expected:
            if len(dataset) != rows:
                raise InputError(
                    f"{self.path}: {dataset.name} has {len(dataset):,} rows, but the offsets "
                    f"call for {rows:,}. {_REMEDY}"
                )

    def _check_constituents(self, group: h5py.Group) -> None:
        starts, stops = group["span"][:].T
        sentences = np.searchsorted(self.offsets, starts, side="right") - 1
        inside = (starts >= 0) & (starts < stops) & (stops <= self.offsets[sentences + 1])
        if len(group["label"]) != len(starts) or not inside.all():
            raise InputError(f"{self.path}: /constituents does not fit its sentences. {_REMEDY}")


# The rest of probekit needs more of a states file than users are offered.


def open_written(path: PathLike) -> States:
    """Open a file that this process has just written, without searching it for damage."""
    states = States.__new__(States)
    states._may_be_damaged = False
    States.__init__(states, path)
    return states


def read_provenance(states: States) -> Provenance:
    """Return the typed form of ``states.provenance``."""
    return states._provenance


def layer_rows(states: States, layer: str) -> StoredRows:
    """Return a layer's matrix (words, dim), to be read in blocks."""
    return states._rows(f"layers/{layer}")


def has_sentence_vectors(states: States) -> bool:
    """Tell whether the encoder's own vector of each sentence is stored."""
    return states._has_vectors


def sentence_rows(states: States) -> StoredRows:
    """Return the matrix of sentence vectors (sentences, dim), to be read in blocks."""
    return states._rows(states._vectors_name())
