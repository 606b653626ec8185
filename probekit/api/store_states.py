"""``store_states``: from arrays that a user already has to a states file."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from probekit.models.encoder import Encoder, EncoderInfo, Encoding, Matrix, mean_by_sentence
from probekit.runtime.errors import InputError, check_choice
from probekit.runtime.outputs import check_output
from probekit.runtime.paths import PathLike, as_path
from probekit.states.encoding import blocks, check_layer_names, describe_info, warn_of_unknown_words
from probekit.states.file import States
from probekit.states.writer import DTYPES, write_states
from probekit.text.corpus import Corpus, tag_sentences
from probekit.text.sentence import Sentence
from probekit.text.spacy_models import DEFAULT_MODEL

_log = logging.getLogger(__name__)

Arrays = Mapping[str, ArrayLike]  # one sentence's layers, each (words, dim)


def store_states(
    sentences: PathLike | Sequence[Sentence | Sequence[str]],
    layers: Mapping[Any, Iterable[ArrayLike]],
    output: PathLike,
    *,
    name: str,
    dtype: str = "float32",
    format: str | None = None,
    spacy: str = DEFAULT_MODEL,
    force: bool = False,
) -> States:
    """Write a states file from arrays, and return it.

    ``sentences`` is a corpus file, or a list of ``Sentence`` objects or of lists of words. Each
    layer gives one array (words, dim) for each sentence, and one of them must be ``word``, the
    context-free vector. Files count as one encoder's if they have the same ``name``.
    """
    check_choice("dtype", dtype, DTYPES)
    layers = {str(key): arrays for key, arrays in layers.items()}
    path, info = as_path(output), EncoderInfo(name=name, layers=list(layers))
    check_layer_names(info)
    tagged: Iterable[Sentence]
    if isinstance(sentences, str | os.PathLike):
        tagged = corpus = Corpus(sentences, format, spacy)
        read = [as_path(spacy), *(file.path for file in corpus.files)]
        check_output(path, force=force, inputs=read)
        files = corpus.describe_files()
    else:
        check_output(path, force=force, inputs=[as_path(spacy)])
        tagged, files = tag_sentences(sentences, spacy), []
    return write_arrays(_paired(tagged, layers), info, files, path, dtype)


def write_arrays(
    pairs: Iterable[tuple[Sentence, Arrays]],
    info: EncoderInfo,
    files: Sequence[Mapping[str, Any]],
    path: Path,
    dtype: str,
    vectors: Encoder | None = None,
) -> States:
    """A sentence's vector is the mean of the last layer. ``vectors`` give ``word``, if given."""

    def encodings() -> Iterator[tuple[list[Sentence], Encoding]]:
        widths: dict[str, int] = {}
        for block in blocks(pairs, lambda pair: len(pair[0])):
            sentences = [sentence for sentence, _ in block]
            own = vectors and vectors.encode(sentences)
            layers = {
                name: own.layers[name]
                if own and name == "word"
                else np.concatenate([_checked(a[name], name, s, widths) for s, a in block])
                for name in info.layers
            }
            means = mean_by_sentence(layers[info.layers[-1]], list(map(len, sentences)))
            yield (
                sentences,
                Encoding(
                    layers=layers, sentences=means, unknown_words=own.unknown_words if own else 0
                ),
            )

    provenance = {"encoder": describe_info(info), "corpus": {"files": list(files)}, "seed": None}
    write_states(path, encodings(), provenance, dtype)
    _warn_of_context(states := States(path))
    warn_of_unknown_words(states)
    return states


def _paired(
    sentences: Iterable[Sentence], layers: Mapping[str, Iterable[ArrayLike]]
) -> Iterator[tuple[Sentence, Arrays]]:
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


def _checked(values: ArrayLike, name: str, sentence: Sentence, widths: dict[str, int]) -> Matrix:
    array = np.asarray(values.float().numpy(force=True) if torch.is_tensor(values) else values)
    fits = array.ndim == 2 and array.dtype.kind in "fiub" and array.shape[1]
    if fits and array.shape == (len(sentence), widths.setdefault(name, array.shape[1])):
        return array.astype(np.float32, copy=False)
    raise InputError(
        f"Sentence {sentence.id} ({sentence.text[:50]!r}) has {len(sentence)} words, but its layer "
        f"{name!r} is {array.dtype} {array.shape}, where numbers ({len(sentence)}, "
        f"{widths.get(name, 'dim')}) were due. Give one row for each word, with no padding, word "
        "pieces or special tokens; for text that is already split, use --format tokens."
    )


def _warn_of_context(states: States) -> None:
    """A ``word`` that knows its context or position is no word baseline."""
    forms = states.column("form")[:5000]
    _, first, types = np.unique(forms, return_index=True, return_inverse=True)
    rows = states._rows("layers/word").read(np.arange(len(forms))).astype(np.float32)
    if np.abs(rows - rows[first[types]]).max() > 0.01 * np.abs(rows).max():
        _log.warning(
            f"{states.path}: equal words differ in the layer `word`, so the baselines will see "
            "context or position. Give vectors that depend on the word alone."
        )
