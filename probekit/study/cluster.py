"""Taking a study's steps on a Dask cluster. Only outcomes travel: the rest is in shared files."""

import os
import uuid
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from probekit.runtime.errors import InputError, argument
from probekit.runtime.outputs import staging
from probekit.study.steps import Outcome, Step

_CONNECTING_SECONDS = 30


def run_on_cluster(steps: Sequence[Step], address: str) -> Iterator[tuple[Step, Outcome]]:
    """Yield outcomes as they come. Dask gives a dead worker's step to another, which resumes it."""
    if own := [step for step in steps if step.takes_objects]:
        raise InputError(
            f"To {own[0].description} needs a Python object, which no worker has. Leave out "
            f"{argument('scheduler')}, or install the object's class as a plug-in and name it."
        )
    try:
        import distributed
    except ImportError as error:
        raise InputError(
            f"{argument('scheduler')} needs Dask. In probekit's folder, "
            "run `pip install '.[dask]'`."
        ) from error
    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=_CONNECTING_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{argument('scheduler', address)}: no Dask scheduler answers there ({error}). "
            "Check the address."
        ) from error
    with client:
        _check_shared(client, steps[0].root)
        futures: dict[Step, Any] = {}
        for step in steps:
            before = [futures[need] for need in step.needs if need in futures]
            key = f"{step.kind}-{uuid.uuid4().hex}"
            futures[step] = client.submit(partial(Step.attempt, step), *before, key=key)
        step_of = {future.key: step for step, future in futures.items()}
        lost = set()
        for future in dask.as_completed(list(futures.values()), loop=client.loop):
            step = step_of[future.key]
            try:
                yield step, future.result()
            except Exception as error:  # its workers kept dying, or those of a step before it did
                culprit = getattr(error, "task", future.key)
                message = f"The cluster lost it ({error}). Check the workers' memory and logs."
                outcome = Outcome(skipped=True) if culprit in lost else Outcome(message)
                lost.add(culprit)
                yield step_of.get(culprit, step), outcome


def _check_shared(client: Any, root: Path) -> None:
    """This waits for the first worker, which may still be in a batch system's queue."""
    with staging(root) as scratch:
        seen = client.submit(os.path.isdir, str(scratch), pure=False).result()
    if not seen:
        raise InputError(
            f"A worker cannot see {root}. Put the output and the inputs on a file system that "
            "all workers share, under the same paths."
        )
