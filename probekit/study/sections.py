"""The keys that each section of a study file may have, and checking a section against them.

A section's keys are the fields of one or more models: those here, and the settings that ``probe``,
``train_nli`` and ``train_skipthoughts`` share with a study.
"""

import os
import reprlib
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import MISSING, dataclass, field, fields
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin

import numpy as np
from pydantic import BaseModel, ConfigDict, PositiveInt, TypeAdapter, ValidationError

from probekit.analysis.interventions.settings import InterventionSettings
from probekit.analysis.settings import DEFAULTS
from probekit.runtime.errors import InputError, check_choice, unknown_name
from probekit.study.inputs import Input
from probekit.text.spacy_models import DEFAULT_MODEL

Schema = dict[str, Any]  # each key's type
TableValues = dict[str, Any]  # only the keys that were given, so a default is in no cache key
GivenPairs = str | list[str] | list[list[str]]  # files, or else each pair's two sentences
Names = str | list[str] | None

T = TypeVar("T")

_BRIEF = reprlib.Repr()  # a value from Python may be a whole data set
_BRIEF.maxstring = 100


@dataclass(frozen=True, kw_only=True)
class TopSection:
    """The top of the file."""

    title: str | None = None
    seeds: list[int] = field(default_factory=lambda: [DEFAULTS.seed])
    tasks: list[Any] = field(default_factory=lambda: list(DEFAULTS.tasks))  # names, or tasks
    baseline: str | None = None
    probe: dict[str, Any] = field(default_factory=dict)
    corpora: dict[str, Any] = field(default_factory=dict)
    matrix: dict[str, Any] | None = None
    nli: dict[str, Any] | None = None
    encoders: dict[str, Any]
    scores: dict[str, Any] = field(default_factory=dict)
    interventions: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class CorpusSection:
    """``[corpora.NAME]``."""

    train: str | list[str]
    test: str | list[str] | None = None
    other_tests: dict[str, str | list[str]] = field(default_factory=dict)
    tasks: list[Any] | None = None  # in place of those at the top
    words: PositiveInt | None = None
    test_words: PositiveInt | None = None
    format: str | None = None
    columns: str | list[str] | None = None
    text_column: str | None = None
    spacy: str = DEFAULT_MODEL
    trees: bool = False


@dataclass(frozen=True, kw_only=True)
class MatrixSection:
    """``[matrix]``."""

    corpora: list[str] | None = None  # by default, all
    parallel: bool = False  # whether they are translations of each other


@dataclass(frozen=True, kw_only=True)
class PairsSection:
    """What ``[nli]`` has besides the settings of training."""

    train: str
    dev: str
    test: str | None = None
    pairs: PositiveInt | None = None  # how many to draw from ``train``
    dev_pairs: PositiveInt | None = None
    test_pairs: PositiveInt | None = None
    other_tests: dict[str, str | dict[str, Any]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class OtherPairsSection:
    """One of the ``other_tests`` of ``[nli]``."""

    file: str
    pairs: PositiveInt | None = None  # how many to draw
    by: Names = None
    labels: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class EncoderSection:
    """What every ``[encoders.NAME]`` may have, whatever it trains or loads."""

    features: list[str | int] = field(default_factory=list)
    layers: list[str | int] | None = None
    dtype: str | None = None
    frozen: bool | dict[str, Any] = False
    twin: bool | None = None  # by default, if it has one
    frozen_twin: bool = False  # whether to train a classifier over the twin too
    saw_nli: bool = False  # in pretraining
    transfer_from: str | None = None  # the encoder whose probes are also to read this one


@dataclass(frozen=True, kw_only=True)
class BehaviourSection:
    """What ``[scores.NAME]`` and ``[interventions.NAME]`` have in common."""

    encoders: list[str] | None = None  # by default, all
    seed: int | None = None  # by default, the study's first
    sample: PositiveInt | None = None
    paradigms: Names = None
    phenomena: Names = None


@dataclass(frozen=True, kw_only=True)
class ScoresSection(BehaviourSection):
    """``[scores.NAME]``."""

    pairs: GivenPairs
    method: Names = None
    columns: Names = None
    twin: bool = True  # whether to score the twins that the study has


@dataclass(frozen=True, kw_only=True)
class InterventionSection(BehaviourSection):
    """``[interventions.NAME]``."""

    corpus: str | None = None  # of the study; needed if it has several
    tasks: list[Any] | None = None  # by default, those of the corpus
    edit: str | list[str] = InterventionSettings.edit
    tags: Names = None
    where: str | None = None
    layers: list[str | int] | None = None
    other_task: Any = None
    draws: int = InterventionSettings.draws
    by: Names = None
    pairs: GivenPairs | None = None
    text: Names = None
    nli: str | Literal[True] | None = None  # true for the ``test`` of [nli]
    method: str | None = None
    test_words: PositiveInt | None = None
    labels: list[str] | None = None


def schema_of(*models: type[Any]) -> Schema:
    """Return the fields of dataclasses and pydantic models, as the keys of one section."""
    schema: Schema = {}
    for model in models:
        if issubclass(model, BaseModel):
            schema |= {name: found.annotation for name, found in model.model_fields.items()}
        else:
            schema |= {found.name: found.type for found in fields(model)}
    return schema


def as_toml(value: Any) -> Any:
    """Turn the paths, tuples, ranges and NumPy numbers of a dictionary into what TOML has."""
    if isinstance(value, Mapping):
        for key in value:
            if not isinstance(key, str | os.PathLike):
                raise InputError(f"the key {key!r} is not text. Put it in quotes.")
        return {os.fspath(key): as_toml(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [as_toml(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def check_section(section: object, schema: Schema) -> TableValues:
    """Refuse an unknown key or a value of the wrong type, and return the values as they came."""
    if not isinstance(section, Mapping):
        raise InputError(f"expected a table of keys and values, but found {_BRIEF.repr(section)}.")
    for key, value in section.items():
        check_choice("key", key, schema)
        _check_type(key, value, schema[key])
    return dict(section)


def build(model: type[T], values: TableValues) -> T:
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


def values_of(values: TableValues) -> TableValues:
    """Put each input's path or name in its place."""
    return {key: item.value if isinstance(item, Input) else item for key, item in values.items()}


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
        shown = _BRIEF.repr(value)
        raise InputError(f"{key} = {shown} has the wrong type: it {rule}.") from error
