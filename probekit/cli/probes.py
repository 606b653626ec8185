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
    "length, content, order or senteval. NAME=TASK gives a task a name for the tables"
)


def probe(
    train: Annotated[Path, Argument(metavar="TRAIN.h5", help="The states to fit the probes on.")],
    test: Annotated[
        list[Path] | None,
        Option(
            help="The states to score, from the same encoder. Repeat it to score one fit on "
            "several test sets. By default, a fifth of TRAIN's sentences is held out."
        ),
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="The results folder to write. By default, train-results for train.h5.",
        ),
    ] = None,
    task: Annotated[
        list[str] | None,
        Option(help=f"The tasks to probe: {_TASKS}. By default, {' and '.join(DEFAULTS.tasks)}."),
    ] = None,
    features: Annotated[
        list[str] | None,
        Option(
            help="The feature sets to probe. Each is a layer, or several joined by +, as in 3,6 "
            "or uni+bi. By default, the encoder's headline sets. The baselines always run."
        ),
    ] = None,
    with_word: Annotated[
        bool,
        Option(
            "--with-word",
            help="Also probe the best feature set together with word, to show what the states add "
            "to the word's own vector. Only tasks with a logistic probe get this.",
        ),
    ] = False,
    words: Annotated[
        int | None,
        Option(
            help="Fit on a random sample of the training sentences with about this many words, "
            "drawn by --seed. The test sets stay whole."
        ),
    ] = None,
    transfer: Annotated[
        bool, Option("--transfer", help="Allow test states from another encoder of the same width.")
    ] = False,
    parallel: Annotated[
        bool,
        Option(
            "--parallel",
            help="The test files are translations of TRAIN. The same fifth of the sentences is "
            "held out in each.",
        ),
    ] = False,
    span_pooling: Annotated[
        str | None,
        Option(
            help="How a span's words become one vector: mean, max or endpoints. "
            "By default endpoints for constituent, and else mean."
        ),
    ] = DEFAULTS.span_pooling,
    preset: Annotated[
        str,
        Option(
            help="The grid of settings that cross-validation searches: standard, or broere2018 "
            "for that of Broere (2018)."
        ),
    ] = DEFAULTS.preset,
    probe: Annotated[
        str, Option(help="The logistic probe: ovr (each tag against the rest) or softmax.")
    ] = DEFAULTS.probe,
    controls: Annotated[bool, Option("--controls", help="Run every control.")] = False,
    control: Annotated[
        list[str] | None, Option(help=f"Run only these controls: {', '.join(CONTROLS)}.")
    ] = None,
    top_k: Annotated[
        list[str] | None,
        Option(
            help="Rank the dimensions, and fit again on the best k of them, for each k, as in 1,10."
        ),
    ] = None,
    erase: Annotated[
        bool,
        Option(
            "--erase",
            help="Erase from the states what a linear probe can read of the tags, and probe again.",
        ),
    ] = False,
    model: Annotated[
        Path | None,
        Option(
            help="With --erase and --pairs, a model folder whose NLI accuracy is measured under "
            "the erasure."
        ),
    ] = None,
    pairs: Annotated[
        Path | None, Option(help="With --model, the NLI pairs to score it on.")
    ] = None,
    solver: Annotated[
        str,
        Option(
            help="batched, or sklearn to run scikit-learn as a slow reference that holds all rows "
            "in memory."
        ),
    ] = DEFAULTS.solver,
    memory: Annotated[
        str | None,
        Option(
            help="The most memory to use, as in 8GB. By default, 60% of what is free, within any "
            "limit that SLURM or a container sets."
        ),
    ] = None,
    cache: Annotated[
        Path | None,
        Option(
            help="A folder that keeps every fit. Later runs reuse those with the same features, "
            "labels and settings."
        ),
    ] = None,
    min_support: Annotated[
        int | None,
        Option(
            min=0,
            help="Hide tags with fewer test examples from tables and figures; the files keep "
            "them. By default, a hundredth of the task's test examples, but from 10 to 100.",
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
        Path,
        Option(
            "--output",
            "-o",
            help="The file to write: .conllu for tagged sentences, or .csv for a table with "
            "probabilities.",
        ),
    ],
    task: Annotated[
        list[str] | None, Option(help="The tasks to guess. By default, all that were probed.")
    ] = None,
    features: Annotated[
        str | None, Option(help="The feature set. By default, each task's best in validation.")
    ] = None,
    encoder: Annotated[
        str | None,
        Option(
            help="The encoder that made the probed states, if it has moved. By default, the one "
            "that the results record."
        ),
    ] = None,
    transfer: Annotated[
        bool,
        Option(
            "--transfer",
            help="Allow an encoder or a states file with other weights or options, if it has the "
            "same width.",
        ),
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
