"""The command ``intervene``."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import probekit
from probekit.analysis.interventions.settings import InterventionSettings
from probekit.cli.nli import Coding
from probekit.cli.options import (
    Columns,
    Device,
    Force,
    Format,
    NoBos,
    Precision,
    Seed,
    Spacy,
    TextColumn,
    Untrained,
    Words,
    given,
    hf_options,
    show,
    split,
)
from probekit.runtime import defaults
from probekit.text.spacy_models import DEFAULT_MODEL


def intervene(
    encoder: Annotated[str, Argument(metavar="ENCODER", help="hf:NAME, or a model folder.")],
    corpus: Annotated[
        list[Path], Argument(metavar="CORPUS...", help="The treebank or text to fit the edits on.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="The folder to write.")],
    task: Annotated[
        list[str] | None,
        Option(help="The words' tags to edit, such as pos (default), dep or feats:Number."),
    ] = None,
    edit: Annotated[
        str, Option(help="erase the tags, or flip two of them.")
    ] = InterventionSettings.edit,
    tags: Annotated[
        str | None,
        Option(help="The tags to erase (by default all), or the two to flip (the commonest)."),
    ] = None,
    where: Annotated[
        str | None, Option(help="Edit only such words, as in pos=NOUN,PROPN. By default, all.")
    ] = None,
    layers: Annotated[
        list[str] | None,
        Option(
            help="The layers to edit, one at a time, as in 3,6.mlp or every:2. By default, all."
        ),
    ] = None,
    pairs: Annotated[
        list[Path] | None, Option(help="Measure the accuracy on these minimal pairs.")
    ] = None,
    text: Annotated[
        list[Path] | None, Option(help="Measure the language model's loss on this text.")
    ] = None,
    nli: Annotated[
        Path | None, Option(help="Measure a model folder's accuracy on these NLI pairs.")
    ] = None,
    other_task: Annotated[
        str | None,
        Option(help="The other feature whose edit is a control. By default, one of the same kind."),
    ] = None,
    draws: Annotated[
        int, Option(help="The number of random edits in the matched control.")
    ] = InterventionSettings.draws,
    by: Annotated[
        str | None,
        Option(
            help="Split the effect by: paradigm (default) or phenomenon for --pairs, a word's tag "
            "(pos) for --text, and any columns for --nli."
        ),
    ] = None,
    sample: Annotated[
        int | None, Option(help="With --pairs, draw so many from each paradigm.")
    ] = None,
    paradigms: Annotated[
        list[str] | None, Option(help="With --pairs, use only these paradigms.")
    ] = None,
    phenomena: Annotated[
        list[str] | None, Option(help="With --pairs, use only these phenomena.")
    ] = None,
    method: Annotated[
        str | None, Option(help="How a masked model scores text, as in `probekit score`.")
    ] = None,
    test_words: Annotated[
        int | None, Option(help="With --text or --nli, use a sample of about so many words.")
    ] = None,
    labels: Coding = None,
    format: Format = None,
    columns: Columns = None,
    text_column: TextColumn = None,
    words: Words = None,
    spacy: Spacy = DEFAULT_MODEL,
    untrained: Untrained = False,
    no_bos: NoBos = False,
    precision: Precision = None,
    device: Device = defaults.DEVICE,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Edit a feature inside the running model, and measure the effect beyond a matched control."""
    results = probekit.intervene(
        encoder,
        corpus,
        tasks=split(task) or InterventionSettings.tasks,
        edit=edit,
        tags=tags,
        where=where,
        layers=split(layers),
        pairs=pairs or None,
        text=text or None,
        nli=nli,
        output=output,
        other_task=other_task,
        draws=draws,
        by=by,
        sample=sample,
        paradigms=split(paradigms) or None,
        phenomena=split(phenomena) or None,
        method=method,
        test_words=test_words,
        labels=split(labels) or None,
        format=format,
        columns=columns,
        text_column=text_column,
        words=words,
        spacy=spacy,
        device=device,
        seed=seed,
        force=force,
        **given(untrained=untrained),
        **hf_options(None, None, no_bos, None, precision),
    )
    show(results)
    print(f"\nThe results and their figure are in {output}", file=sys.stderr)
