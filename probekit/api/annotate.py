"""``annotate``: from text to CoNLL-U."""

import gzip
from collections.abc import Iterable, Sequence
from pathlib import Path

from probekit.runtime.outputs import atomic_file, check_output
from probekit.runtime.paths import PathLike, as_path
from probekit.runtime.progress import progress_bar
from probekit.text.corpus import Corpus, Inputs
from probekit.text.readers.conllu import format_conllu
from probekit.text.sentence import Sentence
from probekit.text.settings import InputSettings
from probekit.text.spacy_models import DEFAULT_MODEL


def annotate(
    inputs: Inputs,
    output: PathLike,
    *,
    format: str | None = None,
    columns: str | Sequence[str] | None = None,
    text_column: str | None = None,
    words: int | None = None,
    spacy: str = DEFAULT_MODEL,
    force: bool = False,
) -> Path:
    """Write the inputs as CoNLL-U, with spaCy's tags and parses wherever they have none.

    ``inputs`` are files, a data frame or other records, or sentences. ``format``, ``columns`` and
    ``text_column`` are as on the command line, and ``words`` asks for a random sample of that size.
    The output is gzipped if its name ends in ``.gz``. Returns its path.
    """
    path = as_path(output)
    settings = InputSettings(
        format=format, columns=columns, text_column=text_column, words=words, spacy=spacy
    )
    corpus = Corpus(inputs, settings)
    check_output(path, force=force, inputs=[as_path(spacy), *(f.path for f in corpus.files)])
    write_conllu(path, corpus, corpus.size)
    return path


def write_conllu(path: Path, sentences: Iterable[Sentence], count: int | None) -> None:
    opener = gzip.open if path.suffix == ".gz" else open
    with (
        atomic_file(path) as partial,
        opener(partial, "wt", encoding="utf-8", newline="\n") as file,
        progress_bar("Tagging", unit="sentences", total=count) as bar,
    ):
        for sentence in sentences:
            file.write(format_conllu(sentence))
            bar.update()
