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
    Option(help=f"One of {', '.join(FORMATS)}. By default, by the file's name and shape."),
]
Columns = Annotated[
    str | None,
    Option(help="The names of a file's columns, as in form,tag,_,ner. An underscore skips one."),
]
TextColumn = Annotated[str | None, Option(help="The column of a table that has the sentences.")]
Words = Annotated[
    int | None, Option(help="Use a fixed random sample of sentences, with about so many words.")
]
Spacy = Annotated[str, Option(help="The spaCy model, or its folder, for input without tags.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or mps.")]
Dtype = Annotated[str, Option(help="float32, or float16 for half the size.")]
Seed = Annotated[int, Option(help="Fixes every random choice.")]
Force = Annotated[bool, Option("--force", help="Replace an existing output.")]
Untrained = Annotated[
    bool, Option("--untrained", help="Keep the word vectors, and make the rest random.")
]
Pooling = Annotated[
    str | None, Option(help="For hf:, how pieces make a word: mean (default), first or last.")
]
Spacing = Annotated[
    str | None,
    Option(help="For hf:, read the sentence as written (default), or its words one by one: words."),
]
NoBos = Annotated[
    bool, Option("--no-bos", help="For hf:, give a model that only looks left no start token.")
]
SentenceVector = Annotated[
    str | None,
    Option(
        help="For hf:, model (default: its own if it has one, or else mean), mean, first or last. "
        "With none, the layers above those stored are not run."
    ),
]
Precision = Annotated[
    str | None, Option(help="For hf:, compute in float32 (default), bfloat16 or float16.")
]
Variant = Annotated[
    str | None, Option(help="For skip-thoughts, uni, bi or combine. By default, all there is.")
]
Eos = Annotated[bool, Option("--eos", help="For skip-thoughts, read <eos> after each sentence.")]
Norm = Annotated[
    str | None, Option(help="For skip-thoughts, the length of a state: unit (default) or none.")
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
    Option(help="Also teach each word's POS and dependency label, by a loss of this weight."),
]
Snapshots = Annotated[
    int | None, Option(help="Also keep the model at so many steps, spaced on a log scale.")
]


def given(**options: Any) -> dict[str, Any]:
    """Keep the options that were given, as an encoder refuses those that it does not have."""
    return {name: v for name, v in options.items() if v is not None and v is not False}
