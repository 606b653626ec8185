"""``predict``: from a run's fitted probes, and a corpus or its states, to guesses."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from probekit.analysis.guesses import ChosenProbe, Guesses, guess
from probekit.analysis.settings import check_switch
from probekit.analysis.splits import Split
from probekit.analysis.task import Task
from probekit.api.annotate import write_conllu
from probekit.api.arguments import check_kind
from probekit.api.chosen_probes import choose_probes
from probekit.api.given_states import names_states, open_states
from probekit.api.recorded_encoder import (
    describe_loaded,
    load_recorded,
    may_read_tags,
    recorded_encoder,
    without_sentence_vector,
)
from probekit.api.results import Results, findings_of
from probekit.encoders.loading import source_paths
from probekit.models.encoder import needs_file_trees
from probekit.models.identity import EncoderRecord
from probekit.models.spec import GivenEncoder
from probekit.report.guess_table import guess_table, write_guess_table
from probekit.report.tagged_corpus import fits_conllu, tagged_sentences
from probekit.results.caveats import on_identity
from probekit.results.weights import KeptProbes
from probekit.runtime import defaults
from probekit.runtime.devices import choose_device
from probekit.runtime.errors import InputError, argument
from probekit.runtime.outputs import check_output
from probekit.runtime.paths import PathLike, as_path
from probekit.states.extraction import encode_corpus
from probekit.states.file import DERIVED, States, read_provenance
from probekit.states.sentences import stored_sentences
from probekit.states.settings import ExtractSettings
from probekit.text.corpus import Corpus, Inputs, draw
from probekit.text.sentence import Sentence
from probekit.text.settings import InputSettings
from probekit.text.spacy_models import DEFAULT_MODEL

if TYPE_CHECKING:
    from pandas import DataFrame

PredictInputs = States | Inputs

_log = logging.getLogger(__name__)


class _Guessed(NamedTuple):
    guesses: list[Guesses]
    sentences: Iterator[tuple[int, Sentence]]  # that they are about, with their numbers
    sentence_ids: NDArray[Any]
    encoder: EncoderRecord


def predict(
    results: Results | PathLike,
    inputs: PredictInputs,
    output: PathLike | None = None,
    *,
    tasks: Sequence[str | Task] | None = None,
    features: str | int | None = None,
    encoder: GivenEncoder | None = None,
    transfer: bool = False,
    format: str | None = None,
    columns: str | Sequence[str] | None = None,
    text_column: str | None = None,
    words: int | None = None,
    spacy: str = DEFAULT_MODEL,
    batch_size: int = defaults.BATCH_SIZE,
    device: str = defaults.DEVICE,
    force: bool = False,
) -> "DataFrame | Path":
    """Apply a run's fitted probes to a corpus or to a states file. No labels are needed.

    Without ``output``, return a table with a row for each task and example. Otherwise write that
    table to a ``.csv`` file, or the sentences with their guesses to a ``.conllu`` file, and return
    its path. By default every task is guessed, from its feature set that was best in validation.

    For a corpus, the encoder is loaded again. ``encoder`` gives it, if it has moved or is a Python
    object. Another encoder is refused without ``transfer``. The other arguments are those of
    ``probekit predict``.
    """
    wanted = "what `probe` returned, or the folder that it wrote"
    check_kind("results", results, Results | str | os.PathLike, wanted)
    check_switch("transfer", transfer)
    findings = findings_of(results if isinstance(results, Results) else Results.load(results))
    kept = findings.require_probes()
    probes = choose_probes(findings, tasks, features)
    reading = InputSettings(
        format=format, columns=columns, text_column=text_column, words=words, spacy=spacy
    )
    encoding = ExtractSettings(batch_size=batch_size, device=device)
    path = None if output is None else as_path(output)
    if path is not None and not _is_table(path):
        probes = _fitting_conllu(probes)
    _warn_of_partial_labels(probes)
    job = _Prediction(kept, probes, encoding, path, findings.files(), transfer, force)

    states = _states_among(inputs)
    if states is None:
        guessed = job.of_corpus(inputs, reading, encoder)  # type: ignore[arg-type]
    elif encoder is not None or reading.chosen_format is not None:
        raise InputError(
            f"{states.path} is a states file, so it is neither parsed nor encoded. Leave out "
            f"{argument('encoder')}, {argument('format')} and the names of columns."
        )
    else:
        guessed = job.of_states(states, words)

    if path is None:
        return guess_table(guessed.guesses, guessed.sentence_ids)
    if _is_table(path):
        write_guess_table(path, guess_table(guessed.guesses, guessed.sentence_ids))
    else:
        tagger = _tagger_name(kept.train.encoder, guessed.encoder)
        tagged = tagged_sentences(guessed.sentences, guessed.guesses, tagger)
        write_conllu(path, tagged, len(tagged))
    return path


@dataclass(frozen=True)
class _Prediction:
    """What one call asks for, whatever its input is."""

    kept: KeptProbes
    probes: list[ChosenProbe]
    encoding: ExtractSettings
    output: Path | None
    results_files: list[Path]
    transfer: bool
    force: bool

    def of_states(self, states: States, words: int | None) -> _Guessed:
        self._check_output([states.path])
        encoder = read_provenance(states).encoder
        self._check_encoder(encoder, str(states.path))
        split = Split.whole(states)
        if words is not None:
            drawn = draw(range(len(split.texts)), words, lambda n: len(split.texts[n]))
            split = replace(split, chosen=np.isin(np.arange(len(split.texts)), drawn))
        sentences = (pair for pair in enumerate(stored_sentences(states)) if split.chosen[pair[0]])
        return _Guessed(self._guess(split), sentences, states.sentence_ids(), encoder)

    def of_corpus(
        self, inputs: Inputs, reading: InputSettings, given: GivenEncoder | None
    ) -> _Guessed:
        provenance = self.kept.test
        is_other = self.transfer and given is not None
        as_twin = bool(provenance.encoder.settings.get("untrained")) and not is_other
        parsed = recorded_encoder(provenance, given, as_twin=as_twin)
        if "sentence" not in self._feature_names():
            parsed = without_sentence_vector(parsed)
        corpus = self._read(inputs, reading, for_encoder=may_read_tags(parsed, provenance))
        files = [file.path for file in corpus.files]
        self._check_output([*files, *source_paths(parsed), as_path(reading.spacy)])

        device = choose_device(self.encoding.device)
        loaded = load_recorded(parsed, provenance, device, given=given is not None)
        encoder = describe_loaded(loaded, provenance.encoder)
        self._check_encoder(encoder, "The encoder")
        sentences = list(corpus.with_trees() if needs_file_trees(loaded.info) else corpus)
        settings = replace(self.encoding, layers=self._layers(), dtype=provenance.dtype)
        as_read = Corpus(sentences, InputSettings(fill_columns=False))
        with _scratch_states(", ".join(map(str, files)) or "The input") as path:
            states = encode_corpus(loaded, as_read, path, settings, folder=path.parent)
            guesses = self._guess(Split.whole(states))
            return _Guessed(guesses, enumerate(sentences), states.sentence_ids(), encoder)

    def _read(self, inputs: Inputs, reading: InputSettings, *, for_encoder: bool) -> Corpus:
        """Let spaCy fill in missing tags only if the encoder or a task may read them."""
        for_task = any(probe.task is not None and not probe.built_in for probe in self.probes)
        if for_encoder or for_task:
            return Corpus(inputs, reading)
        given = list(inputs) if isinstance(inputs, Iterator) else inputs  # it may be read twice
        corpus = Corpus(given, replace(reading, fill_columns=False))
        needs_heads = any(probe.kind == "arc" for probe in self.probes)
        if needs_heads and not all(sentence.head for sentence in corpus):
            return Corpus(given, reading)
        return corpus

    def _guess(self, split: Split) -> list[Guesses]:
        device = choose_device(self.encoding.device)
        return [guess(probe, split, device) for probe in self.probes]

    def _feature_names(self) -> list[str]:
        return [name for probe in self.probes for name in probe.features.split("+")]

    def _layers(self) -> list[str]:
        """Name the stored layers that the probes read."""
        stored = [name for name in self._feature_names() if name not in DERIVED]
        return list(dict.fromkeys(["word", *stored]))

    def _check_output(self, inputs: Sequence[Path]) -> None:
        if self.output is not None:
            check_output(self.output, force=self.force, inputs=[*self.results_files, *inputs])

    def _check_encoder(self, encoder: EncoderRecord, place: str) -> None:
        """Refuse any encoder but those that the probes were fitted on and scored on."""
        fitted_on = self.kept.train.encoder
        changed = fitted_on.differences(encoder)
        if not changed:
            if not encoder.weights_hash:
                _log.warning(on_identity(place, "the probes", encoder.name))
        elif self.transfer or not self.kept.test.encoder.differences(encoder):
            _log.warning(
                f"The probes were fitted on the states of {fitted_on.name}, and are applied to "
                f"those of {encoder.name}. The two differ in {' and '.join(changed)}."
            )
        else:
            raise InputError(
                f"{place} ({encoder.name}) is not the probes' ({fitted_on.name}): they differ in "
                f"{' and '.join(changed)}. Use the same encoder, options and seed or, to apply "
                f"the probes all the same, {argument('transfer', True)}."
            )


def _states_among(inputs: PredictInputs) -> States | None:
    """Open the input if it is a states file, which cannot be one of several inputs."""
    given = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
    for each in given:
        if isinstance(each, States) or (isinstance(each, str | os.PathLike) and names_states(each)):
            states = open_states("inputs", each)
            if len(given) > 1:
                raise InputError(f"{states.path} is a states file. Give it as the only input.")
            return states
    return None


def _is_table(output: Path) -> bool:
    suffix = Path(output.name.removesuffix(".gz")).suffix.lower()
    if suffix not in (".csv", ".conllu"):
        raise InputError(f"{output} does not say what to write. End its name in .conllu or .csv.")
    return suffix == ".csv"


def _fitting_conllu(probes: Sequence[ChosenProbe]) -> list[ChosenProbe]:
    fitting = list(filter(fits_conllu, probes))
    if unfit := [probe.summary.task for probe in probes if not fits_conllu(probe)]:
        message = f"CoNLL-U has no place for the guesses of {', '.join(unfit)}. Write a .csv file."
        if not fitting:
            raise InputError(message)
        _log.warning(message)
    return fitting


def _warn_of_partial_labels(probes: Sequence[ChosenProbe]) -> None:
    for probe in probes:
        summary = probe.summary
        if summary.train.unlabelled_words and not summary.on_trees:
            _log.warning(
                f"{summary.task} was fitted without the {summary.train.unlabelled_words:,} "
                "training words that have no label. It cannot answer 'none': every word gets one."
            )


def _tagger_name(fitted_on: EncoderRecord, applied_to: EncoderRecord) -> str:
    name = f"probes of {fitted_on.name}"
    if fitted_on.differences(applied_to):
        name += f", applied to {applied_to.name}"
    return " ".join(name.split())


@contextmanager
def _scratch_states(input_name: str) -> Iterator[Path]:
    """Give a path for states that are not kept. Messages name the input in its place."""
    with TemporaryDirectory(prefix="probekit-") as folder:
        path = Path(folder) / "input.h5"
        try:
            yield path
        except InputError as error:
            raise InputError(str(error).replace(str(path), input_name)) from error
