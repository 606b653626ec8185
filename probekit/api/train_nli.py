"""``train_nli``: from labelled pairs to a model folder."""

from collections.abc import Sequence
from typing import Any

from probekit.encoders.architecture import NETWORKS
from probekit.encoders.loading import source_paths
from probekit.models.encoder import Encoder
from probekit.models.folder import check_model_folder
from probekit.models.spec import VectorsSpec, parse_encoder
from probekit.runtime import defaults
from probekit.runtime.archives import choose_split
from probekit.runtime.devices import choose_device
from probekit.runtime.errors import InputError, argument, unknown_name
from probekit.runtime.outputs import owns_output
from probekit.runtime.paths import PathLike, as_path
from probekit.runtime.seeds import check_seed
from probekit.training.nli.end_to_end import NetworkSubject
from probekit.training.nli.frozen import FrozenSubject
from probekit.training.nli.run import Subject, run
from probekit.training.nli.settings import NLISettings


@owns_output
def train_nli(
    encoder: PathLike | Encoder,
    *,
    train: PathLike,
    dev: PathLike,
    test: PathLike | None = None,
    output: PathLike,
    freeze: bool = False,
    epochs: int = NLISettings.epochs,
    batch_size: int = NLISettings.batch_size,
    optimizer: str = NLISettings.optimizer,
    lr: float = NLISettings.lr,
    lr_decay: float = NLISettings.lr_decay,
    weight_decay: float = NLISettings.weight_decay,
    hidden: int = NLISettings.hidden,
    dropout: float = NLISettings.dropout,
    init: str = NLISettings.init,
    eval_every: int = NLISettings.eval_every,
    keep: str = NLISettings.keep,
    labels: Sequence[str] = NLISettings.labels,
    spacy: str = NLISettings.spacy,
    device: str = defaults.DEVICE,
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
    settings = NLISettings(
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
        labels=labels,
        spacy=spacy,
    )
    folder = as_path(output)
    torch_device = choose_device(device)
    given = {"train": train, "dev": dev, "test": test}
    files = {split: choose_split(as_path(f), split) for split, f in given.items() if f is not None}
    read = [*files.values(), as_path(spacy)]
    if options.get("vectors"):
        read.append(VectorsSpec.parse(options["vectors"]).path)

    subject: Subject
    if freeze:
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


def _network_name(encoder: PathLike | Encoder) -> str:
    if isinstance(encoder, str) and encoder in NETWORKS:
        return encoder
    error = unknown_name("trainable encoder", str(encoder), NETWORKS)
    raise InputError(
        f"{error} To train only a classifier over any other, add {argument('freeze', True)}."
    )
