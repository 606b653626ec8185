"""``extract``: from sentences to a states file."""

import os
from collections.abc import Sequence
from typing import Any

from probekit.models.encoder import Encoder
from probekit.plugins import load_encoder, source_paths
from probekit.runtime.devices import choose_device
from probekit.runtime.errors import InputError, check_choice
from probekit.runtime.outputs import check_output, workspace
from probekit.runtime.paths import PathLike, as_path
from probekit.runtime.progress import progress_bar
from probekit.runtime.seeds import check_seed
from probekit.states.encoding import (
    block_encoder,
    blocks,
    choose_layers,
    describe_info,
    warn_of_unknown_words,
)
from probekit.states.file import States
from probekit.states.resuming import Blocks
from probekit.states.writer import DTYPES, write_states
from probekit.text.corpus import Corpus
from probekit.text.spacy_models import DEFAULT_MODEL


def extract(
    encoder: PathLike | Encoder,
    inputs: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    layers: Sequence[str | int] | None = None,
    dtype: str = "float32",
    format: str | None = None,
    spacy: str = DEFAULT_MODEL,
    batch_size: int = 128,
    device: str = "auto",
    seed: int = 0,
    force: bool = False,
    **options: Any,
) -> States:
    """Write an encoder's state at every word of the inputs to an HDF5 file, and return it.

    ``encoder`` is an ``Encoder``, a model folder, or a name such as "hf:NAME",
    "skipthoughts:FOLDER" or "vectors:FILE". The ``options`` go to the named encoder: ``untrained``,
    ``pooling``, ``spacing``, ``bos``, ``sentence_vector``, ``variant``, ``eos``, ``norm``,
    ``backward``. The other arguments are those of ``probekit extract``.
    """
    check_choice("dtype", dtype, DTYPES)
    check_seed(seed)
    if batch_size < 1:
        raise InputError(f"--batch-size must be at least 1, not {batch_size}.")
    path = as_path(output)
    corpus = Corpus(inputs, format, spacy)
    sources = source_paths(encoder) if isinstance(encoder, str | os.PathLike) else []
    texts = [file.path for file in corpus.files]
    check_output(path, force=force, inputs=[*sources, *texts, as_path(spacy)])
    with workspace(path) as folder:
        encoder = load_encoder(encoder, device=choose_device(device), seed=seed, options=options)
        if encoder.info.settings.get("trees") == "file":
            corpus = Corpus(inputs, format, spacy, trees=True)
        wanted = [layers] if isinstance(layers, str | int) else layers or []
        stored = choose_layers(encoder, [str(layer) for layer in wanted])
        provenance = {
            "encoder": describe_info(encoder.info),
            "corpus": {"files": corpus.describe_files()},
            "seed": seed,
        }
        check_output(path, force=force)  # another process may have finished it meanwhile
        with progress_bar("Encoding", unit="sentences", total=corpus.size) as bar:
            work = Blocks(
                block_encoder(encoder, stored, batch_size, bar.update),
                encoder.info,
                (stored, batch_size, device, seed),
                path=path,
                folder=folder,
                words=corpus.words,
                dtype=dtype,
                on_resumed=bar.update,
            )
            encoded = ((block, work.encode(block)) for block in blocks(corpus, len))
            write_states(path, encoded, provenance, dtype, folder)
        work.discard()

    warn_of_unknown_words(states := States(path))
    return states
