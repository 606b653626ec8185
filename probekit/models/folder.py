"""The folder that ``train`` writes. It holds no pickle, and ``config.json``, which arrives last,
vouches for the files beside it.
"""

import hashlib
import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import safetensors.torch
from matplotlib.figure import Figure
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from probekit.models.config import ModelConfig, NetworkConfig, SkipThoughtsConfig, parse_config
from probekit.models.encoder import EncoderInfo, hash_weights
from probekit.models.identity import NLIRecord
from probekit.models.spec import SKIPTHOUGHTS
from probekit.models.word_vectors import WordVectors
from probekit.runtime.errors import InputError, check_version
from probekit.runtime.outputs import check_output, publish, staging, warn_of_strays
from probekit.text.trees.given import TreesRecord

_log = logging.getLogger(__name__)

FORMAT = "probekit-model"
FORMAT_VERSION = 1

CHECKPOINT = "checkpoint.safetensors"
CONFIG = "config.json"
_METRICS = "metrics.json"
_VOCABULARY = "vocabulary.json"
_WEIGHTS = "weights.safetensors"
_VECTORS = "vectors.safetensors"
_SNAPSHOTS = "snapshots"
_FIGURES = ("learning_curve.png", "confusion.png")
_TABLES = ("uni.npy", "bi.npy")
_FILES = (CONFIG, _METRICS, _VOCABULARY, _WEIGHTS, _VECTORS, *_FIGURES, *_TABLES)
_CHECKSUMMED = (_WEIGHTS, _VECTORS)  # the tables have hashes of their own

_NLI_METRICS = {"encoder", "mode", "trees", "train_pairs", "test_accuracy"}
_SKIPTHOUGHTS_METRICS = {"encoder", "vocabulary", "expansion"}
_DAMAGE = EOFError, KeyError, OSError, RuntimeError, SafetensorError, TypeError, ValueError
# Every other tensor starts from random numbers or from ones, so training never leaves it all zeros.
_START_AT_ZERO = ("norm.bias", "running_mean", "hidden.bias")

WordCounts = tuple[NDArray[np.int64], NDArray[np.int64]]  # rows of the table, and how often each


