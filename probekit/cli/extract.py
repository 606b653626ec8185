"""The commands ``annotate`` and ``extract``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import probekit
from probekit.cli.options import (
    Device,
    Dtype,
    Eos,
    Force,
    Format,
    InputPaths,
    NoBos,
    Norm,
    Pooling,
    Seed,
    SentenceVector,
    Spacing,
    Spacy,
    Untrained,
    Variant,
    given,
    hf_options,
    split,
)
from probekit.runtime import defaults
from probekit.text.spacy_models import DEFAULT_MODEL


def annotate(
    inputs: InputPaths,
    output: Annotated[Path, Option("--output", "-o", help="The CoNLL-U file to write.")],
    format: Format = None,
    spacy: Spacy = DEFAULT_MODEL,
    force: Force = False,
) -> None:
    """Tag and parse text with spaCy, and write CoNLL-U."""
    print(f"Wrote {probekit.annotate(inputs, output, format=format, spacy=spacy, force=force)}")


def extract(
    encoder: Annotated[
        str,
        Argument(
            metavar="ENCODER", help="A model folder, hf:NAME, skipthoughts:FOLDER or vectors:V."
        ),
    ],
    inputs: InputPaths,
    output: Annotated[Path, Option("--output", "-o", help="The HDF5 file to write.")],
    layers: Annotated[
        list[str] | None, Option(help="Store only these, as in 3,6, and word. By default, all.")
    ] = None,
    dtype: Dtype = defaults.DTYPE,
    untrained: Untrained = False,
    pooling: Pooling = None,
    spacing: Spacing = None,
    no_bos: NoBos = False,
    sentence_vector: SentenceVector = None,
    variant: Variant = None,
    eos: Eos = False,
    norm: Norm = None,
    backward: Annotated[
        str | None,
        Option(
            help="For skip-thoughts, the order of backward states: aligned (default) or broere."
        ),
    ] = None,
    format: Format = None,
    spacy: Spacy = DEFAULT_MODEL,
    batch_size: Annotated[
        int, Option(help="The most sentences to encode at once.")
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
        format=format,
        spacy=spacy,
        batch_size=batch_size,
        device=device,
        seed=seed,
        force=force,
        **given(untrained=untrained, variant=variant, eos=eos, norm=norm, backward=backward),
        **hf_options(pooling, spacing, no_bos, sentence_vector),
    )
    print(describe(states))
