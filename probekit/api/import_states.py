"""``import_states``: from one dataset for each sentence to a states file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import h5py

from probekit.encoders import vectors
from probekit.models.encoder import Encoder, EncoderInfo
from probekit.models.spec import VECTORS, EncoderSpec
from probekit.runtime import defaults
from probekit.runtime.errors import InputError, argument, check_choice
from probekit.runtime.outputs import check_output
from probekit.runtime.paths import PathLike, as_path, input_path
from probekit.runtime.progress import progress_bar
from probekit.runtime.textfiles import require_file
from probekit.states.arrays import SentenceLayers, write_arrays
from probekit.states.encoding import check_layer_names
from probekit.states.file import States
from probekit.states.hdf5 import open_to_read
from probekit.states.interchange import BySentenceReader
from probekit.states.settings import check_dtype
from probekit.text.corpus import Corpus, Inputs
from probekit.text.sentence import Sentence
from probekit.text.settings import InputSettings
from probekit.text.spacy_models import DEFAULT_MODEL


def import_states(
    file: PathLike,
    inputs: Inputs,
    output: PathLike,
    *,
    name: str,
    word: str | int,
    dtype: str = defaults.DTYPE,
    format: str | None = None,
    columns: str | Sequence[str] | None = None,
    text_column: str | None = None,
    spacy: str = DEFAULT_MODEL,
    force: bool = False,
) -> States:
    """Turn a file of NeuroX, ELMo or structural-probes into a states file, and return it.

    ``inputs`` is its corpus. ``word`` says what the baselines see: a layer that has no context,
    or "vectors:V". Files count as one encoder's if they have the same ``name`` and ``word``.
    """
    check_dtype(dtype)
    source = input_path(file)
    path = as_path(output)
    word = str(word)
    word_spec = EncoderSpec.parse(word, kinds=[VECTORS])
    names_vectors = word_spec.kind == VECTORS and not word_spec.bare
    reading = InputSettings(format=format, columns=columns, text_column=text_column, spacy=spacy)
    corpus = Corpus(inputs, reading)
    read = [source, as_path(spacy), *(text.path for text in corpus.files)]
    if names_vectors and word_spec.path:
        read.append(word_spec.path)
    check_output(path, force=force, inputs=read)

    with (
        _open(source) as foreign,
        progress_bar("Importing", unit="sentences", total=corpus.size) as bar,
    ):
        reader = BySentenceReader(source, foreign)
        word_encoder: Encoder | None = None
        if names_vectors:
            word_encoder = vectors.load(word_spec.source)
            baseline = f"vectors {str(word_encoder.info.weights_hash)[:16]}"
        else:
            choices = [*reader.layers, "vectors:V"]
            check_choice(f"layer for {argument('word')}", word, choices, place=str(source))
            baseline = f"layer {word}"
        layers = list(dict.fromkeys(["word", *reader.layers]))
        info = EncoderInfo(name=name, layers=layers, settings={"word": baseline})
        check_layer_names(info)

        def pairs() -> Iterator[tuple[Sentence, SentenceLayers]]:
            for sentence, array in reader.read(corpus):
                arrays = dict(zip(reader.layers, array, strict=True))
                if word_encoder is None:
                    arrays["word"] = arrays[word]
                yield sentence, arrays
                bar.update()

        return write_arrays(path, pairs(), info, corpus, dtype, word_encoder)


def _open(source: Path) -> h5py.File:
    require_file(source)
    try:
        return open_to_read(source)
    except OSError as error:
        raise InputError(f"{source} is not a whole HDF5 file ({error}). Make it again.") from error
