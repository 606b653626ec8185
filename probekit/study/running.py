"""``run_study``: take the steps that are due, and write the report."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import probekit
from probekit.api.report import Report
from probekit.models.folder import CONFIG
from probekit.report.terminal import columns, printable
from probekit.results.entries import FORMAT, FORMAT_VERSION, INDEX, is_study, nli_scores
from probekit.runtime.devices import check_device_name
from probekit.runtime.outputs import atomic_file, check_output, exclusive
from probekit.runtime.paths import PathLike, as_path
from probekit.runtime.progress import report as announce
from probekit.study.cluster import run_on_cluster
from probekit.study.config import Study, read_study
from probekit.study.plan import Plan, Row
from probekit.study.steps import Outcome, Step

REPORT = "report.html"
_VERBS = dict(corpora="tag", pairs="draw", models="train", states="extract", results="probe")  # noqa: C408


def run_study(
    study: PathLike | Mapping[str, Any],
    output: PathLike,
    *,
    scheduler: str | None = None,
    device: str = "auto",
    force: bool = False,
) -> Report:
    """Train, extract, probe and report, as far as that is not yet done in the folder ``output``.

    ``study`` is a TOML file, or its content. A step that fails is listed in the report's
    ``failures``, and stops only those that need it.
    """
    check_device_name(device)
    config, folder = read_study(study), as_path(output)
    plan, ours = Plan(config, folder, device), is_study(folder)
    read = [file for step in plan.steps for file in step.files]
    if not isinstance(study, Mapping):
        read.append(as_path(study))
    for name in INDEX, REPORT:
        check_output(folder / name, force=force or ours, inputs=read)
    with exclusive(folder):
        due, failures = plan.due(), {}
        run = run_on_cluster(due, scheduler) if scheduler and due else _run_here(due)
        for step, outcome in run:
            if outcome.error:
                failures[step] = {"step": _name(step), "error": outcome.error}
                announce(printable(f"FAILED to {_name(step)}: {outcome.error}"))
            elif scheduler and not outcome.skipped:
                announce(printable(f"Done in {outcome.seconds:,.0f} s: {_name(step)}"))
        index = _index(config, plan.rows, [failures[step] for step in due if step in failures])
        text = json.dumps(index, indent=1) + "\n"
        if changed := bool(due) or not ours or text != (folder / INDEX).read_text(encoding="utf-8"):
            with atomic_file(folder / INDEX) as partial:
                partial.write_text(text, encoding="utf-8")
        report = Report.load(folder)
        if changed or _written(folder / REPORT) < _written(folder / INDEX):
            report.save(folder / REPORT, force=True)
    return report


def describe_plan(study: PathLike, output: PathLike) -> str:
    """List each step, and whether it would run. Nothing is written."""
    plan = Plan(read_study(study), as_path(output), "auto")
    due = plan.due()
    rows = [
        [_name(step), "to do" if step in due else "done" if step.done() else "not needed"]
        for step in plan.steps
    ]
    table = columns(["step", "state"], rows).plain
    return f"{table}\n\n{len(due)} of {len(rows)} steps would run."


def _run_here(steps: Sequence[Step]) -> Iterator[tuple[Step, Outcome]]:
    outcomes: dict[Step, Outcome] = {}
    for number, step in enumerate(steps, start=1):
        before = [outcomes[need] for need in step.needs if need in outcomes]
        if not any(outcome.error or outcome.skipped for outcome in before):
            announce(printable(f"[{number}/{len(steps)}] {_name(step)}"))
        outcomes[step] = step.attempt(*before)
        yield step, outcomes[step]


def _written(path: Path) -> int:
    return path.stat().st_mtime_ns if path.exists() else 0


def _name(step: Step) -> str:
    return f"{_VERBS[step.kind]} {step.title}"


def _index(study: Study, rows: Sequence[Row], failures: list[dict[str, str]]) -> dict[str, Any]:
    def entry(row: Row) -> dict[str, Any]:
        sources = [c for c in row.classifiers if not isinstance(c, Step) or c.done()]
        models = [c.folder if isinstance(c, Step) else Path(c.value) for c in sources]
        return {
            "label": row.label,
            "untrained": row.untrained,
            "nli": [s for model in models if (model / CONFIG).is_file() for s in nli_scores(model)],
            "results": [
                {"corpus": corpus, "folder": step.folder.relative_to(step.root).as_posix()}
                for step, corpus in row.probes.items()
                if step.done()
            ],
        }

    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "probekit": probekit.__version__,
        "title": study.title,
        "baseline": study.baseline,
        "corpora": {
            name: {side: [Path(i.value).name for i in v["inputs"]] for side, v in sides.items()}
            for name, sides in study.corpora.items()
        },
        "encoders": list(map(entry, rows)),
        "failures": failures,
    }
