"""The command line. Each command calls one function, and imports it only when it runs."""

import io
import logging
import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from typer import Argument, Option

import probekit
from probekit.errors import InputError
from probekit.results import MIN_SUPPORT
from probekit.spacy_models import DEFAULT_MODEL

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Inputs = Annotated[
    list[Path], Argument(metavar="INPUT...", help="Treebanks or text files, plain or gzipped.")
]
Format = Annotated[
    str | None,
    Option(help="conllu, lines, tokens, prose or snli. By default, each file's name decides."),
]
Spacy = Annotated[str, Option(help="The spaCy model, or its folder, for input without tags.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or mps.")]
Seed = Annotated[int, Option(help="Fixes every random choice.")]
Force = Annotated[bool, Option("--force", help="Replace an existing output.")]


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
    inputs: Inputs,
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
        Argument(metavar="ENCODER", help="hf:NAME_OR_FOLDER, skipthoughts:FOLDER or vectors:V."),
    ],
    inputs: Inputs,
    output: Annotated[Path, Option("--output", "-o", help="The HDF5 file to write.")],
    layers: Annotated[
        list[str] | None, Option(help="Store only these, as in 3,6, and word. By default, all.")
    ] = None,
    dtype: Annotated[str, Option(help="float32, or float16 for half the size.")] = "float32",
    untrained: Annotated[
        bool, Option("--untrained", help="Keep the word vectors, and make the rest random.")
    ] = False,
    pooling: Annotated[
        str | None, Option(help="For hf:, how pieces make a word: mean (default), first or last.")
    ] = None,
    variant: Annotated[
        str | None, Option(help="For skipthoughts:, uni, bi or combine. By default, what is there.")
    ] = None,
    format: Format = None,
    spacy: Spacy = DEFAULT_MODEL,
    batch_size: Annotated[int, Option(help="The most sentences to encode at once.")] = 128,
    device: Device = "auto",
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Write an encoder's state at every word to HDF5."""
    from probekit.info import describe

    options: dict[str, Any] = {"untrained": untrained, "pooling": pooling, "variant": variant}
    states = probekit.extract(
        encoder,
        inputs,
        output,
        layers=_split(layers),
        dtype=dtype,
        format=format,
        spacy=spacy,
        batch_size=batch_size,
        device=device,
        seed=seed,
        force=force,
        **{name: value for name, value in options.items() if value},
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
        list[str] | None, Option(help="pos, tag, dep or dep:subtypes. By default, pos and dep.")
    ] = None,
    features: Annotated[
        list[str] | None,
        Option(help="Feature sets, as in 3,6 or uni+bi. The baselines always run."),
    ] = None,
    preset: Annotated[str, Option(help="The grid: standard or broere2018.")] = "standard",
    solver: Annotated[str, Option(help="batched, or sklearn as a slow reference.")] = "batched",
    min_support: Annotated[
        int, Option(min=0, help="Hide tags with fewer test words from tables and figures.")
    ] = MIN_SUPPORT,
    device: Device = "auto",
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Fit probes, and show each tag's error reduction over word baselines."""
    output = output or Path(f"{train.stem}-results")
    results = probekit.probe(
        train,
        test,
        output=output,
        tasks=_split(task) or ("pos", "dep"),
        features=_split(features),
        preset=preset,
        solver=solver,
        min_support=min_support,
        device=device,
        seed=seed,
        force=force,
    )
    _show(results, output)


@app.command()
def info(
    path: Annotated[Path, Argument(metavar="PATH", help="A states file or a results folder.")],
) -> None:
    """Describe a states file, or print saved results."""
    from probekit.info import describe

    if path.is_dir() or path.suffix == ".json":
        _show(probekit.Results.load(path))
    else:
        print(describe(probekit.States(path)))


@app.command()
def demo(
    output: Annotated[Path, Option("--output", "-o", help="The folder to work in.")] = Path("demo"),
    device: Device = "auto",
    seed: Seed = 0,
    force: Annotated[bool, Option("--force", help="Start again, instead of resuming.")] = False,
) -> None:
    """Run the whole job on a built-in synthetic sample, with no download."""
    from probekit.demo import INTRODUCTION, run_demo

    results = run_demo(output, device=device, seed=seed, force=force)
    print(INTRODUCTION, end="\n\n")
    _show(results, output)


def _split(values: list[str] | None) -> list[str]:
    """A list option may be repeated, or hold values separated by commas."""
    return [item.strip() for value in values or [] for item in value.split(",")]


def _show(results: "probekit.Results", folder: Path | None = None) -> None:
    Console(soft_wrap=True).print(results)
    if folder:
        print(f"\nThe results, predictions and figures are in {folder}", file=sys.stderr)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a tag that the locale cannot spell
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("Warning: %(message)s"))
    logging.getLogger("probekit").addHandler(handler)
    # Leaving by an exception lets a half-written output be removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="probekit")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"Error: {error}. Check the output's path and the free disk space.", file=sys.stderr)
        sys.exit(1)
