"""``evaluate``: a model folder's score on a file of labelled pairs."""

import logging
from collections.abc import Sequence
from typing import Any

from probekit.encoders.trained import restore
from probekit.models.encoder import Encoder
from probekit.models.folder import SKIPTHOUGHTS, ModelFolder
from probekit.plugins import load_frozen
from probekit.runtime.archives import choose_split
from probekit.runtime.devices import choose_device
from probekit.runtime.errors import InputError
from probekit.runtime.paths import PathLike, as_path
from probekit.runtime.seeds import seeded
from probekit.text.parser import Parser
from probekit.text.readers.snli import LABELS
from probekit.text.trees.given import unfamiliar_kinds
from probekit.training.nli import end_to_end, frozen
from probekit.training.nli.classifier import Classifier
from probekit.training.nli.data import Pairs
from probekit.training.nli.metrics import measure, warn_of_unknown_words
from probekit.training.nli.model import Model

_log = logging.getLogger(__name__)


def evaluate(
    model: PathLike,
    file: PathLike,
    *,
    encoder: Encoder | None = None,
    labels: Sequence[str] = (),
    device: str = "auto",
) -> dict[str, Any]:
    """Return a model folder's ``accuracy`` and ``confusion`` on a file, with the pairs' counts.

    ``encoder`` is needed only for a classifier that was trained over a Python object.
    """
    folder, chosen = ModelFolder(as_path(model)), choose_device(device)
    classifier, path = load_classifier(folder), choose_split(as_path(file), "test")

    scored: Model
    if folder.frozen:
        encoder = load_frozen(folder, chosen, encoder)
        pairs = Pairs.read(path, trees=encoder.info.settings.get("trees") == "file", coding=labels)
        data = frozen.prepare(pairs, encoder, Parser(folder.config["encoder"]["spacy"]))
        scored = frozen.Frozen(classifier)
    elif encoder is None:
        network, inputs = restore(folder)
        pairs = Pairs.read(path, trees=inputs.architecture.trees == "file", coding=labels)
        data = end_to_end.prepare(pairs, inputs, training=False)
        scored = end_to_end.EndToEnd(network, inputs, classifier)
    else:
        raise InputError(f"{folder.path} has an encoder of its own. Leave out `encoder`.")
    warn_of_unknown_words(data)
    if unfamiliar := unfamiliar_kinds(data.tree_kinds, folder.tree_kinds):
        _log.warning(f"{path}: the model was {unfamiliar}, which bears on its score.")
    return {**measure(scored.to(chosen), data), "labels": list(LABELS)}


def load_classifier(folder: ModelFolder) -> Classifier:
    if folder.kind == SKIPTHOUGHTS:
        raise InputError(
            f"{folder.path} has no classifier to score. Train one with `probekit train nli "
            f"--encoder {folder.path} --freeze`."
        )
    with seeded(0):
        classifier = Classifier(folder.config["sentence_dim"], folder.config["training"]["hidden"])
    folder.load_weights("classifier", classifier)
    return classifier
