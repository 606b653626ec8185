"""What the steps of a study do. Each writes into a folder of its own, and resumes there."""

import json
import logging
from pathlib import Path
from typing import Any

from probekit.api.annotate import write_conllu
from probekit.api.extract import extract
from probekit.api.probe import probe
from probekit.api.train_nli import train_nli
from probekit.api.train_skipthoughts import train_skipthoughts
from probekit.runtime.archives import choose_split
from probekit.runtime.outputs import atomic_file
from probekit.text.corpus import Corpus, draw
from probekit.text.readers.snli import read_pair_records

_log = logging.getLogger(__name__)


def tag_corpus(folder: Path, *, name: str, words: int | None, **source: Any) -> None:
    corpus, path = Corpus(**source), folder / f"{name}.conllu"
    if words is None:
        return write_conllu(path, corpus, corpus.size)
    sentences = corpus.sample(words)
    if (found := sum(map(len, sentences))) < words:
        _log.warning(f"{name} has only {found:,} of the {words:,} words asked for. All are used.")
    return write_conllu(path, sentences, len(sentences))


def sample_pairs(folder: Path, *, file: str, pairs: int) -> None:
    source = choose_split(Path(file), "train")
    records = draw((record for _, record in read_pair_records(source)), pairs, lambda _: 1)
    with atomic_file(folder / f"sample-of-{source.name.partition('.')[0]}.jsonl") as partial:
        partial.write_text("".join(f"{json.dumps(record)}\n" for record in records))


def train_on_pairs(folder: Path, **options: Any) -> None:
    train_nli(output=folder, force=True, **options)


def train_on_text(folder: Path, **options: Any) -> None:
    train_skipthoughts(output=folder, force=True, **options)


def extract_states(folder: Path, *, name: str, **options: Any) -> None:
    extract(output=folder / f"{name}.h5", force=True, **options)


def probe_states(folder: Path, **options: Any) -> None:
    probe(output=folder, force=True, **options)
