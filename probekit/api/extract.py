"""``extract``: from sentences to a states file."""

from collections.abc import Sequence
from typing import Any

import torch

from probekit.encoders.loading import load_encoder, load_language_model, source_paths
from probekit.models.encoder import Encoder, needs_file_trees
from probekit.models.spec import EncoderSpec, GivenEncoder, ParsedEncoder, parse_encoder
from probekit.runtime import defaults
from probekit.runtime.devices import choose_device
from probekit.runtime.errors import InputError, argument
from probekit.runtime.outputs import check_output, workspace
from probekit.runtime.paths import PathLike, as_path
from probekit.states.extraction import encode_corpus
from probekit.states.file import States
from probekit.states.settings import ExtractSettings
from probekit.text.corpus import Corpus, Inputs
from probekit.text.settings import InputSettings
from probekit.text.spacy_models import DEFAULT_MODEL


def extract(
    encoder: GivenEncoder,
    inputs: Inputs,
    output: PathLike,
    *,
    layers: Sequence[str | int] | None = None,
    dtype: str = defaults.DTYPE,
    surprisal: bool = False,
    format: str | None = None,
    columns: str | Sequence[str] | None = None,
    text_column: str | None = None,
    words: int | None = None,
    spacy: str = DEFAULT_MODEL,
    batch_size: int = defaults.BATCH_SIZE,
    device: str = defaults.DEVICE,
    seed: int = 0,
    force: bool = False,
    **options: Any,
) -> States:
    """Write an encoder's state at every word of the inputs to an HDF5 file, and return it.

    ``encoder`` is an ``Encoder``, a model folder, a name such as "hf:NAME", "skipthoughts:FOLDER"
    or "vectors:FILE", a loaded pair (model, tokenizer), or a ``SentenceTransformer``. ``inputs``
    are files, a data frame, dictionaries, or ``Sentence`` objects. The ``options`` go to the
    encoder: ``untrained``, ``pooling``, ``spacing``, ``bos``, ``sentence_vector``, ``precision``,
    ``variant``, ``eos``, ``norm``, ``backward``. The other arguments are those of
    ``probekit extract``.
    """
    settings = ExtractSettings(
        layers=layers,
        dtype=dtype,
        surprisal=surprisal,
        batch_size=batch_size,
        device=device,
        seed=seed,
    )
    reading = InputSettings(
        format=format, columns=columns, text_column=text_column, words=words, spacy=spacy
    )
    if surprisal and options.get("bos") is False:
        raise InputError(
            "Without a start token, a sentence's first word has no surprisal. Leave out either "
            f"{argument('bos', False)} or {argument('surprisal', True)}."
        )
    path = as_path(output)
    corpus = Corpus(inputs, reading)
    parsed = parse_encoder(encoder, options)
    texts = [file.path for file in corpus.files]
    check_output(path, force=force, inputs=[*source_paths(parsed), *texts, as_path(spacy)])
    source = str(parsed.absolute()) if isinstance(parsed, EncoderSpec) else None

    with workspace(path) as folder:
        load = _load_for_surprisal if surprisal else load_encoder
        loaded = load(parsed, device=choose_device(device), seed=seed)
        if needs_file_trees(loaded.info):
            corpus = corpus.with_trees()
        check_output(path, force=force)  # another process may have finished it meanwhile
        return encode_corpus(loaded, corpus, path, settings, folder=folder, source=source)


def _load_for_surprisal(encoder: ParsedEncoder, *, device: torch.device, seed: int) -> Encoder:
    model = load_language_model(encoder, device=device, seed=seed)
    if model is None:
        name = str(encoder) if isinstance(encoder, EncoderSpec) else "The encoder"
        raise InputError(
            f"{name} has no causal or masked language-model head, so it gives no surprisal. "
            f"Give a model that has one, or leave out {argument('surprisal', True)}."
        )
    return model
