"""``train_skipthoughts``: from running text to a model folder."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

from probekit.models.folder import check_model_folder
from probekit.models.spec import VectorsSpec
from probekit.runtime import defaults
from probekit.runtime.devices import choose_device
from probekit.runtime.outputs import owns_output
from probekit.runtime.paths import PathLike, as_path, input_path
from probekit.runtime.seeds import check_seed
from probekit.text.documents import Documents
from probekit.training.skipthoughts.run import run
from probekit.training.skipthoughts.sample import SampledDocuments
from probekit.training.skipthoughts.settings import SkipThoughtsSettings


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
    syntax_weight: float = SkipThoughtsSettings.syntax_weight,
    snapshots: int = SkipThoughtsSettings.snapshots,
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
        syntax_weight=syntax_weight,
        snapshots=snapshots,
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
    return run(documents, folder, settings, device=torch_device, seed=seed, force=force)
