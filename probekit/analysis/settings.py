"""What ``probe`` can be asked for: each default and its check. Importing this needs no torch."""

import reprlib
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, model_validator

from probekit.analysis.analyses import CONTROLS
from probekit.probes.settings import PRESETS, PROBES, SOLVERS, Grid, Schedule
from probekit.runtime import defaults
from probekit.runtime.errors import InputError, argument, check_choice
from probekit.runtime.memory import MemoryLimit
from probekit.runtime.paths import PathLike

SPAN_POOLINGS = ("mean", "max", "endpoints")


class ProbeSettings(BaseModel):
    """How to probe, whatever the states and the tasks. A study's ``[probe]`` has these keys."""

    model_config = ConfigDict(strict=True, frozen=True, extra="forbid", defer_build=True)

    preset: str = "standard"
    probe: str = "ovr"
    controls: bool | Sequence[str] = False
    top_k: Sequence[int] = ()
    erase: bool = False
    solver: str = "batched"
    memory: str | None = None
    min_support: int | None = None
    span_pooling: str | None = None  # by default, each task's own
    words: int | None = None
    with_word: bool = False

    @classmethod
    def of(cls, **arguments: Any) -> Self:
        """Check a Python caller's arguments. Their types are freer than those in a study file."""
        for name in arguments.keys() & {"top_k", "features", "tasks"}:
            arguments[name] = _listed(arguments[name])
        if not isinstance(arguments.get("controls", False), bool):
            arguments["controls"] = _listed(arguments["controls"] or None)
        settings = cls.model_construct(**arguments)
        settings.check()
        return settings

    @model_validator(mode="after")
    def _checked(self) -> Self:
        self.check()
        return self

    def check(self) -> None:
        """Refuse any value that is wrong whatever the states are."""
        check_choice("preset", str(self.preset), PRESETS)
        check_choice("probe", str(self.probe), PROBES)
        check_choice("solver", str(self.solver), SOLVERS)
        if self.span_pooling is not None:
            check_choice("span pooling", str(self.span_pooling), SPAN_POOLINGS)
        check_switch("erase", self.erase)
        check_switch("with_word", self.with_word)
        words = self.words
        if words is not None and not (_is_whole_number(words) and words > 0):
            raise InputError(
                f"{argument('words', words)} is not a number of words. Give 1 or more, or leave "
                "it out to use every training sentence."
            )
        if self.memory is not None:
            MemoryLimit.of(self.memory)
        support = self.min_support
        if support is not None and not (isinstance(support, Integral) and support >= 0):
            raise InputError(
                f"{argument('min_support', support)} is not a number of examples. Give 0 or more, "
                "or leave it out to follow the test set's size."
            )
        for control in self.chosen_controls:
            check_choice("control", str(control), CONTROLS)
        if not all(isinstance(k, int) and k > 0 for k in self.top_k):
            raise InputError(
                f"{argument('top_k')} takes positive whole numbers, not {list(self.top_k)}."
            )

    @property
    def chosen_controls(self) -> list[str]:
        if isinstance(self.controls, bool):
            return list(CONTROLS) if self.controls else []
        return list(self.controls)

    @property
    def chosen_analyses(self) -> list[str]:
        """The names, among ``ANALYSES``, of those that are asked for."""
        names = self.chosen_controls
        if self.top_k:
            names.append("top-k")
        if self.erase:
            names.append("erase")
        return names


class ProbeRequest(ProbeSettings):
    """The settings, and all else that one call of ``probe`` asks of its states."""

    tasks: Sequence[Any] = ("pos", "dep")  # names, or tasks
    features: Sequence[str | int] | None = None
    model: PathLike | None = None
    pairs: PathLike | None = None
    cache: PathLike | None = None
    transfer: bool = False
    parallel: bool = False
    device: str = defaults.DEVICE
    seed: int = 0

    # ``probe`` has no argument for these. Tests and benchmarks set them.
    grid: Grid | None = None  # in place of the preset's
    schedule: Schedule = Schedule()
    baselines: Sequence[str] | None = None  # in place of each task's own

    def check(self) -> None:
        super().check()
        check_switch("transfer", self.transfer)
        check_switch("parallel", self.parallel)
        for task in self.chosen_tasks:
            check_task(task)
        for name in self.features or ():
            if not (isinstance(name, str) or _is_whole_number(name)):
                raise InputError(
                    f"{argument('features')} cannot hold {reprlib.repr(name)}. Give names of "
                    "layers, and join those of one feature set by +, as in ['3', '3+6']."
                )
        if not isinstance(self.seed, Integral):
            raise InputError(f"{argument('seed', self.seed)} is not a whole number. Give one.")
        if (self.model or self.pairs) and not (self.model and self.pairs and self.erase):
            raise InputError(
                f"{argument('model')} and {argument('pairs')} go together, and with "
                f"{argument('erase', True)}. Give all three."
            )

    @property
    def chosen_tasks(self) -> list[Any]:
        return _listed(self.tasks)

    @property
    def feature_sets(self) -> list[str]:
        return [str(name) for name in self.features or ()]


DEFAULTS = ProbeRequest.model_construct()


def _listed(values: Any) -> list[Any]:
    """A Python caller may give one value in place of a list."""
    if values is None:
        return []
    alone = isinstance(values, str) or hasattr(values, "examples")
    return list(values) if isinstance(values, Iterable) and not alone else [values]


def _is_whole_number(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def check_switch(name: str, value: object) -> None:
    """Refuse text such as "no", which Python would take for True."""
    if isinstance(value, str):
        raise InputError(f"`{name}` cannot be the text {reprlib.repr(value)}. Give True or False.")


def check_task(task: object) -> None:
    """Refuse anything but a task or the name of one."""
    if isinstance(task, type):
        raise InputError(
            f"{argument('tasks')} holds the class {task.__name__}. Give an object of it: "
            f"{task.__name__}()."
        )
    if isinstance(task, str):
        return
    if not (isinstance(getattr(task, "name", None), str) and hasattr(task, "examples")):
        raise InputError(
            f"{argument('tasks')} cannot hold {reprlib.repr(task)}. Give a task's name, such as "
            "'pos', or an object that has a `name` and a method `examples`."
        )
