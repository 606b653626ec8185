"""``train_skipthoughts``: from running text to a model folder."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from probekit.encoders.skipthoughts.decoders import Learner
from probekit.encoders.skipthoughts.expansion import Expansion
from probekit.encoders.skipthoughts.folder import write_model
from probekit.encoders.skipthoughts.model import VARIANTS, Model
from probekit.models.folder import CHECKPOINT, check_model_folder, vector_paths
from probekit.models.word_vectors import load_vectors
from probekit.runtime.devices import choose_device
from probekit.runtime.errors import check_choice
from probekit.runtime.outputs import owns_output
from probekit.runtime.paths import PathLike, as_path
from probekit.runtime.seeds import check_seed, seeded
from probekit.text.documents import Documents
from probekit.text.numbered import NumberedText, hash_source
from probekit.text.spacy_models import DEFAULT_MODEL
from probekit.training.checkpoint import Checkpoint
from probekit.training.curve import learning_curve
from probekit.training.loop import Trainer
from probekit.training.skipthoughts.job import Job
from probekit.training.skipthoughts.metrics import measure, measure_text, summarise
from probekit.training.skipthoughts.settings import choose_settings
from probekit.training.skipthoughts.triples import Triples

_TEXT = ".probekit-text"


@owns_output
def train_skipthoughts(
    inputs: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    variant: str = "combine",
    preset: str = "small",
    dim: int | None = None,
    word_dim: int | None = None,
    vocabulary: int | None = None,
    max_words: int | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    lr: float | None = None,
    dropout: float | None = None,
    eval_every: int = 5000,
    keep_case: bool = False,
    vectors: PathLike | None = None,
    format: str = "prose",
    spacy: str = DEFAULT_MODEL,
    device: str = "auto",
    seed: int = 0,
    force: bool = False,
) -> dict[str, Any]:
    """Train on running text, write a model folder, and return the content of its metrics.json.

    The arguments are those of ``probekit train skipthoughts``, and None takes the preset's value.
    An interrupted run resumes.
    """
    check_choice("variant", variant, VARIANTS)
    check_seed(seed)
    sizes = {"dim": dim, "word_dim": word_dim, "vocabulary": vocabulary, "max_words": max_words}
    how = {"epochs": epochs, "batch_size": batch_size, "lr": lr, "dropout": dropout}
    settings = choose_settings(preset, **sizes, **how)
    recipe, folder, chosen = (
        settings.recipe(eval_every, seed),
        as_path(output),
        choose_device(device),
    )
    documents = Documents(inputs, format, spacy)
    read = [*documents.files, as_path(spacy), *vector_paths(vectors)]
    check_model_folder(folder, force=force, inputs=read)
    lowercase = not keep_case
    given = None if vectors is None else load_vectors(str(vectors))
    source = hash_source(documents, lowercase=lowercase)
    run = {"variant": variant, **asdict(settings), **asdict(recipe), "keep_case": keep_case}
    run |= {"format": format, "text": source}
    checkpoint = Checkpoint(folder / CHECKPOINT, run, force=force)

    text = NumberedText(documents, source, folder / _TEXT, lowercase=lowercase)
    triples = Triples(text, vocabulary=settings.vocabulary, max_words=settings.max_words)
    words = triples.vocabulary
    expansion = given and Expansion(str(vectors), given, words, lowercase=lowercase)
    with seeded(seed):
        shape = len(words), settings.word_dim, settings.dim, settings.dropout
        learners = {part: Learner(part, *shape) for part in VARIANTS[variant]}
    job = Job(learners, triples, chosen)
    trainer = Trainer(job, recipe, checkpoint)
    history = trainer.run()

    scores = {**measure_text(documents, text, triples), **measure(job), **trainer.record()}
    model = _encoders(learners, words, lowercase)
    model, expanded = expansion.apply(model) if expansion else (model, None)
    metrics = {**summarise(model), **scores, "expansion": expanded}
    figures = {"learning_curve": learning_curve(history, job.measure, metrics["encoder"])}
    write_model(folder, model, training=run, metrics=metrics, figures=figures)
    text.discard()
    trainer.finish()
    return metrics


def _encoders(learners: Mapping[str, Learner], words: Mapping[str, int], lowercase: bool) -> Model:
    """Leave the decoders behind."""
    return Model(
        vocabulary=words,
        tables={name: learner.table.numpy(force=True) for name, learner in learners.items()},
        parts={name: learner.encoder for name, learner in learners.items()},
        lowercase=lowercase,
    )
