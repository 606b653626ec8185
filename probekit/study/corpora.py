"""The sections ``[corpora.NAME]`` and ``[matrix]`` of a study file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from probekit.analysis.parallel import ParallelCorpus, translation_groups
from probekit.analysis.settings import ProbeRequest
from probekit.api.probe import load_tasks
from probekit.runtime.errors import InputError, check_choice
from probekit.study.inputs import Input, InputFinder, ObjectInput
from probekit.study.sections import (
    CorpusSection,
    MatrixSection,
    TableValues,
    listed,
    read_section,
    values_of,
)
from probekit.text.documents import text_files
from probekit.text.readers.formats import choose_format, read_file
from probekit.text.settings import InputSettings

Tasks = dict[str, Input | ObjectInput]  # by the names that tables show


@dataclass(frozen=True, kw_only=True)
class CorpusSplit:
    """The text that a corpus's probes are fitted on, or scored on."""

    files: list[Input]
    reading: TableValues  # the arguments of ``InputSettings``


@dataclass(frozen=True, kw_only=True)
class CorpusSetup:
    """What a study asks of one corpus."""

    splits: dict[str, CorpusSplit]  # "train", perhaps "test", and each ``other_test_split``
    other_tests: list[str]
    tasks: Tasks


@dataclass(frozen=True, kw_only=True)
class CorpusMatrix:
    """Corpora whose probes are each scored on all the others."""

    corpora: Sequence[str] = ()
    parallel: bool = False


def other_test_split(name: str) -> str:
    """Name the split that holds one of a corpus's further test sets."""
    return f"test {name}"


def read_tasks(given: Sequence[Any], finder: InputFinder) -> Tasks:
    """Find the tasks. From Python, one may be an object."""
    if not given:  # a corpus may serve only to fit edits on
        return {}
    ProbeRequest.of(tasks=given)  # which refuses what is neither
    found = [finder.task(t) if isinstance(t, str) else ObjectInput.unique(t) for t in given]
    names = [task.name for task in load_tasks([task.value for task in found])]
    return dict(zip(names, found, strict=True))


def read_corpus(section: object, shared_tasks: Tasks, finder: InputFinder) -> CorpusSetup:
    corpus = read_section(CorpusSection, section)
    if corpus.test_words is not None and corpus.test is None:
        raise InputError("test_words needs `test`. Without it, a fifth of `words` is held out.")
    if corpus.other_tests and corpus.test is None:
        raise InputError("other_tests needs `test`. Name the first test set there.")
    splits = {"train": _read_split(corpus, corpus.train, corpus.words, finder)}
    if corpus.test is not None:
        splits["test"] = _read_split(corpus, corpus.test, corpus.test_words, finder)
    for name, files in corpus.other_tests.items():
        splits[other_test_split(name)] = _read_split(corpus, files, corpus.test_words, finder)
    tasks = shared_tasks if corpus.tasks is None else read_tasks(corpus.tasks, finder)
    return CorpusSetup(splits=splits, other_tests=list(corpus.other_tests), tasks=tasks)


def _read_split(
    corpus: CorpusSection, names: str | list[str], words: int | None, finder: InputFinder
) -> CorpusSplit:
    reading: TableValues = {
        "format": corpus.format,
        "spacy": finder.spacy(corpus.spacy),
        "trees": corpus.trees,
        "words": words,
    }
    if corpus.columns is not None:
        reading["columns"] = corpus.columns
    if corpus.text_column is not None:
        reading["text_column"] = corpus.text_column
    settings = InputSettings(**values_of(reading))

    paths = [Path(finder.file(name).value) for name in listed(names)]
    if not paths:
        raise InputError("a list of files is empty. Name at least one.")
    files = [file for path in paths for file in text_files(path)]
    for file in files:
        _, doubt = choose_format(file, settings.chosen_format)
        if doubt:
            raise InputError(f"{doubt} Say which it is, with the key format.")
    return CorpusSplit(files=[finder.file(str(file)) for file in files], reading=reading)


def read_matrix(section: object, corpora: Mapping[str, CorpusSetup]) -> CorpusMatrix:
    """Refuse a matrix in which a column's cells would not be scored on the same sentences."""
    matrix = read_section(MatrixSection, section)
    names = list(corpora) if matrix.corpora is None else matrix.corpora
    if len(names) < 2 or len(set(names)) < len(names):
        raise InputError(f"the corpora are {names}. Name at least two, and each only once.")
    for name in names:
        check_choice("corpus", name, corpora)
    members = {name: corpora[name] for name in names}
    _check_same_tasks(members)
    for name, corpus in members.items():
        if taken := [test for test in corpus.other_tests if test in members]:
            raise InputError(f"{taken[0]} is both a corpus and a test set of {name}. Rename one.")
        if matrix.parallel:
            _check_whole(name, corpus)
        elif "test" not in corpus.splits:
            raise InputError(
                f"{name} has no `test`, so there is nothing to score the other corpora's probes "
                "on. Add it or, if the corpora are translations of each other, `parallel = true`."
            )
    if matrix.parallel:
        texts = [_as_parallel(name, corpus.splits["train"]) for name, corpus in members.items()]
        translation_groups(texts)  # which refuses corpora that do not match
    return CorpusMatrix(corpora=names, parallel=matrix.parallel)


def _check_same_tasks(corpora: Mapping[str, CorpusSetup]) -> None:
    (first_name, first), *others = corpora.items()
    for name, corpus in others:
        if corpus.tasks != first.tasks:
            raise InputError(
                f"{first_name} and {name} have different tasks. Give them the same, or name only "
                "corpora that agree with the key `corpora`."
            )


def _check_whole(name: str, corpus: CorpusSetup) -> None:
    if "test" in corpus.splits:
        raise InputError(
            f"{name} has a `test`, but parallel corpora are split by holding out the same fifth "
            "of each. Name all its files under `train` or, to keep your own split, leave out "
            "`parallel`."
        )
    if corpus.splits["train"].reading["words"] is not None:
        raise InputError(
            f"{name} has `words`, which would draw other sentences from each parallel corpus. "
            "Put `words` under [probe], where it samples only the training sentences."
        )


def _as_parallel(name: str, split: CorpusSplit) -> ParallelCorpus:
    """Read a corpus's sentences, without tagging them."""
    settings = InputSettings(**values_of(split.reading))
    if settings.format == "prose":
        raise InputError(
            f"{name} is prose, whose sentences cannot be matched with their translations. "
            'Put each sentence on a line of its own, and write format = "lines".'
        )
    ids = []
    texts = []
    for file in split.files:
        path = Path(file.value)
        format, _ = choose_format(path, settings.chosen_format)
        for sentence in read_file(path, format, settings):
            ids.append(sentence.id)
            texts.append(sentence.text)
    return ParallelCorpus(name, ids, texts)
