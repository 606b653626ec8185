"""Encoding a corpus into a states file."""

from dataclasses import replace
from pathlib import Path
from typing import cast

from probekit.models.encoder import Encoder
from probekit.models.language import LanguageModel
from probekit.models.sites import layer_names
from probekit.runtime.progress import progress_bar
from probekit.states.encoding import BlockEncoder, choose_layers, warn_of_unknown_words
from probekit.states.file import States, open_written
from probekit.states.resuming import ResumingEncoder
from probekit.states.settings import ExtractSettings
from probekit.states.surprisal import SURPRISAL, SurprisalColumn, discard_surprisal
from probekit.states.writer import Origin, write_states
from probekit.text.corpus import Corpus


def encode_corpus(
    encoder: Encoder,
    corpus: Corpus,
    path: Path,
    settings: ExtractSettings,
    *,
    folder: Path,
    source: str | None = None,
) -> States:
    """Write the states file, and return it. The work in progress is kept in ``folder``.

    ``source`` is the ENCODER that loads this encoder again, if there is one.
    """
    layers = choose_layers(encoder, layer_names(settings.layers))
    origin = Origin.of(encoder.info, corpus, settings.seed, source)
    surprisal = None
    if settings.surprisal:
        surprisal = SurprisalColumn(cast(LanguageModel, encoder), settings.batch_size, folder)
        origin = replace(origin, computed={SURPRISAL: surprisal.source})
    with progress_bar("Encoding", unit="sentences", total=corpus.size) as bar:
        block_encoder = BlockEncoder(encoder, layers, settings.batch_size, bar.update)
        resuming = ResumingEncoder(
            block_encoder,
            origin.encoder,
            (layers, settings.batch_size, settings.device, settings.seed),
            path=path,
            folder=folder,
            corpus=corpus,
            dtype=settings.dtype,
            on_resumed=bar.update,
        )
        blocks = map(resuming.encode, block_encoder.blocks(corpus))
        if surprisal:
            blocks = map(surprisal.add, blocks)
        write_states(path, blocks, origin=origin, dtype=settings.dtype, scratch=folder)
    resuming.discard()
    discard_surprisal(folder)
    states = open_written(path)
    warn_of_unknown_words(states)
    return states
