"""What the steps of a study do. Each writes into a folder of its own, and resumes there."""

import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from probekit.api.annotate import write_conllu
from probekit.api.evaluate import evaluate
from probekit.api.extract import extract
from probekit.api.intervene import intervene
from probekit.api.probe import probe
from probekit.api.score import score
from probekit.api.train_nli import train_nli
from probekit.api.train_skipthoughts import train_skipthoughts
from probekit.encoders.loading import load_frozen
from probekit.models.folder import ModelFolder, snapshot_folder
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


def snapshot_of(model: Path, number: int) -> Path | None:
    """Return the folder of a model's snapshot, counted from 0, if its training got so far."""
    steps = ModelFolder(model).configuration.snapshots
    return snapshot_folder(model, steps[number]) if number < len(steps) else None


def _at(model: Any, snapshot: int | None) -> Any:
    if snapshot is None:
        return model
    folder = snapshot_of(Path(model), snapshot)
    if folder is None:
        raise InputError(f"{model} has no such snapshot, as its training diverged before it.")
    return folder


def _draw_pairs(
    folder: Path, *, file: str, pairs: int, columns: Sequence[str] = (), split: str = "train"
) -> None:
    source = choose_split(Path(file), split)
    rows = draw((row for _, row in read_pair_records(source, columns)), pairs, lambda _: 1)
    with atomic_file(folder / f"sample-of-{source.name.partition('.')[0]}.jsonl") as partial:
        partial.write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def _train_nli(
    folder: Path,
    *,
    encoder: Any,
    snapshot: int | None = None,
    unpinned: Path | None = None,
    **options: Any,
) -> None:
    """``unpinned`` is this same classifier, trained while no commit was in its cache key."""
    if unpinned and _was_trained_over(unpinned, encoder, options["device"]):
        shutil.copytree(unpinned, folder, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True)
    else:
        train_nli(_at(encoder, snapshot), output=folder, force=True, **options)


def _was_trained_over(classifier: Path, encoder: str, device: str) -> bool:
    try:
        load_frozen(ModelFolder(classifier), choose_device(device), encoder)
    except InputError:
        return False
    return True


def _train_skipthoughts(folder: Path, **options: Any) -> None:
    train_skipthoughts(output=folder, force=True, **options)


def _evaluate(folder: Path, *, model: str, snapshot: int | None = None, **options: Any) -> None:
    with on_command_line(flags=False):
        scores = evaluate(_at(model, snapshot), **options)
    with atomic_file(folder / "scores.json") as partial:
        partial.write_text(json.dumps(scores, indent=1) + "\n", encoding="utf-8")


def _extract(
    folder: Path, *, name: str, encoder: Any, snapshot: int | None = None, **options: Any
) -> None:
    extract(_at(encoder, snapshot), output=folder / f"{name}.h5", force=True, **options)


def _probe(folder: Path, *, with_word: bool = True, **options: Any) -> None:
    probe(output=folder, with_word=with_word, force=True, **options)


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
EVALUATE = Action("score_further_pairs", "score", "evaluations", _evaluate)
EXTRACT = Action("extract_states", "extract", "states", _extract)
PROBE = Action("probe_states", "probe", "results", _probe)
SCORE = Action("score_pairs", "score", "scores", _score)
INTERVENE = Action("sweep_edits", "edit", "interventions", _intervene)
