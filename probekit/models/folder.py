"""The folder that ``train`` writes. It holds no pickle, and ``config.json``, which arrives last,
vouches for the files beside it.
"""

import hashlib
import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import safetensors.torch
from matplotlib.figure import Figure
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from probekit.models.encoder import hash_weights
from probekit.models.word_vectors import WordVectors
from probekit.runtime.errors import InputError, check_version
from probekit.runtime.outputs import check_output, publish, staging, warn_of_strays
from probekit.runtime.paths import PathLike, as_path

_log = logging.getLogger(__name__)

CHECKPOINT = "checkpoint.safetensors"
FORMAT, FORMAT_VERSION = "probekit-model", 1
CONFIG, _METRICS, _VOCABULARY = "config.json", "metrics.json", "vocabulary.json"
_WEIGHTS, _VECTORS = "weights.safetensors", "vectors.safetensors"
_FIGURES, _TABLES = ("learning_curve.png", "confusion.png"), ("uni.npy", "bi.npy")
_FILES = (CONFIG, _METRICS, _VOCABULARY, _WEIGHTS, _VECTORS, *_FIGURES, *_TABLES)
_CHECKSUMMED = (_WEIGHTS, _VECTORS)  # the tables have hashes of their own
NLI, SKIPTHOUGHTS = "nli", "skipthoughts"  # the kinds of folder
_KEYS = {
    NLI: {
        CONFIG: {"frozen", "encoder", "training", "sentence_dim", "stores_vectors"},
        _METRICS: {"encoder", "mode", "trees", "train_pairs", "test_accuracy"},
    },
    SKIPTHOUGHTS: {
        CONFIG: {"frozen", "encoder", "training"},
        _METRICS: {"encoder", "vocabulary", "expansion"},
    },
}
_DAMAGE = EOFError, KeyError, OSError, RuntimeError, SafetensorError, TypeError, ValueError
# Every other tensor starts from random numbers or from ones, so training never leaves it all zeros.
_START_AT_ZERO = ("norm.bias", "running_mean", "hidden.bias")

WordCounts = tuple[NDArray[np.int64], NDArray[np.int64]]  # rows of the table, and how often each


class ModelFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._verified: set[str] = set()
        if not (path / CONFIG).is_file():
            remedy = "Name a folder that `probekit train` wrote."
            if (path / CHECKPOINT).is_file():
                remedy = "Its training is unfinished; run the same `probekit train` to resume it."
            raise InputError(f"{path} is not a folder with a {CONFIG}. {remedy}")
        self.config = self._json(CONFIG)
        if self.config.get("format") != FORMAT:
            raise InputError(
                f"{path} is not a probekit model folder. "
                f"If it holds a Hugging Face model, write hf:{path}."
            )
        with self.reading(CONFIG):
            version = int(self.config["format_version"])
        check_version(path, version, FORMAT_VERSION)
        self.metrics = self._json(_METRICS)
        self.kind: str = self.config.get("kind", NLI)
        for name, content in (CONFIG, self.config), (_METRICS, self.metrics):
            with self.reading(name):
                if missing := _KEYS[self.kind][name] - set(content):
                    raise ValueError(f"it lacks {', '.join(sorted(missing))}")
        if (path / CHECKPOINT).exists():
            _log.warning(f"{path} also holds an unfinished run. This is the model from before it.")

    @property
    def frozen(self) -> bool:
        return bool(self.config["frozen"])

    @property
    def has_vectors(self) -> bool:
        return bool(self.config["stores_vectors"])

    @property
    def tree_kinds(self) -> list[str]:
        """The kinds of tree that it was trained on."""
        return sorted((self.metrics["trees"] or {}).get("kinds", ()))

    def nli(self) -> dict[str, Any]:
        """Return the fields of ``EncoderInfo`` that carry the accuracy and what qualifies it."""
        keys = ["mode", "train_pairs", "test_file", "test_pairs", "diverged_at_step"]
        keys += ["test_pairs_also_in_training", "test_pairs_also_in_dev"]
        with self.reading(_METRICS):
            details = {key: self.metrics[key] for key in keys}
            return {"nli_accuracy": self.metrics["test_accuracy"], "nli": details}

    def load_weights(self, part: str, module: nn.Module) -> None:
        """Load the tensors whose names start with ``part``, and refuse a damaged file."""
        with self.reading(_WEIGHTS):
            self._verify(_WEIGHTS)
            weights = safetensors.torch.load_file(self.path / _WEIGHTS)
            if self.kind == NLI and "checksums" not in self.config:
                _refuse_zeroed(weights)
            module.load_state_dict(
                {k.partition(".")[2]: v for k, v in weights.items() if k.startswith(f"{part}.")}
            )

    def vectors(self) -> WordVectors:
        vectors = WordVectors(self.vocabulary(), self._array("table"))
        with self.reading(_VOCABULARY):
            digest = hash_weights([vectors.table], vectors.rows)
            if digest != self.config.get("vectors_hash", digest):
                raise ValueError(f"with {_VECTORS}, it is not what the model was trained on")
        return vectors

    def vocabulary(self) -> dict[str, int]:
        return self._json(_VOCABULARY)

    def table(self, name: str, shape: tuple[int, int]) -> NDArray[np.float32]:
        """Map a table into memory. Only the rows that are used are ever read."""
        with self.reading(f"{name}.npy"):
            table = np.asarray(np.load(self.path / f"{name}.npy", mmap_mode="r"))
            if table.shape != shape or table.dtype != np.float32:
                raise ValueError(f"it is {table.dtype} {table.shape}, and not float32 {shape}")
        return table

    def word_counts(self) -> WordCounts:
        return self._array("training_rows"), self._array("training_counts")

    def _array(self, name: str) -> NDArray[Any]:
        with self.reading(_VECTORS), safe_open(self.path / _VECTORS, "np") as file:
            self._verify(_VECTORS)
            return np.asarray(file.get_tensor(name))

    def _verify(self, name: str) -> None:
        """Hold a file to its checksum. A folder from version 0.1.0 has none."""
        checksums = self.config.get("checksums")
        if checksums is None or name in self._verified:
            return
        if _checksum(self.path / name) != checksums[name]:
            raise ValueError(f"its checksum is not the one in {CONFIG}")
        self._verified.add(name)

    def _json(self, name: str) -> dict[str, Any]:
        with self.reading(name):
            return dict(json.loads((self.path / name).read_bytes()))

    @contextmanager
    def reading(self, name: str) -> Iterator[None]:
        """Blame that file for whatever goes wrong in the block."""
        try:
            yield
        except _DAMAGE as error:
            raise InputError(
                f"{self.path / name} is missing or damaged ({error}). "
                "Copy the whole folder again, or train the model again."
            ) from error


