"""``train_nli``: from labelled pairs to a model folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from probekit.encoders.architecture import NETWORKS
from probekit.encoders.loading import source_paths
from probekit.models.folder import check_model_folder
from probekit.models.spec import GivenEncoder, VectorsSpec, parse_encoder
from probekit.runtime import defaults
from probekit.runtime.devices import choose_device
from probekit.runtime.errors import InputError, argument, unknown_name
from probekit.runtime.outputs import owns_output
from probekit.runtime.paths import DATA_PREFIX, PathLike, as_path, input_path
from probekit.runtime.seeds import check_seed
from probekit.text.readers.nli_labels import as_coding
from probekit.text.settings import InputSettings
from probekit.training.nli.data import GivenPairs, find_pairs
from probekit.training.nli.end_to_end import NetworkSubject
from probekit.training.nli.frozen import FrozenSubject
from probekit.training.nli.run import Subject, run
from probekit.training.nli.settings import NLISettings


@owns_output
def train_nli(
    encoder: GivenEncoder,
    *,
    train: GivenPairs,
    dev: GivenPairs,
    test: GivenPairs | None = None,
    output: PathLike,
    freeze: bool = False,
    preset: str = NLISettings.preset,
    epochs: int | None = None,
    batch_size: int | None = None,
    optimizer: str | None = None,
    lr: float | None = None,
    lr_decay: float | None = None,
    weight_decay: float | None = None,
    hidden: int = NLISettings.hidden,
    dropout: float | None = None,
    init: str = NLISettings.init,
    eval_every: int = NLISettings.eval_every,
    keep: str = NLISettings.keep,
    labels: Sequence[str] | Mapping[Any, str] = NLISettings.labels,
    columns: str | Sequence[str] | None = None,
    words: int | None = None,
    spacy: str = NLISettings.spacy,
    device: str = defaults.DEVICE,
    seed: int = 0,
    force: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Train on labelled pairs, write a model folder, and return the content of its metrics.json.

    ``encoder`` names a network, such as "lstm", whose ``options`` are ``vectors``, ``dim``,
    ``syntax_weight``, ``snapshots`` and so on. With ``freeze``, it and its options are anything
    that ``extract`` takes. The pairs are files or data frames, and must be three-way. The other
    arguments are those of ``probekit train nli``, and None takes the preset's value. An
    interrupted run resumes.
    """
    check_seed(seed)
    settings = NLISettings(
        preset=preset,
        epochs=epochs,
        batch_size=batch_size,
        optimizer=optimizer,
        lr=lr,
        lr_decay=lr_decay,
        weight_decay=weight_decay,
        hidden=hidden,
        dropout=dropout,
        init=init,
        eval_every=eval_every,
        keep=keep,
        labels=as_coding(labels),
        columns=InputSettings(columns=columns).column_names,
        words=words,
        spacy=spacy,
    )
    folder = as_path(output)
    torch_device = choose_device(device)
    given = {"train": train, "dev": dev}
    if test is not None:
        given["test"] = test
    files = {split: find_pairs(pairs, split) for split, pairs in given.items()}
    read = [file for file in (*files.values(), as_path(spacy)) if isinstance(file, Path)]
    if options.get("vectors"):
        read.append(input_path(VectorsSpec.parse(options["vectors"]).path))

    subject: Subject
    if freeze:
        for name in sorted(options.keys() & {"syntax_weight", "snapshots"}):
            raise InputError(
                f"A frozen encoder does not change in training. Leave out {argument(name)} or "
                f"{argument('freeze', True)}."
            )
        if isinstance(encoder, str) and encoder.startswith(DATA_PREFIX):
            encoder = input_path(encoder)
        frozen = parse_encoder(encoder, options)
        sources = source_paths(frozen)
        if folder.resolve() in sources:
            raise InputError(f"{folder} is both the encoder and the output. Choose another output.")
        check_model_folder(folder, force=force, inputs=[*read, *sources])
        subject = FrozenSubject(frozen, spacy, torch_device, seed)
    else:
        check_model_folder(folder, force=force, inputs=read)
        subject = NetworkSubject.choose(_network_name(encoder), spacy, options)
    return run(subject, files, folder, settings, device=torch_device, seed=seed, force=force)


def _network_name(encoder: GivenEncoder) -> str:
    if isinstance(encoder, str) and encoder in NETWORKS:
        return encoder
    error = unknown_name("trainable encoder", str(encoder), NETWORKS)
    raise InputError(
        f"{error} To train only a classifier over any other, add {argument('freeze', True)}."
    )
