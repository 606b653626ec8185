"""The commands ``probe`` and ``predict``."""

import gc
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import probekit
from probekit.analysis.analyses import CONTROLS
from probekit.analysis.settings import DEFAULTS
from probekit.cli.options import (
    Columns,
    Device,
    Force,
    Format,
    Seed,
    Spacy,
    TextColumn,
    Words,
    show,
    split,
    whole_numbers,
)
from probekit.runtime import defaults
from probekit.text.spacy_models import DEFAULT_MODEL

_TASKS = (
    "pos, tag, dep, dep:subtypes, feats:KEY, misc:KEY, column:NAME, labels:FILE, arc, head, "
    "distance, depth, entities:COLUMN, span:COLUMN, constituent, srl, coref, sentence:COLUMN, "
    "length, content, order or senteval; NAME=TASK names one"
)


def probe(
    train: Annotated[Path, Argument(metavar="TRAIN.h5", help="The states to fit the probes on.")],
    test: Annotated[
        list[Path] | None,
        Option(help="The states to score; may be repeated. By default, a held-out fifth of TRAIN."),
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="The folder to write. By default, TRAIN-results."),
    ] = None,
    task: Annotated[
        list[str] | None, Option(help=f"{_TASKS}. By default, {' and '.join(DEFAULTS.tasks)}.")
    ] = None,
    features: Annotated[
        list[str] | None,
        Option(help="Feature sets, as in 3,6 or uni+bi. The baselines always run."),
    ] = None,
    with_word: Annotated[
        bool,
        Option("--with-word", help="Also probe the best features together with the word's vector."),
    ] = False,
    words: Annotated[
        int | None, Option(help="Fit on a random sample of sentences, with about so many words.")
    ] = None,
    transfer: Annotated[
        bool, Option("--transfer", help="Allow test states from another encoder of the same width.")
    ] = False,
    parallel: Annotated[
        bool,
        Option("--parallel", help="The files are translations: hold out the same fifth of each."),
    ] = False,
    span_pooling: Annotated[
        str | None,
        Option(
            help="How a span's words become one vector: mean, max or endpoints. "
            "By default endpoints for constituent, and else mean."
        ),
    ] = DEFAULTS.span_pooling,
    preset: Annotated[str, Option(help="The grid: standard or broere2018.")] = DEFAULTS.preset,
    probe: Annotated[str, Option(help="ovr (one against the rest) or softmax.")] = DEFAULTS.probe,
    controls: Annotated[bool, Option("--controls", help="Run every control.")] = False,
    control: Annotated[
        list[str] | None, Option(help=f"Run some of: {', '.join(CONTROLS)}.")
    ] = None,
    top_k: Annotated[
        list[str] | None, Option(help="Rank the dimensions, and refit on so many, as in 1,10.")
    ] = None,
    erase: Annotated[
        bool, Option("--erase", help="Remove the tags' linear trace, and probe again.")
    ] = False,
    model: Annotated[
        Path | None, Option(help="With --erase, the model folder whose NLI accuracy to follow.")
    ] = None,
    pairs: Annotated[Path | None, Option(help="With --model, the pairs to score.")] = None,
    solver: Annotated[
        str, Option(help="batched, or sklearn as a slow reference.")
    ] = DEFAULTS.solver,
    memory: Annotated[
        str | None,
        Option(help="The most memory to use, as in 8GB. By default, 60% of what is free."),
    ] = None,
    cache: Annotated[
        Path | None, Option(help="A folder that keeps every fit, for later runs to reuse.")
    ] = None,
    min_support: Annotated[
        int | None,
        Option(
            min=0,
            help="Hide tags with fewer test words from tables and figures. "
            "By default a hundredth of them, from 10 to 100.",
        ),
    ] = None,
    device: Device = defaults.DEVICE,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Fit probes, and show each tag's error reduction over word baselines."""
    output = output or Path(f"{train.stem}-results")
    _import_for_good("probekit.api.probe")
    results = probekit.probe(
        train,
        test,
        output=output,
        tasks=split(task) or DEFAULTS.tasks,
        features=split(features),
        with_word=with_word,
        words=words,
        transfer=transfer,
        parallel=parallel,
        span_pooling=span_pooling,
        preset=preset,
        probe=probe,
        controls=controls or split(control),
        top_k=whole_numbers("--top-k", split(top_k)),
        erase=erase,
        model=model,
        pairs=pairs,
        solver=solver,
        memory=memory,
        cache=cache,
        min_support=min_support,
        device=device,
        seed=seed,
        force=force,
    )
    show(results)
    print(f"\nThe results, predictions, probes and figures are in {output}", file=sys.stderr)


def predict(
    results: Annotated[Path, Argument(metavar="RESULTS", help="A folder that `probe` wrote.")],
    inputs: Annotated[
        list[Path],
        Argument(metavar="INPUT...", help="Treebanks or text files, or one states file."),
    ],
    output: Annotated[
        Path, Option("--output", "-o", help="A .conllu file, or a .csv file with probabilities.")
    ],
    task: Annotated[
        list[str] | None, Option(help="The tasks to guess. By default, all that were probed.")
    ] = None,
    features: Annotated[
        str | None, Option(help="The feature set. By default, each task's best in validation.")
    ] = None,
    encoder: Annotated[
        str | None, Option(help="The encoder, if it has moved. By default, the recorded one.")
    ] = None,
    transfer: Annotated[
        bool, Option("--transfer", help="Allow another encoder of the same width.")
    ] = False,
    format: Format = None,
    columns: Columns = None,
    text_column: TextColumn = None,
    words: Words = None,
    spacy: Spacy = DEFAULT_MODEL,
    batch_size: Annotated[
        int, Option(help="The most sentences to encode at once.")
    ] = defaults.BATCH_SIZE,
    device: Device = defaults.DEVICE,
    force: Force = False,
) -> None:
    """Apply the fitted probes of a results folder to new text or states."""
    probekit.predict(
        results,
        inputs,
        output,
        tasks=split(task),
        features=features,
        encoder=encoder,
        transfer=transfer,
        format=format,
        columns=columns,
        text_column=text_column,
        words=words,
        spacy=spacy,
        batch_size=batch_size,
        device=device,
        force=force,
    )
    print(f"The guesses are in {output}", file=sys.stderr)


def _import_for_good(module: str) -> None:
    """Keep what it loads from the garbage collector, whose searches of it would take seconds."""
    if module in sys.modules:
        return
    gc.disable()
    try:
        import_module(module)
        gc.freeze()
    finally:
        gc.enable()
