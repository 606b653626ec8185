"""The encoders of a scan: what their names stand for, and where each can be edited."""

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from probekit.encoders.architecture import NETWORKS
from probekit.encoders.loading import load_language_model
from probekit.models.edits import AcceptsEdits
from probekit.models.encoder import unwrapped
from probekit.models.folder import CONFIG
from probekit.models.spec import HF, EncoderSpec, is_spelt_as_path
from probekit.runtime.errors import InputError
from probekit.runtime.paths import PathLike, as_path

_EDITED_LAYERS = 4
_OF_HUGGING_FACE = ("adapter_config.json", "modules.json")  # files that only its folders have


def name_encoders(given: object) -> dict[str, str]:
    """Return each ENCODER as it is written in a study anywhere, by a short label."""
    names = [given] if isinstance(given, str | os.PathLike) else given
    if not isinstance(names, list | tuple) or not all(
        isinstance(name, str | os.PathLike) for name in names
    ):
        raise InputError(
            "`scan` writes a study file, so it takes encoders by their names or folders, as in "
            "'bert-base-cased'. Give a loaded model or an encoder object to `run_study`."
        )
    if not names or not all(map(os.fspath, names)):
        raise InputError("No encoder was named. Give one, such as google-bert/bert-base-cased.")
    specs = {str(spec): spec for spec in map(_parse, names)}
    labels = [_label(spec) for spec in specs.values()]
    return {
        label if labels.count(label) == 1 else name: name
        for label, name in zip(labels, specs, strict=True)
    }


def layers_to_edit(encoder: str, device: torch.device) -> list[str]:
    """Choose evenly spaced layers of a language model. Any other encoder gets none."""
    model = load_language_model(EncoderSpec.parse(encoder), device=device, seed=0)
    if model is None or not isinstance(unwrapped(model), AcceptsEdits):
        return []
    return _evenly_spaced([layer for layer in model.info.layers if layer != "word"])


def _evenly_spaced(layers: Sequence[str]) -> list[str]:
    places = (number * (len(layers) - 1) // _EDITED_LAYERS for number in range(_EDITED_LAYERS))
    return list(dict.fromkeys(layers[place] for place in places))


def _parse(name: PathLike) -> EncoderSpec:
    """A name with no kind is a folder if there is one, and otherwise a Hugging Face model."""
    spec = EncoderSpec.parse(name)
    if spec.kind is not None:
        return spec.absolute()
    path = as_path(spec.source)
    if path.is_dir():
        kind = HF if _is_hugging_face(path) else None
        return replace(spec, kind=kind, source=str(path.resolve()))
    if path.exists():
        raise InputError(
            f"{name} is a file, and no encoder. For word vectors, write vectors:{name}. "
            "If it is a corpus, give it after --corpus; if it holds states, use `probekit probe`."
        )
    if not isinstance(name, str) or is_spelt_as_path(name):
        raise InputError(f"{name} does not exist. Check the path.")
    if name in NETWORKS:
        raise InputError(
            f"The encoder {name} has no weights yet. Train it with `probekit train nli --encoder "
            f"{name}`, and then name the folder that this writes."
        )
    if ":" in name:
        raise spec.unknown_kind()
    return EncoderSpec.parse(f"{HF}:{name}")


def _is_hugging_face(folder: Path) -> bool:
    if any((folder / name).is_file() for name in _OF_HUGGING_FACE):
        return True
    try:
        return "model_type" in json.loads((folder / CONFIG).read_bytes())
    except (OSError, TypeError, ValueError):
        return False  # and reading it as a model folder will say what is wrong


def _label(spec: EncoderSpec) -> str:
    label = Path(spec.source).name or str(spec)
    return label if spec.revision is None else f"{label}@{spec.revision}"
