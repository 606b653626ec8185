"""The command ``scan``."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import probekit
from probekit.cli.options import Device, Format, Spacy, show
from probekit.runtime import defaults
from probekit.study.scan.suite import DEFAULT_SIZE
from probekit.text.spacy_models import DEFAULT_MODEL


def scan(
    encoders: Annotated[
        list[str],
        Argument(metavar="ENCODER...", help="Hugging Face names, model folders, or KIND:SOURCE."),
    ],
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="The folder to work in. By default, ENCODER-scan."),
    ] = None,
    size: Annotated[
        str,
        Option(help="quick; standard, with a control and BLiMP; or full, which also has edits."),
    ] = DEFAULT_SIZE,
    corpus: Annotated[
        Path | None,
        Option(help="A treebank or text, in place of the English Web Treebank."),
    ] = None,
    format: Format = None,
    spacy: Spacy = DEFAULT_MODEL,
    device: Device = defaults.DEVICE,
    force: Annotated[
        bool, Option("--force", help="Replace the folder's study.toml, if it is another study.")
    ] = False,
) -> None:
    """Start here: find out what a model knows about syntax, by a fixed suite of probes."""
    from probekit.api.report import first_view_of
    from probekit.study.scan.running import folder_for

    output = output or folder_for(encoders)
    report = probekit.scan(
        encoders,
        output,
        size=size,
        corpus=corpus,
        format=format,
        spacy=spacy,
        device=device,
        force=force,
    )
    show(first_view_of(report))
    print(f"\nTo explore, open {output / 'report.html'}", file=sys.stderr)
    if report.failures:
        raise Exit(1)
