"""``train_nli``: from labelled pairs to a model folder."""

import os
from collections.abc import Sequence
from typing import Any

from probekit.encoders.architecture import NETWORKS
from probekit.models.encoder import Encoder
from probekit.models.folder import check_model_folder, vector_paths
from probekit.plugins import source_paths
from probekit.runtime.archives import choose_split
from probekit.runtime.devices import choose_device
from probekit.runtime.errors import InputError, check_choice, unknown_name
from probekit.runtime.outputs import owns_output
from probekit.runtime.paths import PathLike, as_path
from probekit.runtime.seeds import check_seed
from probekit.text.spacy_models import DEFAULT_MODEL
from probekit.training.nli.run import run
from probekit.training.nli.subjects import FrozenSubject, NetworkSubject, Subject
from probekit.training.recipe import Recipe, require


@owns_output
def train_nli(
    encoder: PathLike | Encoder,
    *,
    train: PathLike,
    dev: PathLike,
    test: PathLike | None = None,
    output: PathLike,
    freeze: bool = False,
    epochs: int = 15,
    batch_size: int = 64,
    optimizer: str = "rmsprop",
    lr: float = 0.002,
    lr_decay: float = 0.03,
    weight_decay: float = 3e-5,
    hidden: int = 1024,
    dropout: float = 0.2,
    init: str = "thesis",
    eval_every: int = 5000,
    keep: str = "best",
    labels: Sequence[str] = (),
    spacy: str = DEFAULT_MODEL,
    device: str = "auto",
    seed: int = 0,
    force: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Train on labelled pairs, write a model folder, and return the content of its metrics.json.

    ``encoder`` names a network, such as "lstm", whose ``options`` are ``vectors``, ``dim``,
    ``trees`` and so on. With ``freeze``, it and its options are anything that ``extract`` takes.
    The other arguments are those of ``probekit train nli``. An interrupted run resumes.
    """
    check_seed(seed)
    check_choice("initialisation", init, ["thesis", "torch"])
    require("hidden", hidden, hidden >= 1, "at least 1")
    require("dropout", dropout, 0 <= dropout < 1, "at least 0 and below 1")
    recipe = Recipe(
        epochs=epochs,
        batch_size=batch_size,
        optimizer=optimizer,
        lr=lr,
        lr_decay=lr_decay,
        weight_decay=weight_decay,
        eval_every=eval_every,
        keep=keep,
        seed=seed,
    )
    folder, chosen = as_path(output), choose_device(device)
    given = {"train": train, "dev": dev, "test": test}
    files = {split: choose_split(as_path(f), split) for split, f in given.items() if f is not None}
    read = [*files.values(), as_path(spacy), *vector_paths(options.get("vectors"))]
    if freeze and isinstance(encoder, str | os.PathLike):
        read += source_paths(encoder)
        if folder.resolve() in source_paths(encoder):
            raise InputError(f"{folder} is both the encoder and the output. Choose another output.")
    check_model_folder(folder, force=force, inputs=read)

    subject: Subject
    if freeze:
        subject = FrozenSubject(encoder, spacy, options, chosen, seed)
    elif isinstance(encoder, str) and encoder in NETWORKS:
        subject = NetworkSubject(encoder, spacy, options)
    else:
        error = unknown_name("trainable encoder", str(encoder), NETWORKS)
        raise InputError(f"{error} To train only a classifier over any other, add --freeze.")
    classifier = {"hidden": hidden, "dropout": dropout, "init": init}
    return run(
        subject,
        files,
        folder,
        recipe,
        classifier=classifier,
        coding=labels,
        device=chosen,
        force=force,
    )
