"""The error for anything that the user can put right."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches

_ON_COMMAND_LINE = ContextVar("on_command_line", default=False)


class InputError(ValueError):
    """Bad input. The message names the place, the cause and the remedy."""


def unknown_name(kind: str, name: str, choices: Iterable[str], *, place: str = "") -> InputError:
    """Build the error for a name that is not among the choices, with its nearest match."""
    choices = list(choices)
    nearest = get_close_matches(name, choices, n=1)
    prefix = f"{place}: " if place else ""
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"{prefix}unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices)}.")


def check_choice(kind: str, name: str, choices: Iterable[str], *, place: str = "") -> None:
    choices = list(choices)
    if name not in choices:
        raise unknown_name(kind, name, choices, place=place)


def argument(name: str, value: object = None) -> str:
    """Spell an argument for a message, as the caller would write it.

    ``argument("format", "prose")`` is ``format='prose'`` in Python, and ``--format prose`` on the
    command line. ``argument("force", True)`` is ``force=True`` or ``--force``.
    """
    if not _ON_COMMAND_LINE.get():
        return name if value is None else f"{name}={value!r}"
    flag = name.replace("_", "-")
    if value is False:
        return f"--no-{flag}"
    if isinstance(value, list):
        value = ",".join(map(str, value))
    return f"--{flag}" if value is None or value is True else f"--{flag} {value}"


@contextmanager
def on_command_line(*, flags: bool = True) -> Iterator[None]:
    """Within this, messages spell arguments as flags or, for a study's file, as keys again."""
    token = _ON_COMMAND_LINE.set(flags)
    try:
        yield
    finally:
        _ON_COMMAND_LINE.reset(token)


def check_version(path: object, found: int, supported: int) -> None:
    if found > supported:
        raise InputError(
            f"{path} is in format {found}, and this probekit reads up to {supported}. "
            "Upgrade probekit."
        )
