"""The fitted probes that a results folder keeps."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class KeptProbe:
    """A fitted probe, as plain arrays.

    Attributes
    ----------
    kind : str
        As results name it: "ovr", "softmax", "ridge", "mlp", "bilinear" or "structural".
    arrays : dict
        A linear probe has ``coef`` (outputs, dim) and ``intercept`` (outputs,), for the features
        as they are stored. A network has its parameters, and the ``mean`` and ``scale`` that
        standardise its input.
    classes : tuple of str
        The labels that it chooses among, sorted. Of two, a linear probe scores only the second.
    """

    kind: str
    arrays: Mapping[str, NDArray[Any]]
    classes: tuple[str, ...] = ()
