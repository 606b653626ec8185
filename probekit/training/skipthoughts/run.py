"""One training run, from its documents to its model folder."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from probekit.encoders.skipthoughts.decoders import Learner
from probekit.encoders.skipthoughts.expansion import Expansion
from probekit.encoders.skipthoughts.folder import write_model, write_snapshot
from probekit.encoders.skipthoughts.model import VARIANTS, SkipThoughtsModel
from probekit.models.folder import CHECKPOINT
from probekit.models.word_vectors import load_vectors
from probekit.runtime.seeds import seeded
from probekit.text.documents import Documents
from probekit.text.numbered import NumberedText, hash_source
from probekit.training.checkpoint import Checkpoint
from probekit.training.curve import learning_curve
from probekit.training.loop import Trainer
from probekit.training.skipthoughts.metrics import measure_perplexity, measure_text, summarise
from probekit.training.skipthoughts.objective import NeighbourObjective
from probekit.training.skipthoughts.settings import SkipThoughtsSettings
from probekit.training.skipthoughts.triples import Triples
from probekit.training.syntax import SyntaxLoss, SyntaxTargets

_NUMBERED_TEXT = ".probekit-text"  # a folder that is kept until the run ends


def run(
    documents: Documents,
    folder: Path,
    settings: SkipThoughtsSettings,
    *,
    device: torch.device,
    seed: int,
    force: bool,
) -> dict[str, Any]:
    """Train on the documents, or resume. Write the model folder, and return its metrics."""
    chosen = settings.hyperparameters
    lowercase = not settings.keep_case
    vectors = None if settings.vectors is None else load_vectors(settings.vectors)
    training = _describe_training(documents, settings, seed)
    checkpoint = Checkpoint(folder / CHECKPOINT, training, force=force)

    text = NumberedText(documents, training["text"], folder / _NUMBERED_TEXT, lowercase=lowercase)
    triples = Triples(text, vocabulary=chosen.vocabulary, max_words=chosen.max_words)
    vocabulary = triples.vocabulary
    expansion = None
    if vectors is not None:  # before training, as this refuses vectors that share too few words
        expansion = Expansion(str(settings.vectors), vectors, vocabulary, lowercase=lowercase)
    targets = None
    if settings.syntax_weight:  # The documents are read again, as spaCy needs the words' case.
        targets = SyntaxTargets(filter(None, documents), len(text), settings.spacy)
    with seeded(seed):
        learners = {
            part: Learner(part, len(vocabulary), chosen.word_dim, chosen.dim, chosen.dropout)
            for part in VARIANTS[settings.variant]
        }
        syntax = {}
        if targets is not None:
            syntax = {p: SyntaxLoss(chosen.dim, targets, settings.syntax_weight) for p in learners}
    objective = NeighbourObjective(learners, syntax, triples, device)
    trainer = Trainer(objective, settings.recipe(seed), checkpoint, int(settings.snapshots))
    history = trainer.run()

    of_text = measure_text(documents, text, triples)
    scores = {**of_text, **measure_perplexity(objective), **trainer.summary()}
    model = _without_decoders(learners, vocabulary, settings)
    expanded = None
    if expansion is not None:
        model, expanded = expansion.apply(model)
    metrics = {**summarise(model), **scores, "expansion": expanded}
    write_model(
        folder,
        model,
        training=training,
        metrics=metrics,
        figures={"learning_curve": learning_curve(history, objective.metric, metrics["encoder"])},
        snapshots=trainer.snapshots,
        added=expansion.added if expansion and trainer.snapshots else None,
    )
    for step in trainer.snapshots:
        with trainer.at_step(step) as summary:
            early = _without_decoders(learners, vocabulary, settings)
            maps = expansion.fit(early) if expansion else {}
            own = {**summarise(model), **of_text, **measure_perplexity(objective), **summary}
            own["expansion"] = expansion.describe(early, maps) if expansion else None
            early = replace(early, vocabulary=model.vocabulary)
            write_snapshot(folder, step, early, maps, training=training, metrics=own)
    text.discard()
    trainer.finish()
    return metrics


def _describe_training(
    documents: Documents, settings: SkipThoughtsSettings, seed: int
) -> dict[str, Any]:
    """List what the weights depend on. Options that are off are left out, as in version 0.1."""
    text_hash = hash_source(documents, lowercase=not settings.keep_case)
    if settings.words is not None:
        text_hash += f", {settings.words} words"
    training = {
        "variant": settings.variant,
        **asdict(settings.hyperparameters),
        **asdict(settings.recipe(seed)),
        "keep_case": settings.keep_case,
        "format": settings.format,
        "text": text_hash,
    }
    if settings.syntax_weight:
        training |= {"syntax_weight": settings.syntax_weight, "spacy": str(settings.spacy)}
    if settings.snapshots:
        training["snapshots"] = settings.snapshots
    return training


def _without_decoders(
    learners: Mapping[str, Learner], vocabulary: Mapping[str, int], settings: SkipThoughtsSettings
) -> SkipThoughtsModel:
    return SkipThoughtsModel(
        vocabulary=vocabulary,
        tables={name: learner.table.numpy(force=True) for name, learner in learners.items()},
        parts={name: learner.encoder for name, learner in learners.items()},
        lowercase=not settings.keep_case,
        syntax_weight=settings.syntax_weight,
    )