class ModelFolder:
    """A finished model. Making one reads its configuration and metrics, and no weights."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._verified: set[str] = set()
        self.configuration = self._read_config()
        self.metrics = self._read_metrics()
        if (path / CHECKPOINT).exists():
            _log.warning(f"{path} also holds an unfinished run. This is the model from before it.")

    @property
    def name(self) -> str:
        """The folder's name. A snapshot has that of its model, and its step."""
        step = self.configuration.snapshot_step
        if step is None:
            return self.path.resolve().name
        return f"{self._owner.name}, step {step}"

    @property
    def trees(self) -> TreesRecord | None:
        """The trees that an NLI model was trained on."""
        with self.reading(_METRICS):
            stored = self.metrics["trees"]
            return TreesRecord.from_json(stored) if stored else None

    @property
    def tree_kinds(self) -> list[str]:
        """The kinds of tree that an NLI model was trained on."""
        return sorted(self.trees.kinds) if self.trees else []

    def with_accuracy(self, info: EncoderInfo) -> EncoderInfo:
        """Add this model's NLI accuracy, and what qualifies it, to an encoder's info."""
        with self.reading(_METRICS):
            details = {key: self.metrics[key] for key in NLIRecord.model_fields}
        return replace(info, nli_accuracy=self.metrics["test_accuracy"], nli=details)

    def load_weights(self, part: str, module: nn.Module) -> None:
        """Give a module the ``weights`` of one part."""
        weights = self.weights(part)
        with self.reading(_WEIGHTS):
            module.load_state_dict(weights)

    def weights(self, part: str) -> dict[str, Tensor]:
        """Return the tensors whose names start with ``part``, and refuse a damaged file."""
        with self.reading(_WEIGHTS):
            self._verify(_WEIGHTS)
            weights = safetensors.torch.load_file(self.path / _WEIGHTS)
            config = self.configuration
            if config.checksums is None and not isinstance(config, SkipThoughtsConfig):
                _refuse_zeroed(weights)
        prefix = f"{part}."
        return {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)}

    def vectors(self) -> WordVectors:
        """Return the fixed word vectors that an NLI model was trained with."""
        vectors = WordVectors(self.vocabulary(), self.stored_vectors())
        config = self.configuration
        if isinstance(config, NetworkConfig) and config.vectors_hash is not None:
            with self.reading(_VOCABULARY):
                if hash_weights([vectors.table], vectors.rows) != config.vectors_hash:
                    raise ValueError(f"with {_VECTORS}, it is not what the model was trained on")
        return vectors

    def stored_vectors(self) -> NDArray[np.float32]:
        """Return the table of word vectors that a model and its snapshots share."""
        return self._owner._array("table")

    def vocabulary(self) -> dict[str, int]:
        """Return each word's row in the tables."""
        return self._owner._json(_VOCABULARY)

    def table(self, name: str, shape: tuple[int, int]) -> NDArray[np.float32]:
        """Map a table into memory. Only the rows that are used are ever read."""
        with self.reading(f"{name}.npy"):
            table = np.asarray(np.load(self.path / f"{name}.npy", mmap_mode="r"))
            if table.shape != shape or table.dtype != np.float32:
                raise ValueError(f"it is {table.dtype} {table.shape}, and not float32 {shape}")
        return table

    def word_counts(self) -> WordCounts:
        """Return how often a network met each of its words in training."""
        return self._owner._array("training_rows"), self._owner._array("training_counts")

    @cached_property
    def _owner(self) -> "ModelFolder":
        """The folder that holds the word vectors."""
        if self.configuration.snapshot_step is None:
            return self
        model = self.path.resolve().parents[1]
        if not (model / CONFIG).is_file():
            raise InputError(
                f"{self.path} is a snapshot, whose word vectors are in its model's folder. "
                f"Keep it in the folder `{_SNAPSHOTS}` of that model."
            )
        return ModelFolder(model)

    def _read_config(self) -> ModelConfig:
        path = self.path
        if not (path / CONFIG).is_file():
            remedy = "Name a folder that `probekit train` wrote."
            if (path / CHECKPOINT).is_file():
                remedy = "Its training is unfinished; run the same `probekit train` to resume it."
            raise InputError(f"{path} is not a folder with a {CONFIG}. {remedy}")
        content = self._json(CONFIG)
        if content.get("format") != FORMAT:
            raise InputError(
                f"{path} is not a probekit model folder. "
                f"If it holds a Hugging Face model, write hf:{path}."
            )
        with self.reading(CONFIG):
            version = int(content["format_version"])
        check_version(path, version, FORMAT_VERSION)
        with self.reading(CONFIG):
            return parse_config(content)

    def _read_metrics(self) -> dict[str, Any]:
        metrics = self._json(_METRICS)
        is_skipthoughts = isinstance(self.configuration, SkipThoughtsConfig)
        needed = _SKIPTHOUGHTS_METRICS if is_skipthoughts else _NLI_METRICS
        with self.reading(_METRICS):
            if missing := needed - set(metrics):
                raise ValueError(f"it lacks {', '.join(sorted(missing))}")
        return metrics

    def _array(self, name: str) -> NDArray[Any]:
        with self.reading(_VECTORS), safe_open(self.path / _VECTORS, "np") as file:
            self._verify(_VECTORS)
            return np.asarray(file.get_tensor(name))

    def _verify(self, name: str) -> None:
        """Hold a file to its checksum. A folder from version 0.1.0 has none."""
        checksums = self.configuration.checksums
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


