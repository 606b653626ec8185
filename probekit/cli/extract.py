"""The commands ``annotate`` and ``extract``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import probekit
from probekit.cli.options import (
    Columns,
    Device,
    Dtype,
    Eos,
    Force,
    Format,
    InputPaths,
    NoBos,
    Norm,
    Pooling,
    Precision,
    Seed,
    SentenceVector,
    Spacing,
    Spacy,
    TextColumn,
    Untrained,
    Variant,
    Words,
    given,
    hf_options,
    split,
)
from probekit.runtime import defaults
from probekit.text.spacy_models import DEFAULT_MODEL


def annotate(
    inputs: InputPaths,
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            help="The CoNLL-U file to write. It is gzipped if its name ends in .gz.",
        ),
    ],
    format: Format = None,
    columns: Columns = None,
    text_column: TextColumn = None,
    words: Words = None,
    spacy: Spacy = DEFAULT_MODEL,
    force: Force = False,
) -> None:
    """Tag and parse text with spaCy, and write CoNLL-U."""
    path = probekit.annotate(
        inputs,
        output,
        format=format,
        columns=columns,
        text_column=text_column,
        words=words,
        spacy=spacy,
        force=force,
    )
    print(f"Wrote {path}")


def extract(
    encoder: Annotated[
        str,
        Argument(
            metavar="ENCODER",
            help="A model folder, hf:NAME[@REVISION], skipthoughts:FOLDER or vectors:V.",
        ),
    ],
    inputs: InputPaths,
    output: Annotated[Path, Option("--output", "-o", help="The states file (.h5) to write.")],
    layers: Annotated[
        list[str] | None,
        Option(
            help="Store only these layers and word, as in 3,6. By default, all. An hf: model also "
            "takes -1, every:4, 3.attention, 3.mlp or a module's path."
        ),
    ] = None,
    dtype: Dtype = defaults.DTYPE,
    surprisal: Annotated[
        bool,
        Option(
            "--surprisal",
            help="For a language model, also store each word's negative log-probability, in nats, "
            "as the column surprisal.",
        ),
    ] = False,
    untrained: Untrained = False,
    pooling: Pooling = None,
    spacing: Spacing = None,
    no_bos: NoBos = False,
    sentence_vector: SentenceVector = None,
    precision: Precision = None,
    variant: Variant = None,
    eos: Eos = False,
    norm: Norm = None,
    backward: Annotated[
        str | None,
        Option(
            help="For skip-thoughts, aligned (default) puts both halves of bi at the same word. "
            "broere leaves the backward states in the order in which they were made, as the "
            "code of Broere (2018) does."
        ),
    ] = None,
    format: Format = None,
    columns: Columns = None,
    text_column: TextColumn = None,
    words: Words = None,
    spacy: Spacy = DEFAULT_MODEL,
    batch_size: Annotated[
        int,
        Option(help="The most sentences to encode at once. It changes states by rounding only."),
    ] = defaults.BATCH_SIZE,
    device: Device = defaults.DEVICE,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Write an encoder's state at every word to HDF5."""
    from probekit.cli.info import describe

    states = probekit.extract(
        encoder,
        inputs,
        output,
        layers=split(layers),
        dtype=dtype,
        surprisal=surprisal,
        format=format,
        columns=columns,
        text_column=text_column,
        words=words,
        spacy=spacy,
        batch_size=batch_size,
        device=device,
        seed=seed,
        force=force,
        **given(untrained=untrained, variant=variant, eos=eos, norm=norm, backward=backward),
        **hf_options(pooling, spacing, no_bos, sentence_vector, precision),
    )
    print(describe(states))
