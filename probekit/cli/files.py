"""The commands ``download``, ``export`` and ``import``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import probekit
from probekit.cli.options import Columns, Dtype, Force, Format, InputPaths, Spacy, TextColumn, split
from probekit.runtime import defaults
from probekit.text.spacy_models import DEFAULT_MODEL


def download(
    name: Annotated[str, Argument(metavar="NAME", help="The data set: snli, glove, ewt or blimp.")],
    force: Annotated[bool, Option("--force", help="Fetch it even if there is a copy.")] = False,
) -> None:
    """Fetch public data into the cache, and print its paths."""
    print(*probekit.download(name, force=force), sep="\n")


def export(
    states: Annotated[Path, Argument(metavar="STATES.h5", help="A states file.")],
    output: Annotated[Path, Option("--output", "-o", help="The .hdf5 file to write.")],
    layers: Annotated[
        list[str] | None,
        Option(help="The layers to write, which must be equally wide. By default, all but word."),
    ] = None,
    index: Annotated[
        bool,
        Option(
            help="Write the dataset sentence_to_index. NeuroX needs it, and structural-probes "
            "needs --no-index."
        ),
    ] = True,
    force: Force = False,
) -> None:
    """Write states in the layout of NeuroX, ELMo and structural-probes."""
    path = probekit.export_states(states, output, layers=split(layers), index=index, force=force)
    print(f"Wrote {path}")


def import_(
    file: Annotated[
        Path,
        Argument(
            metavar="FILE.hdf5", help="The other tool's file, with a dataset for each sentence."
        ),
    ],
    inputs: InputPaths,
    output: Annotated[Path, Option("--output", "-o", help="The states file to write.")],
    name: Annotated[
        str,
        Option(help="A name for the encoder. Give the training and the test file the same one."),
    ],
    word: Annotated[
        str,
        Option(
            help="The word vectors for the baselines: a layer without context, such as 0, or "
            "vectors:V."
        ),
    ],
    dtype: Dtype = defaults.DTYPE,
    format: Format = None,
    columns: Columns = None,
    text_column: TextColumn = None,
    spacy: Spacy = DEFAULT_MODEL,
    force: Force = False,
) -> None:
    """Make a states file from a file of NeuroX, ELMo or structural-probes, and its corpus."""
    from probekit.cli.info import describe

    states = probekit.import_states(
        file,
        inputs,
        output,
        name=name,
        word=word,
        dtype=dtype,
        format=format,
        columns=columns,
        text_column=text_column,
        spacy=spacy,
        force=force,
    )
    print(describe(states))
