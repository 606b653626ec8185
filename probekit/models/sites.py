"""The names of the places in a model at which states are taken."""

import re
from typing import NamedTuple

ATTENTION = "attention"
MLP = "mlp"
PARTS = (ATTENTION, MLP)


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
