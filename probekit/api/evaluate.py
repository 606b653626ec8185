"""``evaluate``: a model folder's score on a file of labelled pairs."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from probekit.encoders.loading import load_frozen
from probekit.encoders.trained import restore
from probekit.models.config import FrozenConfig
from probekit.models.encoder import needs_file_trees
from probekit.models.folder import ModelFolder
from probekit.models.spec import GivenEncoder
from probekit.runtime import defaults
from probekit.runtime.devices import choose_device
from probekit.runtime.errors import InputError
from probekit.runtime.paths import PathLike, input_path
from probekit.text.parser import Parser
from probekit.text.readers.nli_labels import as_coding
from probekit.text.settings import InputSettings
from probekit.text.trees.given import unfamiliar_kinds
from probekit.training.nli import end_to_end, frozen
from probekit.training.nli.data import GivenPairs, Pairs, find_pairs
from probekit.training.nli.groups import Grouping, measure_groups, measure_share
from probekit.training.nli.metrics import measure_file, score_file, warn_of_unknown_words
from probekit.training.nli.model import NLIModel, Prepared, load_classifier

_log = logging.getLogger(__name__)


def evaluate(
    model: PathLike,
    file: GivenPairs,
    *,
    encoder: GivenEncoder | None = None,
    by: str | Sequence[str] | None = None,
    labels: Sequence[str] | Mapping[Any, str] = (),
    columns: str | Sequence[str] | None = None,
    words: int | None = None,
    device: str = defaults.DEVICE,
) -> dict[str, Any]:
    """Return a model folder's ``accuracy`` and ``confusion`` on a file or a data frame of pairs.

    On a two-way set, neutral and contradiction both count as non-entailment. ``groups`` has the
    score for each combination of values in the columns ``by``: for HANS, by default, its heuristic
    and label. ``labels`` names the file's codes, and ``columns`` its columns if it has no header.
    ``words`` is the size of a random sample. ``encoder`` is needed only for a classifier that was
    trained over a Python object.
    """
    grouping = Grouping(by)
    column_names = InputSettings(columns=columns, words=words).column_names
    folder = ModelFolder(input_path(model))
    config = folder.configuration
    torch_device = choose_device(device)
    classifier = load_classifier(folder)
    source = find_pairs(file, "test")

    scored: NLIModel
    prepare: Callable[[Pairs], Prepared]
    if isinstance(config, FrozenConfig):
        loaded = load_frozen(folder, torch_device, encoder)
        trees = needs_file_trees(loaded.info)
        prepare = partial(frozen.prepare, encoder=loaded, parser=Parser(config.encoder.spacy))
        scored = frozen.Frozen(classifier)
    elif encoder is None:
        network, preprocessor = restore(folder)
        trees = preprocessor.architecture.trees == "file"
        prepare = partial(end_to_end.prepare, preprocessor=preprocessor, training=False)
        scored = end_to_end.EndToEnd(network, preprocessor, classifier)
    else:
        raise InputError(f"{folder.path} has an encoder of its own. Leave out `encoder`.")
    pairs = Pairs.read(
        source,
        trees=trees,
        coding=as_coding(labels),
        columns=column_names,
        words=words,
        keep=grouping.wanted,
    )
    values = grouping.columns_of(pairs)
    data = prepare(pairs)
    warn_of_unknown_words(data)
    if unfamiliar := unfamiliar_kinds(data.tree_kinds, folder.tree_kinds):
        _log.warning(f"{pairs.place}: the model was {unfamiliar}, which bears on its score.")
    score = score_file(scored.to(torch_device), data)
    return {
        **measure_file(data, score),
        **measure_share(int(score.right.sum()), len(pairs)),
        "labels": list(pairs.classes),
        "drawn_from": pairs.drawn_from,
        "by": list(values),
        "groups": measure_groups(values, score.right),
    }
