"""The command ``errors``."""

from pathlib import Path
from typing import Annotated

from rich.console import Console
from typer import Argument, Option

import probekit
from probekit.cli.options import Force
from probekit.errors import InputError
from probekit.outputs import atomic_file, check_output


def errors(
    folder: Annotated[Path, Argument(metavar="DIR", help="A results folder.")],
    task: Annotated[str | None, Option(help="By default, the folder's first.")] = None,
    tag: Annotated[str | None, Option(help="Show only the words with this gold tag.")] = None,
    features: Annotated[
        str | None, Option(help="The feature set. By default, the best in cross-validation.")
    ] = None,
    baseline: Annotated[
        str | None, Option(help="The set to hold it against. By default, word.")
    ] = None,
    limit: Annotated[int, Option(min=1, help="The most lines in each list.")] = 10,
    figure: Annotated[
        Path | None, Option(help="Draw the confusion matrix in this .png, .pdf or .svg file.")
    ] = None,
    force: Force = False,
) -> None:
    """Show which words the states get right that a baseline does not, and the reverse."""
    from probekit.results.analysis_text import render_analysis
    from probekit.results.confusion import confusion_figure
    from probekit.results.view import display_name

    results = probekit.Results.load(folder)
    task = task or results.data["tasks"][0]["task"]
    analysis = results._analysis(task, features)
    baseline = analysis.choose_baseline(baseline)
    text = render_analysis(analysis, results._sentences, baseline=baseline, tag=tag, limit=limit)
    if figure:
        if (kind := figure.suffix[1:].lower()) not in ("png", "pdf", "svg"):
            raise InputError(
                f"--figure {figure} has no known format. End it in .png, .pdf or .svg."
            )
        check_output(figure, force=force)
        (tags, counts), unit = analysis.confusion(), analysis.view.summary["unit"]
        title = f"{task}: {display_name(analysis.features)}\n{results.data['encoder']['name']}"
        with atomic_file(figure) as partial:
            confusion_figure(counts, tags, title, unit).savefig(partial, format=kind, dpi=150)
    Console(soft_wrap=True).print(text)
