"""The commands ``errors`` and ``compare``."""

from pathlib import Path
from typing import Annotated

from rich.console import Console
from typer import Argument, Option

import probekit
from probekit.cli.options import Force, Seed, split
from probekit.runtime.errors import InputError
from probekit.runtime.outputs import atomic_file, check_output
from probekit.runtime.paths import as_path


def errors(
    folder: Annotated[Path, Argument(metavar="DIR", help="A results folder.")],
    task: Annotated[
        str | None, Option(help="The task to show. By default, the folder's first.")
    ] = None,
    tag: Annotated[str | None, Option(help="Show only the words with this gold tag.")] = None,
    features: Annotated[
        str | None, Option(help="The feature set. By default, the best in cross-validation.")
    ] = None,
    baseline: Annotated[
        str | None, Option(help="The feature set to compare it with. By default, word.")
    ] = None,
    limit: Annotated[
        int,
        Option(
            min=1, help="The most lines in each list. A longer list of words is sampled evenly."
        ),
    ] = 10,
    figure: Annotated[
        Path | None, Option(help="Draw the confusion matrix in this .png, .pdf or .svg file.")
    ] = None,
    force: Force = False,
) -> None:
    """Show which words the states get right that a baseline does not, and the reverse."""
    from probekit.report.confusion_figure import confusion_figure
    from probekit.report.error_text import confusion_title, error_text
    from probekit.results.error_analysis import ErrorAnalysis
    from probekit.results.folder import read_folder

    findings = read_folder(as_path(folder))
    analysis = ErrorAnalysis(findings, task or findings.record.tasks[0].task, features)
    text = error_text(analysis, baseline=analysis.choose_baseline(baseline), tag=tag, limit=limit)
    if figure:
        kind = figure.suffix[1:].lower()
        if kind not in ("png", "pdf", "svg"):
            raise InputError(
                f"--figure {figure} has no known format. End it in .png, .pdf or .svg."
            )
        check_output(figure, force=force, inputs=findings.files())
        confusion = analysis.confusion()
        title = confusion_title(analysis)
        drawn = confusion_figure(
            confusion.counts, confusion.tags, title, analysis.view.summary.unit
        )
        with atomic_file(figure) as partial:
            drawn.savefig(partial, format=kind, dpi=150)
    Console(soft_wrap=True).print(text)


def compare(
    a: Annotated[
        str,
        Argument(
            metavar="A", help="A folder of probe or score, or with --study an encoder's name."
        ),
    ],
    b: Annotated[
        str,
        Argument(
            metavar="B", help="What to compare A with. It may be A again, with other features."
        ),
    ],
    study: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="The folder of the study whose encoders A and B name. Name a twin as 'A, "
            "untrained'.",
        ),
    ] = None,
    corpus: Annotated[str | None, Option(help="The study's corpus, if it has several.")] = None,
    test: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Compare on this further test set, which both must have been scored on.",
        ),
    ] = None,
    task: Annotated[
        list[str] | None, Option(help="The tasks to compare on. By default, all that both have.")
    ] = None,
    features_a: Annotated[
        str | None,
        Option(
            help="A's feature set, by default the best in cross-validation. For minimal pairs, "
            "A's method of scoring."
        ),
    ] = None,
    features_b: Annotated[str | None, Option(help="The same for B.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Also write the comparison to this CSV file.")
    ] = None,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Test whether A makes fewer errors than B, on the same test words or minimal pairs."""
    compared = probekit.compare(
        a,
        b,
        study=study,
        corpus=corpus,
        test=test,
        tasks=split(task),
        features_a=features_a,
        features_b=features_b,
        output=output,
        seed=seed,
        force=force,
    )
    Console(soft_wrap=True).print(compared)
