"""Which kind of probe a ``Task`` gets, and under which name."""

from dataclasses import dataclass

from probekit.analysis.classification import LinearClassification
from probekit.analysis.probing_task import HasOwnProbe, ProbingTask, Setup
from probekit.analysis.regression import Regression
from probekit.analysis.splits import Sample
from probekit.analysis.task import Examples, Task
from probekit.states.file import States


def probing_task_of(task: Task, setup: Setup) -> ProbingTask:
    """Return the task as it will be probed: in its own way if it has one, or else linearly."""
    return (
        task.as_probing_task(setup) if isinstance(task, HasOwnProbe) else linear_task(task, setup)
    )


def linear_task(task: Task, setup: Setup) -> ProbingTask:
    """Fit numbers by ridge regression, and any other labels by logistic regression."""
    train = Sample.of(task, setup.train)
    test = Sample.of(task, setup.test)
    kind = Regression if train.numeric else LinearClassification
    return kind(task.name, train, test, setup)


@dataclass(frozen=True)
class NamedTask:
    """A task under the name that the user gave it for the tables."""

    name: str
    task: Task

    def examples(self, states: States) -> Examples:
        return self.task.examples(states)

    def as_probing_task(self, setup: Setup) -> ProbingTask:
        probing_task = probing_task_of(self.task, setup)
        probing_task.name = self.name
        return probing_task
