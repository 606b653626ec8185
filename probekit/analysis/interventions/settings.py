"""What ``intervene`` can be asked for: each default and its check. This imports no torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from probekit.analysis.settings import check_task
from probekit.models.sites import GivenLayers, layer_names
from probekit.runtime.errors import InputError, argument, check_choice

EDITS = ("erase", "flip")
_LEAST_DRAWS = 3

Names = str | Sequence[str] | None  # a list, or names joined by commas


@dataclass(frozen=True, kw_only=True)
class InterventionSettings:
    """Which features are edited, how and where. docs/interventions.md explains each."""

    tasks: Any = ("pos",)  # names, or tasks
    edit: str = "erase"
    tags: Names = None
    where: str | None = None
    layers: GivenLayers = None
    other_task: Any = None
    draws: int = 5
    by: Names = None

    def __post_init__(self) -> None:
        check_choice("edit", str(self.edit), EDITS)
        layer_names(self.layers)
        for task in self.chosen_tasks:
            check_task(task)
        if self.other_task is not None:
            check_task(self.other_task)
        tags = self.chosen_tags
        if tags and len(self.chosen_tasks) > 1:
            raise InputError(
                f"{argument('tags')} names the tags of one task, and there are several. "
                "Run them one by one."
            )
        if tags and self.edit == "flip" and (len(tags) != 2 or tags[0] == tags[1]):
            raise InputError(
                f"A flip swaps two tags, and {argument('tags')} has {tags}. Name two, as in "
                f"{argument('tags', ['Sing', 'Plur'])}, or leave it out for the two commonest."
            )
        _listed("by", self.by)
        if not isinstance(self.draws, Integral) or self.draws < _LEAST_DRAWS:
            raise InputError(
                f"{argument('draws', self.draws)} does not show how far random edits differ. "
                f"Give a whole number of at least {_LEAST_DRAWS}."
            )

    @property
    def chosen_tasks(self) -> list[Any]:
        return list(self.tasks) if isinstance(self.tasks, list | tuple) else [self.tasks]

    @property
    def chosen_tags(self) -> list[str]:
        return _listed("tags", self.tags)

    @property
    def chosen_by(self) -> list[str]:
        return _listed("by", self.by)


def _listed(name: str, given: Names) -> list[str]:
    """In a list, a comma is part of a name, as in the tag of a comma."""
    if isinstance(given, str):
        return [part.strip() for part in given.split(",")] if given != "," else [given]
    names = given or []
    if not isinstance(names, Sequence) or not all(isinstance(each, str) for each in names):
        raise InputError(f"{argument(name)} must be a list of names, not {given!r}.")
    return list(names)
