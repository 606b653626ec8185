"""``train_skipthoughts``: from running text to a model folder."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from probekit.encoders.skipthoughts.decoders import Learner
from probekit.encoders.skipthoughts.expansion import Expansion
from probekit.encoders.skipthoughts.folder import write_model
from probekit.encoders.skipthoughts.model import VARIANTS, SkipThoughtsModel
from probekit.models.folder import CHECKPOINT, check_model_folder
from probekit.models.spec import VectorsSpec
from probekit.models.word_vectors import load_vectors
from probekit.runtime import defaults
from probekit.runtime.devices import choose_device
from probekit.runtime.outputs import owns_output
from probekit.runtime.paths import PathLike, as_path, input_path
from probekit.runtime.seeds import check_seed, seeded
from probekit.text.documents import Documents
from probekit.text.numbered import NumberedText, hash_source
from probekit.training.checkpoint import Checkpoint
from probekit.training.curve import learning_curve
from probekit.training.loop import Trainer
from probekit.training.skipthoughts.metrics import measure_perplexity, measure_text, summarise
from probekit.training.skipthoughts.objective import NeighbourObjective
from probekit.training.skipthoughts.sample import SampledDocuments
from probekit.training.skipthoughts.settings import SkipThoughtsSettings
from probekit.training.skipthoughts.triples import Triples

_NUMBERED_TEXT = ".probekit-text"  # a folder that is kept until the run ends


@owns_output
def train_skipthoughts(
    inputs: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    variant: str = SkipThoughtsSettings.variant,
    preset: str = SkipThoughtsSettings.preset,
    dim: int | None = None,
    word_dim: int | None = None,
    vocabulary: int | None = None,
    max_words: int | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    lr: float | None = None,
    dropout: float | None = None,
    eval_every: int = SkipThoughtsSettings.eval_every,
    keep_case: bool = SkipThoughtsSettings.keep_case,
    vectors: PathLike | None = None,
    words: int | None = None,
    format: str = SkipThoughtsSettings.format,
    spacy: str = SkipThoughtsSettings.spacy,
    device: str = defaults.DEVICE,
    seed: int = 0,
    force: bool = False,
) -> dict[str, Any]:
    """Train on running text, write a model folder, and return the content of its metrics.json.

    The arguments are those of ``probekit train skipthoughts``, and None takes the preset's value.
    ``words`` is the size of a random sample of passages. An interrupted run resumes.
    """
    check_seed(seed)
    settings = SkipThoughtsSettings(
        variant=variant,
        preset=preset,
        dim=dim,
        word_dim=word_dim,
        vocabulary=vocabulary,
        max_words=max_words,
        epochs=epochs,
        batch_size=batch_size,
        lr=lr,
        dropout=dropout,
        eval_every=eval_every,
        keep_case=keep_case,
        vectors=os.fspath(vectors) if isinstance(vectors, os.PathLike) else vectors,
        words=words,
        format=format,
        spacy=spacy,
    )
    folder = as_path(output)
    torch_device = choose_device(device)
    several = isinstance(inputs, Iterable) and not isinstance(inputs, str)
    paths = list(map(input_path, inputs)) if several else [input_path(inputs)]  # type: ignore[arg-type]
    if words is None:
        documents = Documents(paths, format, spacy)
    else:
        documents = SampledDocuments(paths, format, spacy, words)
    read = [*documents.files, as_path(spacy)]
    if vectors:
        read.append(input_path(VectorsSpec.parse(vectors).path))
    check_model_folder(folder, force=force, inputs=read)
    return _run(documents, folder, settings, device=torch_device, seed=seed, force=force)


def _run(
    documents: Documents,
    folder: Path,
    settings: SkipThoughtsSettings,
    *,
    device: torch.device,
    seed: int,
    force: bool,
) -> dict[str, Any]:
    chosen = settings.hyperparameters
    recipe = settings.recipe(seed)
    lowercase = not settings.keep_case
    vectors = None if settings.vectors is None else load_vectors(settings.vectors)
    text_hash = hash_source(documents, lowercase=lowercase)
    if settings.words is not None:
        text_hash += f", {settings.words} words"
    training = {
        "variant": settings.variant,
        **asdict(chosen),
        **asdict(recipe),
        "keep_case": settings.keep_case,
        "format": settings.format,
        "text": text_hash,
    }
    checkpoint = Checkpoint(folder / CHECKPOINT, training, force=force)

    text = NumberedText(documents, text_hash, folder / _NUMBERED_TEXT, lowercase=lowercase)
    triples = Triples(text, vocabulary=chosen.vocabulary, max_words=chosen.max_words)
    vocabulary = triples.vocabulary
    expansion = None
    if vectors is not None:  # before training, as this refuses vectors that share too few words
        expansion = Expansion(str(settings.vectors), vectors, vocabulary, lowercase=lowercase)
    with seeded(seed):
        learners = {
            part: Learner(part, len(vocabulary), chosen.word_dim, chosen.dim, chosen.dropout)
            for part in VARIANTS[settings.variant]
        }
    objective = NeighbourObjective(learners, triples, device)
    trainer = Trainer(objective, recipe, checkpoint)
    history = trainer.run()

    scores = {
        **measure_text(documents, text, triples),
        **measure_perplexity(objective),
        **trainer.summary(),
    }
    model = _without_decoders(learners, vocabulary, lowercase=lowercase)
    expanded = None
    if expansion is not None:
        model, expanded = expansion.apply(model)
    metrics = {**summarise(model), **scores, "expansion": expanded}
    figures = {"learning_curve": learning_curve(history, objective.metric, metrics["encoder"])}
    write_model(folder, model, training=training, metrics=metrics, figures=figures)
    text.discard()
    trainer.finish()
    return metrics


def _without_decoders(
    learners: Mapping[str, Learner], vocabulary: Mapping[str, int], *, lowercase: bool
) -> SkipThoughtsModel:
    return SkipThoughtsModel(
        vocabulary=vocabulary,
        tables={name: learner.table.numpy(force=True) for name, learner in learners.items()},
        parts={name: learner.encoder for name, learner in learners.items()},
        lowercase=lowercase,
    )
