"""The text of a scan: the public data, fetched on first use, or a corpus of the user's own."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from probekit.runtime import datasets
from probekit.runtime.errors import InputError, argument
from probekit.runtime.paths import PathLike, absolute_source, cache_folder, input_path
from probekit.runtime.progress import report as announce
from probekit.study.scan.suite import OwnCorpus, Suite
from probekit.text.corpus import Corpus
from probekit.text.documents import text_files
from probekit.text.readers.formats import choose_format
from probekit.text.sentence import Sentence
from probekit.text.settings import InputSettings
from probekit.text.spacy_models import DEFAULT_MODEL

_TITLES = {"ewt": "the English Web Treebank", "blimp": "BLiMP's minimal pairs"}
_LEAST_SENTENCES = 20  # with a task's labels, so that some are held out and each fold has some


def fetch(name: str) -> None:
    """Download a data set unless it is at hand, or say how to supply it."""
    if datasets.is_at_hand(name):
        return
    folder = cache_folder() / "data" / name
    announce(f"Fetching {_TITLES[name]} into {folder}. This happens once.")
    try:
        datasets.download(name)
    except InputError as error:
        urls = "".join(f"\n  {remote.url}" for remote in datasets.REMOTES[name])
        raise InputError(
            f"The scan needs {_TITLES[name]}, which could not be fetched ({error.__cause__}).\n"
            f"Without a network, get these files elsewhere:{urls}\n"
            f"Put them in {folder}, or in the folder {name} of PROBEKIT_DATA. "
            f"Or scan a treebank or text of your own, with {argument('corpus')}."
        ) from error


def sample_of_ewt(words: int) -> list[Sentence]:
    return list(Corpus(datasets.locate("ewt/test"), InputSettings(words=words)))


def read_own(
    given: PathLike, reading: InputSettings, suite: Suite
) -> tuple[OwnCorpus, list[Sentence]]:
    """Read the sample that a scan would use, and keep the tasks that it has labels for."""
    path = input_path(given).absolute()
    files = text_files(path)
    for file in files:
        if doubt := choose_format(file, reading.format)[1]:
            raise InputError(f"{doubt} Say which it is, with {argument('format')}.")
    section: dict[str, Any] = {"train": str(path)}
    if reading.format is not None:
        section["format"] = reading.format
    if reading.spacy != DEFAULT_MODEL:
        section["spacy"] = absolute_source(os.fspath(reading.spacy))
    corpus = Corpus(files, reading)
    words = suite.words * 5 // 4
    if corpus.words > words:
        section["words"] = words
        corpus = Corpus(files, replace(reading, words=words))
    sentences = list(corpus)

    tasks = [task for task in suite.tasks if _is_labelled(task, sentences)]
    if not tasks:
        raise InputError(
            f"{given} has {len(sentences):,} sentences, and no task of the scan has labels in "
            f"{_LEAST_SENTENCES} of them. Give a larger corpus."
        )
    if lacking := [task for task in suite.tasks if task not in tasks]:
        announce(f"Left out, as {path.name} has too few labels for them: {', '.join(lacking)}.")
    return OwnCorpus(path.name, section, tasks), sentences


def _is_labelled(task: str, sentences: Sequence[Sentence]) -> bool:
    labels = [own for sentence in sentences if (own := _labels(task, sentence))]
    return len(labels) >= _LEAST_SENTENCES and len(set().union(*labels)) > 1


def _labels(task: str, sentence: Sentence) -> set[object]:
    column, _, key = task.partition(":")
    if key:
        features = (pair for cell in sentence.feats or () for pair in (cell or "").split("|"))
        return {pair for pair in features if pair.startswith(f"{key}=")}
    return set(getattr(sentence, column if column in ("pos", "dep") else "head") or ()) - {None}
