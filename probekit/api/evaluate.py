"""``evaluate``: a model folder's score on a file of labelled pairs."""

import logging
from collections.abc import Sequence
from typing import Any

from probekit.encoders.loading import load_frozen
from probekit.encoders.trained import restore
from probekit.models.config import FrozenConfig
from probekit.models.encoder import Encoder, needs_file_trees
from probekit.models.folder import ModelFolder
from probekit.runtime import defaults
from probekit.runtime.archives import choose_split
from probekit.runtime.devices import choose_device
from probekit.runtime.errors import InputError
from probekit.runtime.paths import PathLike, as_path
from probekit.text.parser import Parser
from probekit.text.readers.snli import LABELS
from probekit.text.trees.given import unfamiliar_kinds
from probekit.training.nli import end_to_end, frozen
from probekit.training.nli.data import Pairs
from probekit.training.nli.metrics import measure_file, warn_of_unknown_words
from probekit.training.nli.model import NLIModel, load_classifier

_log = logging.getLogger(__name__)


def evaluate(
    model: PathLike,
    file: PathLike,
    *,
    encoder: Encoder | None = None,
    labels: Sequence[str] = (),
    device: str = defaults.DEVICE,
) -> dict[str, Any]:
    """Return a model folder's ``accuracy`` and ``confusion`` on a file, with the pairs' counts.

    ``encoder`` is needed only for a classifier that was trained over a Python object.
    """
    folder = ModelFolder(as_path(model))
    config = folder.configuration
    torch_device = choose_device(device)
    classifier = load_classifier(folder)
    path = choose_split(as_path(file), "test")

    scored: NLIModel
    if isinstance(config, FrozenConfig):
        encoder = load_frozen(folder, torch_device, encoder)
        pairs = Pairs.read(path, trees=needs_file_trees(encoder.info), coding=labels)
        data = frozen.prepare(pairs, encoder, Parser(config.encoder.spacy))
        scored = frozen.Frozen(classifier)
    elif encoder is None:
        network, preprocessor = restore(folder)
        pairs = Pairs.read(path, trees=preprocessor.architecture.trees == "file", coding=labels)
        data = end_to_end.prepare(pairs, preprocessor, training=False)
        scored = end_to_end.EndToEnd(network, preprocessor, classifier)
    else:
        raise InputError(f"{folder.path} has an encoder of its own. Leave out `encoder`.")
    warn_of_unknown_words(data)
    if unfamiliar := unfamiliar_kinds(data.tree_kinds, folder.tree_kinds):
        _log.warning(f"{path}: the model was {unfamiliar}, which bears on its score.")
    return {**measure_file(scored.to(torch_device), data), "labels": list(LABELS)}
