"""What the steps of a study do. Each writes into a folder of its own, and resumes there."""

import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from probekit.api.annotate import write_conllu
from probekit.api.extract import extract
from probekit.api.intervene import intervene
from probekit.api.probe import probe
from probekit.api.score import score
from probekit.api.train_nli import train_nli
from probekit.api.train_skipthoughts import train_skipthoughts
from probekit.encoders.loading import load_frozen
from probekit.models.folder import ModelFolder
from probekit.runtime.archives import choose_split
from probekit.runtime.devices import choose_device
from probekit.runtime.errors import InputError, on_command_line
from probekit.runtime.outputs import atomic_file
from probekit.text.corpus import Corpus, draw
from probekit.text.readers.snli import read_pair_records
from probekit.text.settings import InputSettings


@dataclass(frozen=True)
class Action:
    """``key`` goes into each step's cache key. If it changes, users' studies do that work again."""

    key: str
    verb: str  # for messages
    kind: str  # what it makes, which is also the name of the folder that holds its steps
    function: Callable[..., None]  # takes the step's folder, and then its arguments and extras


def _tag(folder: Path, *, name: str, inputs: list[str], **reading: Any) -> None:
    corpus = Corpus(inputs, InputSettings(**reading))
    write_conllu(folder / f"{name}.conllu", corpus, corpus.size)


def _draw_pairs(folder: Path, *, file: str, pairs: int, columns: Sequence[str] = ()) -> None:
    source = choose_split(Path(file), "train")
    rows = draw((row for _, row in read_pair_records(source, columns)), pairs, lambda _: 1)
    with atomic_file(folder / f"sample-of-{source.name.partition('.')[0]}.jsonl") as partial:
        partial.write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def _train_nli(folder: Path, *, unpinned: Path | None = None, **options: Any) -> None:
    """``unpinned`` is this same classifier, trained while no commit was in its cache key."""
    if unpinned and _was_trained_over(unpinned, options["encoder"], options["device"]):
        shutil.copytree(unpinned, folder, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True)
    else:
        train_nli(output=folder, force=True, **options)


def _was_trained_over(classifier: Path, encoder: str, device: str) -> bool:
    try:
        load_frozen(ModelFolder(classifier), choose_device(device), encoder)
    except InputError:
        return False
    return True


def _train_skipthoughts(folder: Path, **options: Any) -> None:
    train_skipthoughts(output=folder, force=True, **options)


def _extract(folder: Path, *, name: str, **options: Any) -> None:
    extract(output=folder / f"{name}.h5", force=True, **options)


def _probe(folder: Path, **options: Any) -> None:
    probe(output=folder, force=True, **options)


def _score(folder: Path, **options: Any) -> None:
    with on_command_line(flags=False):
        score(output=folder, force=True, **options)


def _intervene(folder: Path, **options: Any) -> None:
    with on_command_line(flags=False):
        intervene(output=folder, force=True, **options)


TAG = Action("tag_corpus", "tag", "corpora", _tag)
DRAW_PAIRS = Action("sample_pairs", "draw", "pairs", _draw_pairs)
TRAIN_NLI = Action("train_on_pairs", "train", "models", _train_nli)
TRAIN_SKIPTHOUGHTS = Action("train_on_text", "train", "models", _train_skipthoughts)
EXTRACT = Action("extract_states", "extract", "states", _extract)
PROBE = Action("probe_states", "probe", "results", _probe)
SCORE = Action("score_pairs", "score", "scores", _score)
INTERVENE = Action("sweep_edits", "edit", "interventions", _intervene)
