"""Which of a run's fitted probes ``predict`` applies, and the tasks that those need."""

from collections.abc import Sequence

from probekit.analysis.guesses import ChosenProbe, needs_task
from probekit.analysis.settings import ProbeRequest
from probekit.analysis.task import Task
from probekit.plugins import is_built_in, load_task, split_task_name, task_entry
from probekit.results.folder import Findings
from probekit.results.view import TaskView
from probekit.runtime.errors import InputError, argument


def choose_probes(
    findings: Findings, tasks: Sequence[str | Task] | None, features: str | int | None
) -> list[ChosenProbe]:
    """Return a probe for each task: of ``features``, or else the best one in validation."""
    given = ProbeRequest.of(tasks=tasks).chosen_tasks
    chosen = given or [summary.task for summary in findings.record.tasks]
    by_name = {task if isinstance(task, str) else task.name: task for task in chosen}
    return [
        _chosen(findings, name, None if isinstance(task, str) else task, features)
        for name, task in by_name.items()
    ]


def _chosen(
    findings: Findings, name: str, task: Task | None, features: str | int | None
) -> ChosenProbe:
    view = TaskView(findings.record, name)
    summary = view.summary
    feature_set = view.features if features is None else str(features)
    kept = findings.probe(name, feature_set)
    kind = None
    task_argument = ""
    if summary.spec is not None:
        _, unnamed = split_task_name(summary.spec)
        kind, _, task_argument = unnamed.partition(":")
    built_in = False
    if not needs_task(summary):
        task = None
    elif task is None:
        if summary.spec is None or kind is None:
            raise InputError(
                f"The task {name!r} was a Python object, and only that can find its examples. "
                f"Give it among the {argument('tasks')} of `predict`, from Python."
            )
        task = load_task(summary.spec)
        built_in = is_built_in(task_entry(kind))
    dim = view.probes[feature_set].dim
    assert dim is not None
    return ChosenProbe(
        summary=summary,
        kind=kind,
        argument=task_argument,
        task=task,
        built_in=built_in,
        features=feature_set,
        dim=dim,
        kept=kept,
    )
