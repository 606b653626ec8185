"""``run_study``: take the steps that are due, and write the report."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from probekit.api.report import Report
from probekit.report.terminal import columns, printable
from probekit.results.study_index import STUDY_INDEX, Failure, is_study
from probekit.runtime import defaults
from probekit.runtime.devices import check_device_name
from probekit.runtime.errors import InputError, argument
from probekit.runtime.outputs import atomic_file, check_output, exclusive
from probekit.runtime.paths import PathLike, as_path
from probekit.runtime.progress import report as announce
from probekit.study.cluster import run_on_cluster
from probekit.study.config import read_study
from probekit.study.listing import index_of
from probekit.study.plan import Plan
from probekit.study.steps import Outcome, Step

REPORT = "report.html"


def run_study(
    study: PathLike | Mapping[str, Any],
    output: PathLike,
    *,
    scheduler: str | None = None,
    device: str = defaults.DEVICE,
    force: bool = False,
) -> Report:
    """Train, probe, score, edit and report, as far as that is not yet done in ``output``.

    ``study`` is a TOML file, or a dictionary with the same keys, in which an encoder or a task may
    be an object. A step that fails is listed in the report's ``failures``, and stops only those
    that need it. ``scheduler`` is the address of a Dask cluster.
    """
    if not isinstance(scheduler, str | None):
        raise InputError(
            f"{argument('scheduler')} is a {type(scheduler).__name__}. Give its address as text, "
            "such as cluster.scheduler_address."
        )
    check_device_name(device)
    parsed = read_study(study)
    folder = as_path(output)
    index_file = folder / STUDY_INDEX
    page = folder / REPORT
    plan = Plan(parsed, folder, device)
    was_study = is_study(folder)
    read = [file for step in plan.steps for file in step.files]
    if parsed.file is not None:
        read.append(parsed.file)
    for path in index_file, page:
        check_output(path, force=force or was_study, inputs=read)
    with exclusive(folder):
        due = plan.due()
        failures = _take_steps(due, scheduler)
        text = json.dumps(index_of(parsed, plan, failures).to_json(), indent=1) + "\n"
        changed = bool(due) or not was_study or text != index_file.read_text(encoding="utf-8")
        if changed:
            with atomic_file(index_file) as partial:
                partial.write_text(text, encoding="utf-8")
        report = Report.load(folder)
        if changed or _written(page) < _written(index_file):
            report.save(page, force=True)
    return report


def describe_plan(study: PathLike, output: PathLike) -> str:
    """List each step, and whether it would run. Nothing is written."""
    plan = Plan(read_study(study), as_path(output), "auto")
    due = plan.due()

    def state(step: Step) -> str:
        if step in due:
            return "to do"
        return "done" if step.done() else "not needed"

    rows = [[step.description, state(step)] for step in plan.steps]
    table = columns(["step", "state"], rows).plain
    return f"{table}\n\n{len(due)} of {len(rows)} steps would run."


def _take_steps(steps: Sequence[Step], scheduler: str | None) -> list[Failure]:
    """Return the failures in the order of the steps, in whatever order they happened."""
    outcomes = run_on_cluster(steps, scheduler) if scheduler and steps else _run_here(steps)
    failures = {}
    for step, outcome in outcomes:
        if outcome.error:
            failures[step] = Failure(step=step.description, error=outcome.error)
            announce(printable(f"FAILED to {step.description}: {outcome.error}"))
        elif scheduler and not outcome.skipped:
            announce(printable(f"Done in {outcome.seconds:,.0f} s: {step.description}"))
    return [failures[step] for step in steps if step in failures]


def _run_here(steps: Sequence[Step]) -> Iterator[tuple[Step, Outcome]]:
    outcomes: dict[Step, Outcome] = {}
    for number, step in enumerate(steps, start=1):
        before = [outcomes[need] for need in step.needs if need in outcomes]
        if all(outcome.succeeded for outcome in before):
            announce(printable(f"[{number}/{len(steps)}] {step.description}"))
        outcomes[step] = step.attempt(*before)
        yield step, outcomes[step]


def _written(path: Path) -> int:
    return path.stat().st_mtime_ns if path.exists() else 0
