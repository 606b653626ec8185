"""The commands. Each calls one function, and imports it only when it runs."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import probekit
from probekit.cli import (
    analysis,
    extract,
    files,
    intervene,
    nli,
    probes,
    scan,
    score,
    skipthoughts,
    studies,
)
from probekit.cli.options import show

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

app.command()(scan.scan)
nli.train.command()(skipthoughts.skipthoughts)
app.add_typer(nli.train, name="train")
app.command()(nli.evaluate)
app.command()(skipthoughts.convert)
for command in analysis.errors, analysis.compare, studies.run, studies.report, studies.demo:
    app.command()(command)
app.command()(files.download)
app.command()(files.export)
app.command("import")(files.import_)
app.command()(extract.annotate)
app.command()(extract.extract)
app.command()(probes.probe)
app.command()(probes.predict)
app.command()(score.score)
app.command()(intervene.intervene)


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
def info(
    path: Annotated[Path, Argument(metavar="PATH", help="A states file or a folder.")],
) -> None:
    """Describe a states file or a model folder, or print saved results or a study."""
    from probekit.cli.info import describe, describe_model, holds_model
    from probekit.results.behaviour_folder import holds_scores
    from probekit.results.interventions_folder import holds_interventions

    if (path / "study.json").is_file():
        show(probekit.Report.load(path))
    elif holds_model(path):
        print(describe_model(path))
    elif holds_interventions(path):
        show(probekit.Interventions.load(path))
    elif holds_scores(path):
        show(probekit.Scores.load(path))
    elif path.is_dir() or path.suffix == ".json":
        show(probekit.Results.load(path))
    else:
        print(describe(probekit.States(path)))
