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
    str | None,
    Option(
        help="Expand the vocabulary to every word of these word vectors: a file, or spacy:MODEL."
    ),
]


def skipthoughts(
    inputs: Annotated[
        list[Path],
        Argument(metavar="INPUT...", help="Text files, folders of .txt files, or data:NAME."),
    ],
    output: ModelOutput,
    variant: Annotated[
        str,
        Option(
            help="The parts to train: uni (unidirectional), bi (bidirectional) or combine (both)."
        ),
    ] = SkipThoughtsSettings.variant,
    preset: Annotated[
        str,
        Option(
            help="small, or kiros2015 for the sizes of Kiros et al. (2015). It gives the next "
            "eight options their defaults."
        ),
    ] = SkipThoughtsSettings.preset,
    dim: Annotated[
        int | None,
        Option(help="The size of a state of uni, and of bi, which has half in each direction."),
    ] = None,
    word_dim: Annotated[int | None, Option(help="The size of a word vector.")] = None,
    vocabulary: Annotated[
        int | None,
        Option(
            help="The size of the vocabulary: the commonest training words, of those that occur "
            "twice or more."
        ),
    ] = None,
    max_words: Annotated[
        int | None,
        Option(
            help="Leave out a training example that has a longer sentence. extract has no such "
            "limit."
        ),
    ] = None,
    epochs: Annotated[int | None, Option(help="The number of passes over the text.")] = None,
    batch_size: Annotated[
        int | None,
        Option(help="The examples in a step. Each is a sentence with its two neighbours."),
    ] = None,
    lr: Annotated[float | None, Option(help="Adam's learning rate at the start.")] = None,
    dropout: Annotated[float | None, Option(help="Dropout on the decoders' states.")] = None,
    eval_every: Annotated[
        int, Option(help="The steps between dev scores. The end of each epoch is scored too.")
    ] = SkipThoughtsSettings.eval_every,
    syntax_weight: SyntaxWeight = None,
    snapshots: Snapshots = None,
    keep_case: Annotated[
        bool, Option("--keep-case", help="Do not lowercase the words, in training or in extract.")
    ] = SkipThoughtsSettings.keep_case,
    vectors: Vectors = None,
    words: Annotated[
        int | None,
        Option(
            help="Use a fixed random sample of passages with about this many words, the held-out "
            "passages included."
        ),
    ] = None,
    format: Annotated[
        str,
        Option(
            help="prose for running text, lines for a sentence a line, or tokens for lines that "
            "are already tokenised."
        ),
    ] = SkipThoughtsSettings.format,
    spacy: Annotated[
        str, Option(help="The spaCy model that tokenises and splits.")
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
