"""``extract``: from sentences to a states file."""

from collections.abc import Sequence
from typing import Any

from probekit.encoders.loading import load_encoder, source_paths
from probekit.models.encoder import Encoder, needs_file_trees
from probekit.models.identity import EncoderRecord
from probekit.models.spec import parse_encoder
from probekit.runtime import defaults
from probekit.runtime.devices import choose_device
from probekit.runtime.errors import InputError, argument, check_choice
from probekit.runtime.outputs import check_output, workspace
from probekit.runtime.paths import PathLike, as_path
from probekit.runtime.progress import progress_bar
from probekit.runtime.seeds import check_seed
from probekit.states.encoding import (
    BlockEncoder,
    blocks,
    choose_layers,
    layer_names,
    warn_of_unknown_words,
)
from probekit.states.file import States
from probekit.states.resuming import ResumingEncoder
from probekit.states.writer import DTYPES, write_states
from probekit.text.corpus import Corpus
from probekit.text.spacy_models import DEFAULT_MODEL


def extract(
    encoder: PathLike | Encoder,
    inputs: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    layers: Sequence[str | int] | None = None,
    dtype: str = defaults.DTYPE,
    format: str | None = None,
    spacy: str = DEFAULT_MODEL,
    batch_size: int = defaults.BATCH_SIZE,
    device: str = defaults.DEVICE,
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
        raise InputError(f"{argument('batch_size')} must be at least 1, not {batch_size}.")
    path = as_path(output)
    corpus = Corpus(inputs, format, spacy)
    named = parse_encoder(encoder, options)
    texts = [file.path for file in corpus.files]
    check_output(path, force=force, inputs=[*source_paths(named), *texts, as_path(spacy)])

    with workspace(path) as folder:
        encoder = load_encoder(named, device=choose_device(device), seed=seed)
        if needs_file_trees(encoder.info):
            corpus = Corpus(inputs, format, spacy, trees=True)
        stored = choose_layers(encoder.info, layer_names(layers))
        identity = EncoderRecord.of(encoder.info)
        check_output(path, force=force)  # another process may have finished it meanwhile
        with progress_bar("Encoding", unit="sentences", total=corpus.size) as bar:
            resuming = ResumingEncoder(
                BlockEncoder(encoder, stored, batch_size, bar.update),
                identity,
                (stored, batch_size, device, seed),
                path=path,
                folder=folder,
                words=corpus.words,
                dtype=dtype,
                on_resumed=bar.update,
            )
            write_states(
                path,
                map(resuming.encode, blocks(corpus, len)),
                encoder=identity,
                files=corpus.describe_files(),
                seed=seed,
                dtype=dtype,
                scratch=folder,
            )
        resuming.discard()

    states = States(path)
    warn_of_unknown_words(states)
    return states
