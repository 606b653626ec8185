"""The commands ``run``, ``report`` and ``demo``."""

import sys
from pathlib import Path
from typing import Annotated

from rich.console import Console
from typer import Argument, Exit, Option

import probekit
from probekit.cli.options import Device, Force, Seed, split
from probekit.runtime import defaults
from probekit.runtime.errors import InputError
from probekit.runtime.outputs import check_output


def run(
    study: Annotated[Path, Argument(metavar="STUDY.toml", help="The corpora and the encoders.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="The folder to work in. By default, STUDY-study."),
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list what would run.")] = False,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Take the steps on this Dask cluster.")
    ] = None,
    device: Device = defaults.DEVICE,
    force: Annotated[bool, Option("--force", help="Replace a report that is no study's.")] = False,
) -> None:
    """Train, extract, probe and report, as far as that is not done yet."""
    from probekit.study.running import describe_plan

    output = output or Path(f"{study.stem}-study")
    if dry_run:
        print(describe_plan(study, output))
    else:
        done = probekit.run_study(study, output, scheduler=scheduler, device=device, force=force)
        _finish(done, output)


def report(
    folders: Annotated[
        list[Path] | None,
        Argument(
            metavar="DIR...",
            help="The folders of studies, models, or of probe, score or intervene.",
        ),
    ] = None,
    output: Annotated[Path, Option("--output", "-o", help="The page.")] = Path("report.html"),
    baseline: Annotated[
        str | None,
        Option(help="The shared baseline, as ENCODER:FEATURES. By default, most-frequent-tag."),
    ] = None,
    seeds: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=DIR,DIR",
            help="Results that are one encoder under several seeds; may be repeated.",
        ),
    ] = None,
    export: Annotated[
        Path | None, Option(help="A folder for the tables and the figures, as separate files.")
    ] = None,
    force: Force = False,
) -> None:
    """Put encoders side by side, in one HTML page."""
    from probekit.api.report import inputs_of

    loaded = probekit.Report.load(folders or [], baseline=baseline, seeds=_by_name(seeds or []))
    check_output(output, force=force, inputs=inputs_of(loaded))  # before any export is written
    if export:
        print(f"Wrote {len(loaded.export(export, force=force))} files in {export}", file=sys.stderr)
    _show(loaded, loaded.save(output, force=force))


def demo(
    output: Annotated[Path, Option("--output", "-o", help="The folder to work in.")] = Path("demo"),
    device: Device = defaults.DEVICE,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Run a whole study on a built-in synthetic sample, with no download."""
    from probekit.study.demo import INTRODUCTION, run_demo

    done = run_demo(output, device=device, seed=seed, force=force)
    print(INTRODUCTION, end="\n\n")
    _finish(done, output)


def _by_name(declarations: list[str]) -> dict[str, list[str]]:
    seeds: dict[str, list[str]] = {}
    for declaration in declarations:
        name, _, folders = declaration.partition("=")
        if not (name and folders):
            raise InputError(
                f"--seeds {declaration} lacks a name or its folders. Write it as in LSTM=a,b,c."
            )
        seeds.setdefault(name, []).extend(split([folders]))
    return seeds


def _finish(done: "probekit.Report", folder: Path) -> None:
    _show(done, folder / "report.html")
    if done.failures:
        raise Exit(1)


def _show(shown: "probekit.Report", page: Path) -> None:
    Console(soft_wrap=True).print(shown)
    print(f"\nThe report is {page}", file=sys.stderr)
