"""One training run, from its files to its model folder."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from probekit.encoders.engine.batch import Indices
from probekit.models.folder import CHECKPOINT, write_model_folder
from probekit.report.confusion_figure import confusion_figure
from probekit.runtime.errors import InputError
from probekit.runtime.seeds import seeded
from probekit.runtime.versions import versions
from probekit.text.readers.snli import LABELS
from probekit.text.trees.given import TreeTally, unfamiliar_kinds
from probekit.training.checkpoint import Checkpoint
from probekit.training.curve import learning_curve
from probekit.training.loop import Trainer
from probekit.training.measure import ACCURACY, Measure
from probekit.training.nli.data import Pairs
from probekit.training.nli.metrics import KEYS, OVERLAPS, SPLITS, measure, warn_of_unknown_words
from probekit.training.nli.model import Model, Prepared
from probekit.training.nli.subjects import Subject
from probekit.training.recipe import Recipe


@dataclass(frozen=True)
class _Job:
    model: Model
    train: Prepared
    dev: Prepared
    measure: Measure = ACCURACY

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
    files: Mapping[str, Path],
    folder: Path,
    recipe: Recipe,
    *,
    classifier: Mapping[str, Any],
    coding: Sequence[str],
    device: torch.device,
    force: bool,
) -> dict[str, Any]:
    pairs = {s: Pairs.read(f, trees=subject.reads_trees, coding=coding) for s, f in files.items()}
    if len(pairs["train"]) < 2:
        raise InputError(f"{files['train']} holds one labelled pair. Train on more.")
    config = {**subject.config(), "training": {**asdict(recipe), **classifier}}
    config["data"] = {split: found.hash() for split, found in pairs.items()}
    checkpoint = Checkpoint(folder / CHECKPOINT, _identity(config), force=force)

    data = {s: subject.prepare(found, training=s == "train") for s, found in pairs.items()}
    for prepared in data.values():
        warn_of_unknown_words(prepared)
        if unfamiliar := unfamiliar_kinds(prepared.tree_kinds, data["train"].tree_kinds):
            raise InputError(
                f"{prepared.pairs.path}: the model would be {unfamiliar}. "
                "Give all files the same kind of tree."
            )
    with seeded(recipe.seed):
        model = subject.build(data["train"], **classifier).to(device)
    trainer = Trainer(_Job(model, data["train"], data["dev"]), recipe, checkpoint)
    history = trainer.run()

    metrics: dict[str, Any] = {"encoder": subject.title, "mode": subject.mode}
    metrics |= {**_measure(model, data), **trainer.record()}
    last = [*data][-1]
    title = f"{subject.title}, {metrics['mode']}"
    caption = f"{title}\n{metrics[f'{last}_file']}: {metrics[f'{last}_accuracy']:.2%}"
    counts = np.array(metrics[f"{last}_confusion"])
    write_model_folder(
        folder,
        config={**config, "sentence_dim": model.classifier.dim, "versions": versions()},
        metrics=metrics,
        weights=model.state_dict(),
        vocabulary=subject.vectors.rows if subject.vectors else None,
        vectors=subject.vectors.table if subject.vectors else None,
        word_counts=subject.word_counts(data["train"]),
        figures={
            "learning_curve": learning_curve(history, ACCURACY, title),
            "confusion": confusion_figure(counts, LABELS, caption, "pair"),
        },
    )
    trainer.finish()
    return metrics


def _identity(config: Mapping[str, Any]) -> dict[str, Any]:
    """Flatten all that the weights depend on, so that a refusal to resume can name a setting."""
    encoder = dict(config["encoder"])
    encoder |= encoder.pop("sizes", {})
    settings = {k: v for k, v in config.items() if not isinstance(v, dict) and k != "vectors"}
    return {
        **settings,
        **{f"encoder {k}": v for k, v in encoder.items()},
        **config["training"],
        **{f"{split} data": config["data"][split] for split in ("train", "dev")},
    }


def _measure(model: Model, data: Mapping[str, Prepared]) -> dict[str, Any]:
    metrics: dict[str, Any] = {}
    for split in SPLITS:
        scores = measure(model, data[split]) if split in data else dict.fromkeys(KEYS)
        metrics |= {f"{split}_{key}": value for key, value in scores.items()}
    for key, (split, other) in OVERLAPS.items():
        found = data.get(split)
        metrics[key] = found and found.pairs.count_shared_with(data[other].pairs)
    return {**metrics, "labels": list(LABELS), "trees": TreeTally(data["train"].trees).record()}
