"""The keys that each section of a study file may have, and checking a section against them.

A section's keys are the fields of one or more models: those here, and the settings that ``probe``,
``train_nli`` and ``train_skipthoughts`` share with a study.
"""

from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import MISSING, dataclass, field, fields
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, PositiveInt, TypeAdapter, ValidationError

from probekit.analysis.settings import DEFAULTS
from probekit.runtime.errors import InputError, check_choice, unknown_name
from probekit.text.spacy_models import DEFAULT_MODEL

Schema = dict[str, Any]  # each key's type
Values = dict[str, Any]  # the keys that were given; a default that is left out is in no cache key

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class TopSection:
    """The top of the file."""

    title: str | None = None
    seeds: list[int] = field(default_factory=lambda: [DEFAULTS.seed])
    tasks: list[str] = field(default_factory=lambda: list(DEFAULTS.tasks))
    baseline: str | None = None
    probe: dict[str, Any] = field(default_factory=dict)
    corpora: dict[str, Any] = field(default_factory=dict)
    nli: dict[str, Any] | None = None
    encoders: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class CorpusSection:
    """``[corpora.NAME]``."""

    train: str | list[str]
    test: str | list[str] | None = None
    words: PositiveInt | None = None
    test_words: PositiveInt | None = None
    format: str | None = None
    spacy: str = DEFAULT_MODEL
    trees: bool = False


@dataclass(frozen=True, kw_only=True)
class PairsSection:
    """What ``[nli]`` has besides the settings of training."""

    train: str
    dev: str
    test: str | None = None
    pairs: PositiveInt | None = None  # how many to draw from ``train``


@dataclass(frozen=True, kw_only=True)
class EncoderSection:
    """What every ``[encoders.NAME]`` may have, whatever it trains or loads."""

    features: list[str | int] = field(default_factory=list)
    layers: list[str | int] | None = None
    dtype: str | None = None
    frozen: bool | dict[str, Any] = False
    twin: bool | None = None  # by default, if it has one


def schema_of(*models: type[Any]) -> Schema:
    """Return the fields of dataclasses and pydantic models, as the keys of one section."""
    schema: Schema = {}
    for model in models:
        if issubclass(model, BaseModel):
            schema |= {name: found.annotation for name, found in model.model_fields.items()}
        else:
            schema |= {found.name: found.type for found in fields(model)}
    return schema


def check_section(section: object, schema: Schema) -> Values:
    """Refuse an unknown key or a value of the wrong type, and return the values as they came."""
    if not isinstance(section, Mapping):
        raise InputError(f"expected a table of keys and values, but found {section!r}.")
    for key, value in section.items():
        check_choice("key", key, schema)
        _check_type(key, value, schema[key])
    return dict(section)


def build(model: type[T], values: Values) -> T:
    """Make a dataclass of those values that are its own, which runs its checks."""
    for found in fields(model):  # type: ignore[arg-type]
        required = found.default is MISSING and found.default_factory is MISSING
        if required and found.name not in values:
            raise InputError(f"the key {found.name} is missing. Add it.")
    return model(**pick(values, schema_of(model)))


def read_section(model: type[T], section: object) -> T:
    """Check a section whose keys are the fields of a single dataclass."""
    return build(model, check_section(section, schema_of(model)))


def choices_of(annotation: Any) -> list[str]:
    """Return the words that a ``Literal`` admits, also as part of a union."""
    if get_origin(annotation) is Literal:
        return [choice for choice in get_args(annotation) if isinstance(choice, str)]
    if get_origin(annotation) in (Union, UnionType):
        return [choice for part in get_args(annotation) for choice in choices_of(part)]
    return []


def pick(values: Mapping[str, Any], keys: Container[str]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key in keys}


def omit(values: Mapping[str, Any], keys: Container[str]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key not in keys}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


@contextmanager
def within(place: str) -> Iterator[None]:
    """Put the place in front of any error."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def _check_type(key: str, value: object, annotation: Any) -> None:
    adapter = TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))
    try:
        adapter.validate_python(value, strict=True)
    except ValidationError as error:
        choices = choices_of(annotation)
        if isinstance(value, str) and choices:
            raise unknown_name(key, value, choices) from error
        rule = error.errors()[0]["msg"].removeprefix("Input ")
        raise InputError(f"{key} = {value!r} has the wrong type: it {rule}.") from error
