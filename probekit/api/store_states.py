"""``store_states``: from arrays that a user already has to a states file."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from numpy.typing import ArrayLike

from probekit.models.encoder import EncoderInfo
from probekit.runtime import defaults
from probekit.runtime.errors import InputError
from probekit.runtime.outputs import check_output
from probekit.runtime.paths import PathLike, as_path
from probekit.states.arrays import SentenceLayers, write_arrays
from probekit.states.encoding import check_layer_names
from probekit.states.file import States
from probekit.states.settings import check_dtype
from probekit.text.corpus import Corpus, Inputs
from probekit.text.sentence import Sentence
from probekit.text.settings import InputSettings
from probekit.text.spacy_models import DEFAULT_MODEL


def store_states(
    sentences: Inputs,
    layers: Mapping[Any, Iterable[ArrayLike]],
    output: PathLike,
    *,
    name: str,
    dtype: str = defaults.DTYPE,
    format: str | None = None,
    columns: str | Sequence[str] | None = None,
    text_column: str | None = None,
    spacy: str = DEFAULT_MODEL,
    force: bool = False,
) -> States:
    """Write a states file from arrays, and return it.

    ``sentences`` is any input of ``extract``, such as a corpus file or lists of words. Each
    layer gives one array (words, dim) for each sentence, and one of them must be ``word``, the
    context-free vector. Files count as one encoder's if they have the same ``name``.
    """
    check_dtype(dtype)
    if not isinstance(layers, Mapping):
        raise InputError(
            f"layers is a {type(layers).__name__}. Give a dictionary of the layers by name, as in "
            "{'word': arrays, 'hidden': arrays}."
        )
    layers = {str(key): arrays for key, arrays in layers.items()}
    path = as_path(output)
    info = EncoderInfo(name=name, layers=list(layers))
    check_layer_names(info)
    reading = InputSettings(format=format, columns=columns, text_column=text_column, spacy=spacy)
    corpus = Corpus(sentences, reading)
    check_output(path, force=force, inputs=[as_path(spacy), *(file.path for file in corpus.files)])
    return write_arrays(path, _paired(corpus, layers), info, corpus, dtype)


def _paired(
    sentences: Iterable[Sentence], layers: Mapping[str, Iterable[ArrayLike]]
) -> Iterator[tuple[Sentence, SentenceLayers]]:
    rows: Iterable[tuple[Any, ...]] = zip_longest(sentences, *layers.values())
    for done, (sentence, *arrays) in enumerate(rows):
        for name, array in zip(layers, arrays, strict=True):
            if (array is None) != (sentence is None):
                found = f"only {done:,} arrays" if array is None else f"over {done:,} arrays"
                due = "more" if array is None else f"{done:,}"
                raise InputError(
                    f"The layer {name!r} has {found}, but there are {due} sentences. "
                    "Give one array for each sentence."
                )
        yield sentence, dict(zip(layers, arrays, strict=True))
