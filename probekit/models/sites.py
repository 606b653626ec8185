"""The names of the places in a model at which states are taken."""

import re
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import NamedTuple

from probekit.runtime.errors import InputError, argument

ATTENTION = "attention"
MLP = "mlp"
PARTS = (ATTENTION, MLP)

GivenLayers = Sequence[str | int] | str | int | None


class Site(NamedTuple):
    """A numbered layer, or what a part adds to the stream in the block that gives that layer."""

    layer: int
    part: str | None = None  # one of PARTS, or None for the stream itself

    def __str__(self) -> str:
        return str(self.layer) if self.part is None else f"{self.layer}.{self.part}"


def parse_site(name: str) -> Site | None:
    """Read ``3``, ``3.attention`` or ``3.mlp``. ``word`` and a module's path are no such site."""
    match = re.fullmatch(rf"([0-9]{{1,6}})(?:\.({'|'.join(PARTS)}))?", name)
    return Site(int(match[1]), match[2]) if match else None


def layer_names(given: GivenLayers) -> list[str]:
    """Read the argument ``layers`` of a public function, which may also be a single layer."""
    if given is None:
        return []
    layers = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(layer, str | Integral) for layer in layers):
        raise InputError(
            f"{argument('layers')} takes names or whole numbers, as in [3, 6], not {given!r}."
        )
    return [str(layer) for layer in layers]
