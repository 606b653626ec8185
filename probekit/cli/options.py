"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from rich.console import Console
from typer import Argument, Option

from probekit.runtime.errors import InputError
from probekit.text.settings import FORMATS

InputPaths = Annotated[
    list[Path], Argument(metavar="INPUT...", help="Treebanks, tables or text, or data:NAME.")
]
Format = Annotated[
    str | None,
    Option(
        help=f"How to read the input: {', '.join(FORMATS)}. "
        "By default, each file's name and content decide."
    ),
]
Columns = Annotated[
    str | None,
    Option(help="The names of a file's columns, as in form,tag,_,ner. An underscore skips one."),
]
TextColumn = Annotated[str | None, Option(help="The column of a table that has the sentences.")]
Words = Annotated[
    int | None,
    Option(
        help="Use a random sample of sentences with about this many words. The sample is the "
        "same for every seed. By default, all sentences are used."
    ),
]
Spacy = Annotated[
    str, Option(help="The spaCy model, or its folder, that splits and tags input without tags.")
]
Device = Annotated[
    str,
    Option(help="Where to compute: cpu, cuda or mps. auto is cuda if there is one, and else cpu."),
]
Dtype = Annotated[
    str,
    Option(
        help="The type of the stored states: float32, or float16 for half the size. A value "
        "that is too large for float16 is an error."
    ),
]
Seed = Annotated[int, Option(help="The seed of the random choices.")]
Force = Annotated[bool, Option("--force", help="Replace an existing output.")]
Untrained = Annotated[
    bool,
    Option(
        "--untrained",
        help="Use the encoder's untrained twin: the same word vectors, with the other weights "
        "drawn at random from --seed.",
    ),
]
Pooling = Annotated[
    str | None,
    Option(help="For hf:, how a word's pieces become one vector: mean (default), first or last."),
]
Spacing = Annotated[
    str | None,
    Option(
        help="For hf:, written (default) reads the sentence with its own spacing, and words "
        "tokenises each word alone."
    ),
]
NoBos = Annotated[
    bool, Option("--no-bos", help="For hf:, add no start token for a causal model, such as GPT-2.")
]
SentenceVector = Annotated[
    str | None,
    Option(
        help="For hf:, the sentence vector: model (default: the model's own if it has one, "
        "and else mean), mean, first or last. With none, no vector is stored, and the "
        "layers above the stored ones are not run."
    ),
]
Precision = Annotated[
    str | None,
    Option(help="For hf:, the type to compute in: float32 (default), bfloat16 or float16."),
]
Variant = Annotated[
    str | None,
    Option(
        help="For skip-thoughts, the parts to use: uni, bi or combine (both). By default, all "
        "that the model has."
    ),
]
Eos = Annotated[
    bool,
    Option(
        "--eos",
        help="For skip-thoughts, read <eos> after each sentence, as in training. It gets no "
        "row, but changes the backward states and the sentence vector.",
    ),
]
Norm = Annotated[
    str | None,
    Option(
        help="For skip-thoughts, unit (default) scales each state of uni and of bi to length "
        "1, and none leaves them as they are."
    ),
]
ModelOutput = Annotated[Path, Option("--output", "-o", help="The model folder to write.")]


def show(results: object) -> None:
    Console(soft_wrap=True).print(results)


def split(values: list[str] | None) -> list[str]:
    """A list option may be repeated, or hold values separated by commas."""
    return [item.strip() for value in values or [] for item in value.split(",")]


def whole_numbers(option: str, values: list[str]) -> list[int]:
    try:
        return list(map(int, values))
    except ValueError as error:
        raise InputError(f"{option} takes whole numbers, as in 1,10, not {values}.") from error


def hf_options(
    pooling: str | None,
    spacing: str | None,
    no_bos: bool,
    sentence_vector: str | None,
    precision: str | None = None,
) -> dict[str, Any]:
    options = given(
        pooling=pooling, spacing=spacing, sentence_vector=sentence_vector, precision=precision
    )
    return {**options, "bos": False} if no_bos else options


SyntaxWeight = Annotated[
    float | None,
    Option(
        help="Also train the encoder to predict spaCy's POS and dependency label of each "
        "word, by a loss of this weight. By default, 0."
    ),
]
Snapshots = Annotated[
    int | None,
    Option(
        help="Also keep the model at this many training steps, spaced on a log scale, as the "
        "model folders snapshots/step-N. By default, none."
    ),
]


def given(**options: Any) -> dict[str, Any]:
    """Keep the options that were given, as an encoder refuses those that it does not have."""
    return {name: v for name, v in options.items() if v is not None and v is not False}
