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
    encoder: Annotated[
        str, Argument(metavar="ENCODER", help="The model to edit: hf:NAME, or a model folder.")
    ],
    corpus: Annotated[
        list[Path],
        Argument(
            metavar="CORPUS...",
            help="A treebank or text. The edits are fitted on four fifths of its sentences.",
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", help="The folder to write.")],
    task: Annotated[
        list[str] | None,
        Option(
            help="The tasks whose tags are edited. Any that tags words will do, such as pos "
            "(default), dep or feats:Number."
        ),
    ] = None,
    edit: Annotated[
        str,
        Option(
            help="erase gives every tag the same mean state (LEACE). flip mirrors each state "
            "between the means of two tags."
        ),
    ] = InterventionSettings.edit,
    tags: Annotated[
        str | None,
        Option(
            help="The tags to erase (by default, all) or the two to flip (by default, the "
            "commonest), as in Sing,Plur."
        ),
    ] = None,
    where: Annotated[
        str | None,
        Option(help="Edit only the words with these tags, as in pos=NOUN,PROPN. By default, all."),
    ] = None,
    layers: Annotated[
        list[str] | None,
        Option(
            help="The layers to edit, one at a time, as in 3,6.mlp or every:2. By default, all."
        ),
    ] = None,
    pairs: Annotated[
        list[Path] | None,
        Option(
            help="Measure a language model's accuracy on these minimal pairs. Give one of "
            "--pairs, --text and --nli."
        ),
    ] = None,
    text: Annotated[
        list[Path] | None,
        Option(help="Measure a language model's loss on this text, in nats a word."),
    ] = None,
    nli: Annotated[
        Path | None, Option(help="Measure a model folder's accuracy on these NLI pairs.")
    ] = None,
    other_task: Annotated[
        str | None,
        Option(
            help="The task whose edit serves as a second control. By default, another of the same "
            "kind."
        ),
    ] = None,
    draws: Annotated[
        int,
        Option(
            help="The number of random edits in the matched control, at least 3. Each moves the "
            "states as far as the edit does."
        ),
    ] = InterventionSettings.draws,
    by: Annotated[
        str | None,
        Option(
            help="How to split the effect. With --pairs, by paradigm (default) or phenomenon. "
            "With --text, by a column of the predicted word (by default, pos). With --nli, "
            "by any columns."
        ),
    ] = None,
    sample: Annotated[
        int | None,
        Option(help="With --pairs, draw this many pairs from each paradigm. By default, all."),
    ] = None,
    paradigms: Annotated[
        list[str] | None, Option(help="With --pairs, use only these paradigms.")
    ] = None,
    phenomena: Annotated[
        list[str] | None, Option(help="With --pairs, use only these phenomena.")
    ] = None,
    method: Annotated[
        str | None,
        Option(help="How a masked model scores text: original (default) or within-word."),
    ] = None,
    test_words: Annotated[
        int | None,
        Option(help="With --text or --nli, measure on a random sample with about this many words."),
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
