"""The refusal of a Python argument that is of the wrong kind."""

import reprlib
from types import UnionType

from probekit.runtime.errors import InputError


def check_kind(name: str, value: object, kind: type | UnionType, wanted: str) -> None:
    """Refuse a value of another type. ``wanted`` says in words what to give."""
    if not isinstance(value, kind):
        raise InputError(
            f"`{name}` cannot be of type {type(value).__name__}: {reprlib.repr(value):.40}. "
            f"Give {wanted}."
        )
