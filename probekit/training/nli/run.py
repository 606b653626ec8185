"""One training run, from its files to its model folder."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor

from probekit.encoders.engine.batch import Indices
from probekit.models.config import NLIConfig, NLITrainingRecord
from probekit.models.folder import CHECKPOINT, WordCounts, snapshot_folder, write_model_folder
from probekit.models.word_vectors import WordVectors
from probekit.report.confusion_figure import confusion_figure
from probekit.runtime.errors import InputError, argument
from probekit.runtime.seeds import seeded
from probekit.text.readers.nli_labels import LABELS
from probekit.text.trees.given import unfamiliar_kinds
from probekit.training.checkpoint import Checkpoint, History
from probekit.training.curve import ACCURACY, learning_curve
from probekit.training.loop import Trainer
from probekit.training.nli.data import Pairs
from probekit.training.nli.metrics import measure_splits, warn_of_unknown_words
from probekit.training.nli.model import NLIModel, Prepared
from probekit.training.nli.settings import NLISettings


class Subject(Protocol):
    """The encoder that a run trains or freezes: how it reads pairs, and what its folder keeps."""

    @property
    def title(self) -> str: ...

    @property
    def mode(self) -> str: ...

    @property
    def reads_trees(self) -> bool:
        """Whether it takes the trees in the files, and with them their words."""

    @property
    def snapshots(self) -> int: ...

    @property
    def vectors(self) -> WordVectors | None:
        """The word vectors to store in the folder."""

    def identity(self) -> dict[str, Any]:
        """List what the weights depend on, flat, so that a refusal to resume can name a setting."""

    def config(
        self, training: NLITrainingRecord, hashes: dict[str, str], sentence_dim: int
    ) -> NLIConfig: ...

    def prepare(self, pairs: Pairs, *, training: bool) -> Prepared: ...

    def build(self, data: Prepared, settings: NLISettings) -> NLIModel: ...

    def word_counts(self, data: Prepared) -> WordCounts | None:
        """Count the training words, if an untrained twin will need them."""


@dataclass(frozen=True)
class _PairObjective:
    model: NLIModel
    train: Prepared
    dev: Prepared

    metric = ACCURACY

    @property
    def size(self) -> int:
        return len(self.train.pairs)

    def loss(self, examples: Indices) -> Tensor:
        return self.model.loss(self.train, examples)

    def dev_score(self) -> float:
        score = self.model.score(self.dev)
        return math.nan if score is None else score.accuracy


def run(
    subject: Subject,
    files: Mapping[str, Path | Iterable[Any]],
    folder: Path,
    settings: NLISettings,
    *,
    device: torch.device,
    seed: int,
    force: bool,
) -> dict[str, Any]:
    """Train on each split's file, or resume. Write the model folder, and return its metrics."""
    pairs = {split: _read(file, split, subject, settings) for split, file in files.items()}
    if len(pairs["train"]) < 2:
        raise InputError(f"{pairs['train'].place} gives one labelled pair. Train on more.")
    recipe = settings.recipe(seed)
    dropout = settings.hyperparameters.dropout
    training = NLITrainingRecord(
        **asdict(recipe), hidden=settings.hidden, dropout=dropout, init=settings.init
    )
    hashes = {split: found.hash() for split, found in pairs.items()}
    identity = {
        **subject.identity(),
        **training.to_json(),
        "train data": hashes["train"],
        "dev data": hashes["dev"],
    }
    checkpoint = Checkpoint(folder / CHECKPOINT, identity, force=force)

    data = _prepare(subject, pairs)
    with seeded(seed):
        model = subject.build(data["train"], settings).to(device)
    objective = _PairObjective(model, data["train"], data["dev"])
    trainer = Trainer(objective, recipe, checkpoint, subject.snapshots)
    history = trainer.run()

    metrics = {
        "encoder": subject.title,
        "mode": subject.mode,
        **measure_splits(model, data),
        **trainer.summary(),
    }
    config = subject.config(training, hashes, model.classifier.dim)
    snapshots = [_snapshot(trainer, step, model, data, metrics) for step in trainer.snapshots]
    write_model_folder(
        folder,
        config=config.replace(snapshots=trainer.snapshots) if snapshots else config,
        metrics=metrics,
        weights=model.state_dict(),
        vocabulary=subject.vectors.rows if subject.vectors else None,
        vectors=subject.vectors.table if subject.vectors else None,
        word_counts=subject.word_counts(data["train"]),
        figures=_figures(history, metrics),
    )
    for step, (own_metrics, weights) in zip(trainer.snapshots, snapshots, strict=True):
        write_model_folder(
            snapshot_folder(folder, step),
            config=config.replace(snapshot_step=step),
            metrics=own_metrics,
            weights=weights,
            vocabulary=None,
            figures={},
        )
    trainer.finish()
    return metrics


def _snapshot(
    trainer: Trainer,
    step: int,
    model: NLIModel,
    data: Mapping[str, Prepared],
    final: Mapping[str, Any],
) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Return a snapshot's metrics and weights. It is not scored on the many training pairs."""
    with trainer.at_step(step) as summary:
        scores = measure_splits(model, data, ["dev", "test"])
        weights = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    names = {key: final[key] for key in ("encoder", "mode")}
    return {**names, **scores, "train_pairs": final["train_pairs"], **summary}, weights


def _read(
    source: Path | Iterable[Any], split: str, subject: Subject, settings: NLISettings
) -> Pairs:
    pairs = Pairs.read(
        source,
        trees=subject.reads_trees,
        coding=settings.labels,
        columns=settings.columns,
        words=settings.words if split == "train" else None,
    )
    if pairs.two_way:
        raise InputError(
            f"{pairs.place} is a two-way set, of entailment and non-entailment, but a model and "
            f"the accuracy that it carries are three-way. Give {argument(split)} a three-way set, "
            "such as SNLI, and then score this one with `evaluate`."
        )
    return pairs


def _prepare(subject: Subject, pairs: Mapping[str, Pairs]) -> dict[str, Prepared]:
    data = {
        split: subject.prepare(found, training=split == "train") for split, found in pairs.items()
    }
    for prepared in data.values():
        warn_of_unknown_words(prepared)
        if unfamiliar := unfamiliar_kinds(prepared.tree_kinds, data["train"].tree_kinds):
            raise InputError(
                f"{prepared.pairs.place}: the model would be {unfamiliar}. "
                "Give all files the same kind of tree."
            )
    return data


def _figures(history: History, metrics: Mapping[str, Any]) -> dict[str, Figure]:
    split = "test" if metrics["test_file"] else "dev"
    title = f"{metrics['encoder']}, {metrics['mode']}"
    caption = f"{title}\n{metrics[f'{split}_file']}: {metrics[f'{split}_accuracy']:.2%}"
    counts = np.array(metrics[f"{split}_confusion"])
    return {
        "learning_curve": learning_curve(history, ACCURACY, title),
        "confusion": confusion_figure(counts, LABELS, caption, "pair"),
    }
