"""Reading a study file. Whatever can be checked is checked here, before any work is done."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from probekit.analysis.settings import ProbeSettings
from probekit.api.probe import load_tasks
from probekit.results.records import LOOKUP
from probekit.runtime.errors import InputError, check_choice
from probekit.runtime.paths import PathLike, as_path
from probekit.runtime.seeds import check_seed
from probekit.runtime.textfiles import read_lines
from probekit.study.encoders import EncoderSetup, read_encoder, read_nli
from probekit.study.inputs import Input, InputFinder
from probekit.study.sections import (
    CorpusSection,
    TopSection,
    Values,
    check_section,
    listed,
    read_section,
    schema_of,
    within,
)
from probekit.text.documents import text_files
from probekit.text.readers.formats import READERS, choose_format


@dataclass(frozen=True, kw_only=True)
class CorpusSplit:
    """The text that a corpus's probes are fitted on, or scored on."""

    files: list[Input]
    format: str | None
    spacy: Input
    trees: bool
    words: int | None  # how many to draw; None for all


@dataclass(frozen=True, kw_only=True)
class Study:
    """A study file that has passed every check, with each of its inputs found."""

    title: str
    seeds: list[int]
    tasks: dict[str, Input]
    baseline: str | None
    probe: Values
    corpora: dict[str, dict[str, CorpusSplit]]  # by name, and then by "train" and "test"
    encoders: dict[str, EncoderSetup]


def read_study(study: PathLike | Mapping[str, Any]) -> Study:
    """Read a TOML file, or its content. An error names the section that it is in."""
    if isinstance(study, Mapping):
        return _parse(study, InputFinder(Path()), place="The study", default_title="Study")
    path = as_path(study)
    text = "\n".join(line for _, line in read_lines(path))
    try:
        content = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. Mend that line.") from error
    return _parse(content, InputFinder(path.parent), place=str(path), default_title=path.stem)


def _parse(
    content: Mapping[str, Any], finder: InputFinder, *, place: str, default_title: str
) -> Study:
    with within(place):
        top = read_section(TopSection, content)
        _check_seeds(top.seeds)
        tasks = _read_tasks(top.tasks, finder)
        if not top.encoders or (not top.corpora and top.nli is None):
            raise InputError("there is nothing to do. Add [encoders.NAME] and [corpora.NAME].")
        if top.baseline is not None and top.baseline != LOOKUP:
            label = top.baseline.rpartition(":")[0]
            check_choice("encoder in baseline = ENCODER:FEATURES", label, top.encoders)
    with within(f"{place}, [probe]"):
        probe = check_section(top.probe, schema_of(ProbeSettings))
        ProbeSettings.of(**probe)  # which checks the values
    with within(f"{place}, [nli]"):
        nli = None if top.nli is None else read_nli(top.nli, finder)
    corpora = {}
    for name, section in top.corpora.items():
        with within(f"{place}, [corpora.{name}]"):
            corpora[name] = _read_corpus(read_section(CorpusSection, section), finder)
    encoders = {}
    for name, section in top.encoders.items():
        with within(f"{place}, [encoders.{name}]"):
            encoders[name] = read_encoder(section, nli, finder)
    return Study(
        title=default_title if top.title is None else top.title,
        seeds=top.seeds,
        tasks=tasks,
        baseline=top.baseline,
        probe=probe,
        corpora=corpora,
        encoders=encoders,
    )


def _check_seeds(seeds: list[int]) -> None:
    if not seeds or len(set(seeds)) < len(seeds):
        raise InputError(f"the seeds are {seeds}. Name at least one, and each only once.")
    for seed in seeds:
        check_seed(seed)


def _read_tasks(given: list[str], finder: InputFinder) -> dict[str, Input]:
    found = [finder.task(task) for task in given]
    names = [task.name for task in load_tasks([task.value for task in found])]
    return dict(zip(names, found, strict=True))


def _read_corpus(corpus: CorpusSection, finder: InputFinder) -> dict[str, CorpusSplit]:
    def read_split(names: str | list[str], words: int | None) -> CorpusSplit:
        paths = [Path(finder.file(name).value) for name in listed(names)]
        files = [file for path in paths for file in text_files(path)]
        for file in files:
            _, doubt = choose_format(file, corpus.format)
            if doubt:
                raise InputError(f"{doubt} Say which it is, with the key format.")
        return CorpusSplit(
            files=[finder.file(str(file)) for file in files],
            format=corpus.format,
            spacy=finder.spacy(corpus.spacy),
            trees=corpus.trees,
            words=words,
        )

    if corpus.format is not None:
        check_choice("format", corpus.format, READERS)
    if corpus.test_words is not None and corpus.test is None:
        raise InputError("test_words needs `test`. Without it, a fifth of `words` is held out.")
    splits = {"train": read_split(corpus.train, corpus.words)}
    if corpus.test is not None:
        splits["test"] = read_split(corpus.test, corpus.test_words)
    return splits