def snapshot_folder(model: Path, step: int) -> Path:
    """Return where a model's snapshot lies. It is a model folder too."""
    return model / _SNAPSHOTS / f"step-{step}"


def is_whole(folder: Path) -> bool:
    """Tell whether a finished model is here, with all that loading needs. Figures do not count."""
    needed = {CONFIG, _METRICS, _WEIGHTS, *_written_files(folder)} - set(_FIGURES)
    present = all((folder / name).is_file() for name in needed)
    return present and all(map(is_whole, _written_snapshots(folder)))


def check_model_folder(folder: Path, *, force: bool, inputs: Sequence[Path] = ()) -> None:
    """Refuse, before any work, a folder whose files cannot be written or are among ``inputs``."""
    if _written_files(folder) or (folder / CHECKPOINT).is_file():
        # An earlier run's folder may lie inside the encoder's, and is no part of that encoder.
        inputs = [path for path in inputs if path.resolve() not in folder.resolve().parents]
    for name in _FILES:
        check_output(folder / name, force=force, inputs=inputs)
    check_output(folder / CHECKPOINT, force=True, inputs=inputs)


def write_model_folder(
    folder: Path,
    *,
    config: ModelConfig,
    metrics: Mapping[str, Any],
    weights: Mapping[str, Tensor],
    figures: Mapping[str, Figure],
    vocabulary: Mapping[str, int] | None,
    vectors: NDArray[np.float32] | None = None,
    word_counts: WordCounts | None = None,
    tables: Mapping[str, NDArray[np.float32]] | None = None,
) -> None:
    """Replace an earlier model's files and snapshots, and leave any others alone."""
    with staging(folder) as scratch:
        _write_json(scratch / _METRICS, metrics)
        tensors = {name: tensor.cpu().contiguous() for name, tensor in weights.items()}
        (scratch / _WEIGHTS).write_bytes(safetensors.torch.save(tensors))
        if vectors is not None:
            arrays: dict[str, NDArray[Any]] = {"table": vectors}
            if word_counts is not None:
                arrays["training_rows"], arrays["training_counts"] = word_counts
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
        marks = {"format": FORMAT, "format_version": FORMAT_VERSION}
        _write_json(scratch / CONFIG, {**marks, **config.to_json(), **contents})
        for snapshot in _written_snapshots(folder):
            _remove_snapshot(snapshot)
        publish(scratch, folder, index=CONFIG, replacing=_written_files(folder))
    warn_of_strays(folder, [name for name in _FILES if name not in (CONFIG, *files)])


def _remove_snapshot(snapshot: Path) -> None:
    for name in (*_written_files(snapshot), CONFIG):
        (snapshot / name).unlink(missing_ok=True)
    with suppress(OSError):  # where they are not empty
        snapshot.rmdir()
        snapshot.parent.rmdir()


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
    """Name the files that the folder's config.json vouches for. A damaged one vouches for none.

    It is not validated, so that a folder that this release cannot load can still be replaced.
    """
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        if config["format"] != FORMAT:
            return []
        listed = config["files"] if "files" in config else _implied_files(config)
        return [name for name in _FILES if name in listed]
    except _DAMAGE:
        return []


def _written_snapshots(folder: Path) -> list[Path]:
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        steps = config["snapshots"] if config["format"] == FORMAT else []
        return [snapshot_folder(folder, int(step)) for step in steps]
    except _DAMAGE:
        return []


def _implied_files(config: Mapping[str, Any]) -> list[str]:
    """Version 0.1.0 kept no list. Whether its skip-thoughts came with a figure cannot be told."""
    if config.get("kind") == SKIPTHOUGHTS:
        tables = [f"{part}.npy" for part in config["encoder"]["parts"]]
        return [_METRICS, _WEIGHTS, _VOCABULARY, *tables]
    vectors = [_VOCABULARY, _VECTORS] if config["stores_vectors"] else []
    return [_METRICS, _WEIGHTS, *vectors, *_FIGURES]
