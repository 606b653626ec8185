"""Where a model's files are: in a folder, or at one commit on the Hugging Face hub."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file
from torch import Tensor

from probekit.models.spec import HF, EncoderSpec, is_spelt_as_path
from probekit.runtime.errors import InputError
from probekit.runtime.paths import as_path

CONFIG = "config.json"
ADAPTER_CONFIG = "adapter_config.json"


class NotCachedError(FileNotFoundError):
    """The hub is offline, and the cache does not know whether a file exists."""


def require(package: str) -> Any:
    """Import a package of the extra ``hf``."""
    try:
        return import_module(package)
    except ImportError as error:
        raise InputError(
            f"This hf: encoder needs the {package} package. Install it with "
            "`pip install 'probekit-nlp[hf]'`."
        ) from error


@dataclass(frozen=True)
class Repository:
    """Every file comes from one commit, even if the branch moves meanwhile."""

    name: str  # as the user wrote it, with "hf:"
    location: str  # the folder, or the name on the hub
    commit: str | None  # None for a folder

    @classmethod
    def open(cls, spec: EncoderSpec) -> Self:
        folder = as_path(spec.source)
        if not folder.is_dir():
            if folder.exists() or is_spelt_as_path(spec.source):
                raise InputError(f"{spec}: no such folder. Name the one that holds {CONFIG}.")
            return cls(str(spec), spec.source, _resolve(spec))
        if spec.revision is not None:
            raise InputError(
                f"{spec}: {spec.source} is a folder, and only a model on the hub has revisions. "
                f"Write hf:{spec.source}, or name the folder of that checkpoint."
            )
        return cls(str(spec), str(folder), None)

    def find(self, file: str) -> Path | None:
        """Return a file, downloaded if need be, or None if the model has none of that name."""
        if self.commit is None:
            path = Path(self.location, file)
            return path if path.is_file() else None

        from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

        try:
            return Path(hf_hub_download(self.location, file, revision=self.commit))
        except errors.RemoteEntryNotFoundError:
            return None
        except errors.LocalEntryNotFoundError as error:
            answer = getattr(error.__cause__, "response", None)  # a mirror's 404 arrives thus
            if answer is not None and answer.status_code == HTTPStatus.NOT_FOUND:
                return None
            if try_to_load_from_cache(self.location, file, revision=self.commit) is not None:
                return None  # the cache knows it to be absent
            raise NotCachedError(f"{file} is not in the cache, and the hub is offline") from error

    def has(self, file: str) -> bool:
        """Tell whether a file is to be had. Offline, only a cached one is."""
        try:
            return self.find(file) is not None
        except NotCachedError:
            return False

    def json(self, file: str) -> Any:
        path = self.find(file)
        return None if path is None else json.loads(path.read_bytes())

    def weights(self, safetensors: str, older: str) -> Mapping[str, Tensor]:
        """Read a small file of weights or, if there is none, the ``older`` one in torch's form."""
        if self.has(safetensors):
            return load_file(str(self.find(safetensors)))
        if path := self.find(older):
            return dict(torch.load(path, map_location="cpu", weights_only=True))
        raise FileNotFoundError(safetensors)

    def base(self) -> EncoderSpec | None:
        """Return the model that an adapter was trained on, or None if this is no adapter."""
        if not self.has(ADAPTER_CONFIG):
            return None
        try:
            config = self.json(ADAPTER_CONFIG)
            source = config["base_model_name_or_path"]
        except (LookupError, TypeError, ValueError):
            source = None
        if not source or not isinstance(source, str):
            raise InputError(
                f"{self.name}: its {ADAPTER_CONFIG} does not name the model beneath the adapter. "
                "Give that there, as base_model_name_or_path."
            )
        revision = None if as_path(source).is_dir() else config.get("revision")
        return EncoderSpec(HF, source, revision=revision)

    def open_base(self) -> Self | None:
        """Return the files of the model beneath an adapter, or None if this is no adapter."""
        spec = self.base()
        try:
            return None if spec is None else self.open(spec)
        except InputError as error:
            raise InputError(
                f"{self.name} is an adapter, and needs the model beneath it. If that has moved, "
                f"correct base_model_name_or_path in {ADAPTER_CONFIG}. {error}"
            ) from error

    @property
    def pinned_name(self) -> str:
        """The ENCODER that names these very files."""
        return str(EncoderSpec(HF, self.location, revision=self.commit))


def commit_of(spec: EncoderSpec) -> str | None:
    """Return the commit that an ``hf:`` encoder names now, or None for a folder.

    No weights are fetched. Offline, it is the commit that the cache has.
    """
    return Repository.open(spec).commit


def adapter_base(spec: EncoderSpec) -> EncoderSpec | None:
    """Return the model beneath an ``hf:`` encoder that is an adapter, and otherwise None."""
    return Repository.open(spec).base()


def _resolve(spec: EncoderSpec) -> str:
    """The cache keeps each file in a folder that is named after its commit."""
    hub = require("huggingface_hub")
    if spec.revision == "":
        raise InputError(f"{spec} names no revision. Put one after the @, or leave the @ out.")
    failures: list[Exception] = []
    for file in CONFIG, ADAPTER_CONFIG:
        try:
            return Path(hub.hf_hub_download(spec.source, file, revision=spec.revision)).parent.name
        except Exception as error:  # the hub and its HTTP client each raise their own
            failures.append(error)
    what = "name" if spec.revision is None else "name and the revision"
    raise InputError(
        f"Cannot load {spec}: {first_line(failures[0])}. Check the {what} on huggingface.co and "
        "your connection, or give a folder written by save_pretrained."
    ) from failures[0]


def first_line(error: Exception) -> str:
    """Shorten a library's message to stand inside one of ours."""
    return str(error).strip().partition("\n")[0].rstrip(".:")
