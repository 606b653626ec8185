"""Checking one table of a study file against the functions that its values go to."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

from pydantic import ConfigDict, TypeAdapter, ValidationError

from probekit.runtime.errors import InputError, check_choice, unknown_name

Types = dict[str, Any]

_SET_BY_THE_STUDY = {"output", "device", "seed", "force", "untrained"}


def option_types(function: Callable[..., Any], *, without: tuple[str, ...] = ()) -> Types:
    """Return the type of each parameter that has a default."""
    return {
        name: Any if p.annotation is p.empty or isinstance(p.annotation, str) else p.annotation
        for name, p in inspect.signature(function).parameters.items()
        if p.default is not p.empty and name not in (*_SET_BY_THE_STUDY, *without)
    }


def choices_of(annotation: Any) -> list[str]:
    """Return the words that a ``Literal`` admits, also as part of a union."""
    if get_origin(annotation) is Literal:
        return [choice for choice in get_args(annotation) if isinstance(choice, str)]
    if get_origin(annotation) in (Union, UnionType):
        return [choice for part in get_args(annotation) for choice in choices_of(part)]
    return []


def checked(values: Any, types: Types, *, required: tuple[str, ...] = ()) -> dict[str, Any]:
    if not isinstance(values, Mapping):
        raise InputError(f"expected a table of keys and values, but found {values!r}.")
    for key, value in values.items():
        check_choice("key", key, types)
        adapter = TypeAdapter(types[key], config=ConfigDict(arbitrary_types_allowed=True))
        try:
            adapter.validate_python(value, strict=True)
        except ValidationError as error:
            if isinstance(value, str) and (choices := choices_of(types[key])):
                raise unknown_name(key, value, choices) from error
            rule = error.errors()[0]["msg"].removeprefix("Input ")
            raise InputError(f"{key} = {value!r} has the wrong type: it {rule}.") from error
    if missing := [key for key in required if key not in values]:
        raise InputError(f"the key {missing[0]} is missing. Add it.")
    return dict(values)


def pick(values: Mapping[str, Any], keys: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key in keys}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


@contextmanager
def within(place: str) -> Iterator[None]:
    """Put the place in front of any error."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
