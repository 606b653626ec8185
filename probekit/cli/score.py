"""The command ``score``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import probekit
from probekit.cli.options import (
    Device,
    Eos,
    Force,
    NoBos,
    Norm,
    Precision,
    Seed,
    Untrained,
    Variant,
    given,
    hf_options,
    show,
    split,
)
from probekit.runtime import defaults


def score(
    encoder: Annotated[
        str,
        Argument(
            metavar="ENCODER",
            help="A language model, as hf:NAME[@REVISION]. Any other encoder is judged by a probe "
            "on its sentence vectors.",
        ),
    ],
    pairs: Annotated[
        list[Path],
        Argument(
            metavar="PAIRS...",
            help="Tables of good and bad sentences, a folder or zip of them, or data:blimp.",
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", help="The scores folder to write.")],
    method: Annotated[
        list[str] | None,
        Option(
            help="For a masked model, original (default), within-word, or both with the leading "
            "one first. probe ignores a model's head, and fits a probe on its sentence "
            "vectors."
        ),
    ] = None,
    sample: Annotated[
        int | None,
        Option(
            help="Draw this many pairs from each paradigm, by --seed. A larger sample holds a "
            "smaller one. By default, all."
        ),
    ] = None,
    paradigms: Annotated[
        list[str] | None,
        Option(help="Use only these paradigms, and any pairs that --phenomena names."),
    ] = None,
    phenomena: Annotated[
        list[str] | None,
        Option(help="Use only these phenomena, and any pairs that --paradigms names."),
    ] = None,
    columns: Annotated[
        str | None, Option(help="The columns of a table that has no header, as in good,bad.")
    ] = None,
    untrained: Untrained = False,
    no_bos: NoBos = False,
    precision: Precision = None,
    sentence_vector: Annotated[
        str | None,
        Option(
            help="For a probe on hf:, the sentence vector: model (default), mean, first or last."
        ),
    ] = None,
    variant: Variant = None,
    eos: Eos = False,
    norm: Norm = None,
    batch_size: Annotated[
        int,
        Option(
            help="The most inputs that the model is given at once. It changes scores by rounding "
            "only."
        ),
    ] = defaults.BATCH_SIZE,
    device: Device = defaults.DEVICE,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Test whether a model prefers the grammatical sentence of each minimal pair."""
    scores = probekit.score(
        encoder,
        pairs,
        output,
        method=split(method),
        sample=sample,
        paradigms=split(paradigms),
        phenomena=split(phenomena),
        columns=columns,
        batch_size=batch_size,
        device=device,
        seed=seed,
        force=force,
        **given(untrained=untrained, variant=variant, eos=eos, norm=norm),
        **hf_options(None, None, no_bos, sentence_vector, precision),
    )
    show(scores)
