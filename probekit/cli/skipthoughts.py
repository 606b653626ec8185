"""The commands ``train skipthoughts`` and ``convert``."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import probekit
from probekit.cli.options import Device, Force, ModelOutput, Seed, Snapshots, SyntaxWeight
from probekit.runtime import defaults
from probekit.training.skipthoughts.settings import SkipThoughtsSettings

Vectors = Annotated[
    str | None, Option(help="Expand the vocabulary to these word vectors: a file, or spacy:MODEL.")
]


def skipthoughts(
    inputs: Annotated[
        list[Path],
        Argument(metavar="INPUT...", help="Text files, folders of .txt files, or data:NAME."),
    ],
    output: ModelOutput,
    variant: Annotated[str, Option(help="uni, bi or combine.")] = SkipThoughtsSettings.variant,
    preset: Annotated[
        str, Option(help="small, or kiros2015 for the paper's sizes. It sets the next eight.")
    ] = SkipThoughtsSettings.preset,
    dim: Annotated[int | None, Option(help="The size of a uni-skip or bi-skip state.")] = None,
    word_dim: Annotated[int | None, Option(help="The size of a word vector.")] = None,
    vocabulary: Annotated[int | None, Option(help="The most words to learn.")] = None,
    max_words: Annotated[int | None, Option(help="Leave out longer sentences.")] = None,
    epochs: Annotated[int | None, Option(help="Passes over the text.")] = None,
    batch_size: Annotated[int | None, Option(help="Triples of sentences in a step.")] = None,
    lr: Annotated[float | None, Option(help="Adam's rate at the start.")] = None,
    dropout: Annotated[float | None, Option(help="Dropout on the decoders' states.")] = None,
    eval_every: Annotated[
        int, Option(help="Steps between dev scores, besides each epoch.")
    ] = SkipThoughtsSettings.eval_every,
    syntax_weight: SyntaxWeight = None,
    snapshots: Snapshots = None,
    keep_case: Annotated[
        bool, Option("--keep-case", help="Do not lowercase the words.")
    ] = SkipThoughtsSettings.keep_case,
    vectors: Vectors = None,
    words: Annotated[
        int | None, Option(help="Use a fixed random sample of passages, with about so many words.")
    ] = None,
    format: Annotated[
        str, Option(help="prose; or lines or tokens, a sentence a line.")
    ] = SkipThoughtsSettings.format,
    spacy: Annotated[
        str, Option(help="The model that tokenises and splits.")
    ] = SkipThoughtsSettings.spacy,
    device: Device = defaults.DEVICE,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Train skip-thoughts on running text. The same command resumes an interrupted run."""
    metrics = probekit.train_skipthoughts(
        inputs,
        output,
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
        syntax_weight=syntax_weight or 0,
        snapshots=snapshots or 0,
        keep_case=keep_case,
        vectors=vectors,
        words=words,
        format=format,
        spacy=spacy,
        device=device,
        seed=seed,
        force=force,
    )
    _show(metrics, output)


def convert(
    source: Annotated[
        Path,
        Argument(metavar="FOLDER", help="The released files, or a skip-thoughts model folder."),
    ],
    output: ModelOutput,
    vectors: Vectors = None,
    force: Force = False,
) -> None:
    """Make a model folder of the released skip-thoughts, or expand a model's vocabulary."""
    _show(probekit.convert_skipthoughts(source, output, vectors=vectors, force=force), output)


def _show(metrics: dict[str, Any], output: Path) -> None:
    from probekit.training.skipthoughts.metrics import describe_metrics

    print(describe_metrics(metrics))
    print(f"\nThe model is in {output}", file=sys.stderr)
