"""Reading a study file. Whatever can be checked is checked here, before any work is done."""

import os
import reprlib
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from probekit.analysis.settings import ProbeSettings
from probekit.results.records import LOOKUP
from probekit.runtime.errors import InputError, check_choice, on_command_line
from probekit.runtime.paths import PathLike, input_path
from probekit.runtime.seeds import check_seed
from probekit.runtime.textfiles import read_lines
from probekit.study.behaviour import BehaviourReader, InterventionSetup, ScoresSetup
from probekit.study.corpora import CorpusMatrix, CorpusSetup, read_corpus, read_matrix, read_tasks
from probekit.study.encoders import EncoderSetup, read_encoders
from probekit.study.inputs import InputFinder
from probekit.study.pairs import read_nli
from probekit.study.sections import (
    TableValues,
    TopSection,
    as_toml,
    check_section,
    read_section,
    schema_of,
    within,
)

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Study:
    """A study file that has passed every check, with each of its inputs found."""

    file: Path | None  # None for one that was given as a dictionary
    title: str
    seeds: list[int]
    baseline: str | None
    probe: TableValues
    corpora: dict[str, CorpusSetup]
    matrix: CorpusMatrix
    encoders: dict[str, EncoderSetup]  # by label; each checkpoint is one
    nli_tests: dict[str, TableValues]  # the further sets of pairs, by name
    scores: dict[str, ScoresSetup]
    interventions: dict[str, InterventionSetup]


def read_study(study: PathLike | Mapping[str, Any]) -> Study:
    """Read a TOML file, or its content. An error names the section that it is in."""
    if isinstance(study, Mapping):
        with within("The study"):
            content = as_toml(study)
        return _parse(content, file=None)
    if not isinstance(study, str | os.PathLike):
        raise InputError(
            f"The study is a {type(study).__name__}: {reprlib.repr(study)}. Give the path of a "
            "TOML file, or a dictionary with the same keys."
        )
    path = input_path(study)
    text = "\n".join(line for _, line in read_lines(path))
    try:
        content = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. Mend that line.") from error
    return _parse(content, file=path)


def _parse(content: Mapping[str, Any], *, file: Path | None) -> Study:
    place = "The study" if file is None else str(file)
    finder = InputFinder(Path() if file is None else file.parent)
    with within(place):
        top = read_section(TopSection, content)
        _check_seeds(top.seeds)
        tasks = read_tasks(top.tasks, finder)
        has_work = top.corpora or top.nli is not None or top.scores or top.interventions
        if not top.encoders or not has_work:
            raise InputError("there is nothing to do. Add [encoders.NAME] and [corpora.NAME].")
    with within(f"{place}, [probe]"):
        probe = check_section(top.probe, schema_of(ProbeSettings))
        ProbeSettings.of(**probe)  # which checks the values
    with within(f"{place}, [nli]"):
        nli, nli_tests = (None, {}) if top.nli is None else read_nli(top.nli, finder)
    corpora = {}
    for name, section in top.corpora.items():
        with within(f"{place}, [corpora.{name}]"):
            corpora[name] = read_corpus(section, tasks, finder)
            if not corpora[name].tasks and not top.interventions:
                raise InputError("`tasks` is empty, so there is nothing to probe. Name a task.")
    with within(f"{place}, [matrix]"):
        matrix = CorpusMatrix() if top.matrix is None else read_matrix(top.matrix, corpora)
    encoders: dict[str, EncoderSetup] = {}
    for name, section in top.encoders.items():
        with within(f"{place}, [encoders.{name}]"):
            found = read_encoders(name, section, nli, finder)
            if taken := [label for label in found if label in encoders]:
                raise InputError(f"there is already an encoder called {taken[0]!r}. Rename one.")
            encoders |= found
    with within(place):
        _check_references(top.baseline, encoders)
    reader = BehaviourReader(
        finder=finder, seeds=top.seeds, corpora=corpora, encoders=encoders, nli=nli
    )
    scores = _read_named(place, "scores", top.scores, reader.read_scores)
    interventions = _read_named(
        place, "interventions", top.interventions, reader.read_interventions
    )
    default_title = "Study" if file is None else file.stem
    return Study(
        file=file,
        title=default_title if top.title is None else top.title,
        seeds=top.seeds,
        baseline=top.baseline,
        probe=probe,
        corpora=corpora,
        matrix=matrix,
        encoders=encoders,
        nli_tests=nli_tests,
        scores=scores,
        interventions=interventions,
    )


def _read_named(
    place: str, table: str, sections: Mapping[str, Any], read: Callable[[Any], T]
) -> dict[str, T]:
    setups = {}
    for name, section in sections.items():
        if not isinstance(section, Mapping):
            raise InputError(
                f"{place}, [{table}]: the key {name} needs a table with a name of your choice. "
                f"Write [{table}.NAME] above it."
            )
        with within(f"{place}, [{table}.{name}]"), on_command_line(flags=False):
            setups[name] = read(section)
    return setups


def _check_seeds(seeds: list[int]) -> None:
    if not seeds or len(set(seeds)) < len(seeds):
        raise InputError(f"the seeds are {seeds}. Name at least one, and each only once.")
    for seed in seeds:
        check_seed(seed)


def _check_references(baseline: str | None, encoders: Mapping[str, EncoderSetup]) -> None:
    """Wherever the study names one of its own encoders, it must have that one."""
    if baseline is not None and baseline != LOOKUP:
        label = baseline.rpartition(":")[0]
        check_choice("encoder in baseline = ENCODER:FEATURES", label, encoders)
    for label, setup in encoders.items():
        if setup.transfer_from is None:
            continue
        check_choice("encoder in transfer_from", setup.transfer_from, encoders)
        if setup.transfer_from == label and setup.checkpoint is None:
            raise InputError(f"transfer_from names {label} itself. Name another encoder.")
