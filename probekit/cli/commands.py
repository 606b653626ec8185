"""The commands. Each calls one function, and imports it only when it runs."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from typer import Argument, Option

import probekit
from probekit.analysis.analyses import CONTROLS
from probekit.analysis.settings import DEFAULTS
from probekit.cli import analysis, files, nli, skipthoughts, studies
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
    whole_numbers,
)
from probekit.runtime import defaults
from probekit.text.spacy_models import DEFAULT_MODEL

_TASKS = (
    "pos, tag, dep, dep:subtypes, feats:KEY, misc:KEY, column:NAME, labels:FILE, arc, head, "
    "distance, depth, length, content, order or senteval"
)

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

nli.train.command()(skipthoughts.skipthoughts)
app.add_typer(nli.train, name="train")
app.command()(nli.evaluate)
app.command()(skipthoughts.convert)
for command in analysis.errors, analysis.compare, studies.run, studies.report, studies.demo:
    app.command()(command)
app.command()(files.download)
app.command()(files.export)
app.command("import")(files.import_)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"probekit {probekit.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Show what a sentence encoder knows about syntax, tag by tag."""


@app.command()
def annotate(
    inputs: InputPaths,
    output: Annotated[Path, Option("--output", "-o", help="The CoNLL-U file to write.")],
    format: Format = None,
    spacy: Spacy = DEFAULT_MODEL,
    force: Force = False,
) -> None:
    """Tag and parse text with spaCy, and write CoNLL-U."""
    print(f"Wrote {probekit.annotate(inputs, output, format=format, spacy=spacy, force=force)}")


@app.command()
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


@app.command()
def probe(
    train: Annotated[Path, Argument(metavar="TRAIN.h5", help="The states to fit the probes on.")],
    test: Annotated[
        Path | None, Option(help="The states to score. By default, a held-out fifth of TRAIN.")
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
    results = probekit.probe(
        train,
        test,
        output=output,
        tasks=split(task) or DEFAULTS.tasks,
        features=split(features),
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
    _show(results)
    print(f"\nThe results, predictions and figures are in {output}", file=sys.stderr)


@app.command()
def info(
    path: Annotated[Path, Argument(metavar="PATH", help="A states file or a folder.")],
) -> None:
    """Describe a states file or a model folder, or print saved results or a study."""
    from probekit.cli.info import describe, describe_model, holds_model

    if (path / "study.json").is_file():
        _show(probekit.Report.load(path))
    elif holds_model(path):
        print(describe_model(path))
    elif path.is_dir() or path.suffix == ".json":
        _show(probekit.Results.load(path))
    else:
        print(describe(probekit.States(path)))


def _show(results: object) -> None:
    Console(soft_wrap=True).print(results)