def is_model_folder(path: Path) -> bool:
    """Tell whether training has left something here, be it unfinished."""
    return (path / CONFIG).is_file() or (path / CHECKPOINT).is_file()


def is_whole(folder: Path) -> bool:
    """Tell whether a finished model is here, with all that loading needs. Figures do not count."""
    needed = {CONFIG, _METRICS, _WEIGHTS, *_written_files(folder)} - set(_FIGURES)
    return all((folder / name).is_file() for name in needed)


def check_model_folder(folder: Path, *, force: bool, inputs: Sequence[Path] = ()) -> None:
    """Refuse, before any work, a folder whose files cannot be written or are among ``inputs``."""
    if _written_files(folder) or (folder / CHECKPOINT).is_file():
        # An earlier run's folder may lie inside the encoder's, and is no part of that encoder.
        inputs = [path for path in inputs if path.resolve() not in folder.resolve().parents]
    for name in _FILES:
        check_output(folder / name, force=force, inputs=inputs)
    check_output(folder / CHECKPOINT, force=True, inputs=inputs)


def vector_paths(vectors: PathLike | None) -> list[Path]:
    """Return the file or folder that ``--vectors`` may name, so that no output replaces it."""
    return [as_path(str(vectors).removeprefix("spacy:"))] if vectors else []


def write_model_folder(
    folder: Path,
    *,
    config: Mapping[str, Any],
    metrics: Mapping[str, Any],
    weights: Mapping[str, Tensor],
    figures: Mapping[str, Figure],
    vocabulary: Mapping[str, int] | None,
    vectors: NDArray[np.float32] | None = None,
    word_counts: WordCounts | None = None,
    tables: Mapping[str, NDArray[np.float32]] | None = None,
) -> None:
    """Replace an earlier model's files, and leave any others alone."""
    marks = {"format": FORMAT, "format_version": FORMAT_VERSION}
    with staging(folder) as scratch:
        _write_json(scratch / _METRICS, metrics)
        tensors = {name: tensor.cpu().contiguous() for name, tensor in weights.items()}
        (scratch / _WEIGHTS).write_bytes(safetensors.torch.save(tensors))
        if vectors is not None:
            arrays: dict[str, NDArray[Any]] = {"table": vectors}
            arrays |= zip(("training_rows", "training_counts"), word_counts or (), strict=False)
            (scratch / _VECTORS).write_bytes(safetensors.numpy.save(arrays))
        if vocabulary is not None:
            (scratch / _VOCABULARY).write_text(json.dumps(vocabulary))
        for name, table in (tables or {}).items():
            np.save(scratch / f"{name}.npy", table)
        for name, figure in figures.items():
            figure.savefig(scratch / f"{name}.png", dpi=150)
        files = sorted(path.name for path in scratch.iterdir())
        checksums = {name: _checksum(scratch / name) for name in files if name in _CHECKSUMMED}
        contents = {"stores_vectors": vectors is not None, "files": files, "checksums": checksums}
        _write_json(scratch / CONFIG, {**marks, **config, **contents})
        publish(scratch, folder, index=CONFIG, replacing=_written_files(folder))
    warn_of_strays(folder, [name for name in _FILES if name not in (CONFIG, *files)])


def _write_json(path: Path, content: Mapping[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n")


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _refuse_zeroed(weights: Mapping[str, Tensor]) -> None:
    """Catch the commonest damage in a folder that has no checksums."""
    for name, tensor in weights.items():
        if tensor.is_floating_point() and not name.endswith(_START_AT_ZERO) and not tensor.any():
            raise ValueError(f"its tensor {name} is all zeros")


def _written_files(folder: Path) -> list[str]:
    """Name the files that the folder's config.json vouches for. A damaged one vouches for none."""
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        if config["format"] != FORMAT:
            return []
        listed = config["files"] if "files" in config else _implied_files(config)
        return [name for name in _FILES if name in listed]
    except _DAMAGE:
        return []


def _implied_files(config: Mapping[str, Any]) -> list[str]:
    """Version 0.1.0 kept no list. Whether its skip-thoughts came with a figure cannot be told."""
    if config.get("kind", NLI) == SKIPTHOUGHTS:
        tables = [f"{part}.npy" for part in config["encoder"]["parts"]]
        return [_METRICS, _WEIGHTS, _VOCABULARY, *tables]
    vectors = [_VOCABULARY, _VECTORS] if config["stores_vectors"] else []
    return [_METRICS, _WEIGHTS, *vectors, *_FIGURES]
