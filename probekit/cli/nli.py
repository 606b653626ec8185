"""The commands ``train nli`` and ``evaluate``."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import probekit
from probekit.cli.options import (
    Device,
    Eos,
    Force,
    ModelOutput,
    NoBos,
    Norm,
    Pooling,
    Precision,
    Seed,
    SentenceVector,
    Snapshots,
    Spacing,
    SyntaxWeight,
    Untrained,
    Variant,
    given,
    hf_options,
    split,
)
from probekit.runtime import defaults
from probekit.training.nli.settings import NLISettings, ParsingSettings

train = typer.Typer(help="Train an encoder.", no_args_is_help=True, rich_markup_mode=None)

Coding = Annotated[
    list[str] | None,
    Option(
        help="What 0, 1 and 2 stand for in the files, as in entailment,neutral,contradiction; or "
        "any codes, as in 1=entailment,2=neutral,3=contradiction."
    ),
]
PairColumns = Annotated[
    str | None,
    Option(help="The columns of a file with no header, as in premise,hypothesis,label."),
]
_ENCODERS = "bow, lstm, bilstm-max, spinn, spinn-pi, spinn-full, depspinn or depspinn-full"


@train.command()
def nli(
    encoder: Annotated[
        str,
        Option(
            help=f"The network to train: {_ENCODERS}. "
            "With --freeze, any ENCODER that extract takes."
        ),
    ],
    train: Annotated[Path, Option(help="The pairs to train on: a table, a zip or data:NAME.")],
    dev: Annotated[
        Path,
        Option(help="The pairs that are scored during training, to choose the weights to keep."),
    ],
    output: ModelOutput,
    test: Annotated[Path | None, Option(help="The pairs to score at the end.")] = None,
    vectors: Annotated[
        str | None,
        Option(
            help="The word vectors, which a network needs and does not train: a GloVe, word2vec "
            "or fastText file, or spacy:MODEL."
        ),
    ] = None,
    dim: Annotated[
        int | None,
        Option(help="The size of a state; for bilstm-max, in each direction. By default, 100."),
    ] = None,
    trees: Annotated[
        str | None,
        Option(
            help="For a tree encoder, where its trees come from: spacy (default), or file for the "
            "input's own brackets or heads."
        ),
    ] = None,
    child_matrices: Annotated[
        int | None,
        Option(
            help="For depspinn, 1 (default), or 2 to give left and right children weights of "
            "their own."
        ),
    ] = None,
    lexical: Annotated[
        bool, Option("--lexical", help="For depspinn, feed the head's word vector to each arc.")
    ] = False,
    relations: Annotated[
        bool,
        Option(
            "--relations",
            help="For depspinn, give each arc an embedding of spaCy's dependency label. This "
            "makes the task dep circular, and does not go with --trees file.",
        ),
    ] = False,
    tracker_dim: Annotated[
        int | None,
        Option(
            help="The size of the tracker's state. By default, 61 for spinn-pi, and 79 for "
            "spinn-full and depspinn-full."
        ),
    ] = None,
    transition_weight: Annotated[
        float | None,
        Option(
            help="For spinn-full and depspinn-full, the weight of the transitions' mean "
            f"cross-entropy. By default, {ParsingSettings.transition_weight}."
        ),
    ] = None,
    input_dropout: Annotated[
        float | None,
        Option(help="Dropout on the projected words. By default none, as in Segeblad (2017)."),
    ] = None,
    syntax_weight: SyntaxWeight = None,
    snapshots: Snapshots = None,
    freeze: Annotated[
        bool,
        Option(
            "--freeze", help="Train only the classifier, over the encoder's fixed sentence vectors."
        ),
    ] = False,
    untrained: Untrained = False,
    pooling: Pooling = None,
    spacing: Spacing = None,
    no_bos: NoBos = False,
    sentence_vector: SentenceVector = None,
    precision: Precision = None,
    variant: Variant = None,
    eos: Eos = False,
    norm: Norm = None,
    preset: Annotated[
        str,
        Option(
            help="The recipe: segeblad2017, or short, which does better in a short run. It gives "
            "the next seven options their defaults."
        ),
    ] = NLISettings.preset,
    epochs: Annotated[
        int | None, Option(help="The number of passes over the training pairs.")
    ] = None,
    batch_size: Annotated[
        int | None,
        Option(help="The pairs in a step. A last batch of one pair joins the one before."),
    ] = None,
    optimizer: Annotated[
        str | None, Option(help="The optimiser: rmsprop, adam, adamw or sgd.")
    ] = None,
    lr: Annotated[float | None, Option(help="The learning rate at the start.")] = None,
    lr_decay: Annotated[
        float | None,
        Option(
            help="The share of --lr that is left at the last step. The rate falls exponentially."
        ),
    ] = None,
    weight_decay: Annotated[float | None, Option(help="The optimiser's weight decay.")] = None,
    dropout: Annotated[
        float | None, Option(help="Dropout before and after the classifier's hidden layer.")
    ] = None,
    hidden: Annotated[
        int, Option(help="The size of the classifier's hidden ReLU layer.")
    ] = NLISettings.hidden,
    init: Annotated[
        str,
        Option(
            help="The first weights: thesis for those of Segeblad (2017), or torch for PyTorch's."
        ),
    ] = NLISettings.init,
    eval_every: Annotated[
        int, Option(help="The steps between dev scores. The end of each epoch is scored too.")
    ] = NLISettings.eval_every,
    keep: Annotated[
        str, Option(help="The weights to keep: best on dev (the earliest, in a tie), or last.")
    ] = NLISettings.keep,
    labels: Coding = None,
    columns: PairColumns = None,
    words: Annotated[
        int | None,
        Option(
            help="Train on a fixed random sample of pairs with about this many space-separated "
            "words. The dev and test files stay whole."
        ),
    ] = None,
    spacy: Annotated[
        str, Option(help="The spaCy model that tokenises and parses.")
    ] = NLISettings.spacy,
    device: Device = defaults.DEVICE,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Train an encoder and a classifier on SNLI. The same command resumes an interrupted run."""
    from probekit.training.nli.metrics import describe_metrics

    options = given(
        vectors=vectors,
        dim=dim,
        trees=trees,
        child_matrices=child_matrices,
        lexical=lexical,
        relations=relations,
        syntax_weight=syntax_weight,
        snapshots=snapshots,
        tracker_dim=tracker_dim,
        transition_weight=transition_weight,
        input_dropout=input_dropout,
        untrained=untrained,
        variant=variant,
        eos=eos,
        norm=norm,
    )
    metrics = probekit.train_nli(
        encoder,
        train=train,
        dev=dev,
        test=test,
        output=output,
        freeze=freeze,
        preset=preset,
        epochs=epochs,
        batch_size=batch_size,
        optimizer=optimizer,
        lr=lr,
        lr_decay=lr_decay,
        weight_decay=weight_decay,
        hidden=hidden,
        dropout=dropout,
        init=init,
        eval_every=eval_every,
        keep=keep,
        labels=split(labels),
        columns=columns,
        words=words,
        spacy=spacy,
        device=device,
        seed=seed,
        force=force,
        **options,
        **hf_options(pooling, spacing, no_bos, sentence_vector, precision),
    )
    print(describe_metrics(metrics))
    print(
        f"\nThe model, its learning curve and its confusion matrix are in {output}", file=sys.stderr
    )


def evaluate(
    model: Annotated[Path, Argument(metavar="DIR", help="A model folder.")],
    file: Annotated[Path, Argument(metavar="FILE", help="Labelled pairs, or data:NAME.")],
    by: Annotated[
        list[str] | None,
        Option(
            help="Split the score by these columns. By default, HANS is split by heuristic,label."
        ),
    ] = None,
    labels: Coding = None,
    columns: PairColumns = None,
    words: Annotated[
        int | None, Option(help="Score a fixed random sample of pairs with about this many words.")
    ] = None,
    device: Device = defaults.DEVICE,
    seed: Annotated[int, Option(help="Has no effect, as scoring draws nothing at random.")] = 0,
) -> None:
    """Score a model folder on a file of labelled pairs."""
    from probekit.training.nli.metrics import describe_evaluation

    scores = probekit.evaluate(
        model,
        file,
        by=split(by) or None,
        labels=split(labels),
        columns=columns,
        words=words,
        device=device,
    )
    print(describe_evaluation(scores))
