"""From the arguments of ``intervene`` to the encoder, and what is measured of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from probekit.analysis.interventions.measures import Measure, PairAccuracy, WordLoss
from probekit.analysis.interventions.settings import InterventionSettings
from probekit.analysis.interventions.word_tags import check_column
from probekit.api.recorded_encoder import without_sentence_vector
from probekit.encoders.loading import load_encoder, load_frozen, load_language_model
from probekit.models.config import FrozenConfig
from probekit.models.encoder import Encoder, needs_file_trees
from probekit.models.folder import ModelFolder
from probekit.models.language import method_of
from probekit.models.spec import EncoderSpec, GivenEncoder, ParsedEncoder, parse_encoder
from probekit.results.interventions import MeasureRecord
from probekit.runtime.errors import InputError, argument, check_choice
from probekit.runtime.paths import PathLike, input_path
from probekit.text.corpus import Corpus, Inputs
from probekit.text.readers.minimal_pairs import (
    GivenPairs,
    PairSettings,
    pair_files,
    read_minimal_pairs,
    sentences_of,
)
from probekit.text.sentence import Sentence
from probekit.text.settings import InputSettings

_OPTIONS = {  # and the measures that take each
    "sample": ["pairs"],
    "paradigms": ["pairs"],
    "phenomena": ["pairs"],
    "method": ["pairs", "text"],
    "test_words": ["text", "nli"],
    "model": ["nli"],
    "labels": ["nli"],
}


@dataclass(frozen=True, kw_only=True)
class ChosenMeasure:
    """One of ``pairs``, ``text`` and ``nli``, with its options as ``intervene`` takes them."""

    pairs: GivenPairs | None
    text: Inputs | None
    nli: Any
    sample: int | None
    paradigms: str | Sequence[str] | None
    phenomena: str | Sequence[str] | None
    method: str | None
    test_words: int | None
    model: PathLike | None
    labels: Sequence[str] | Mapping[Any, str] | None
    settings: InterventionSettings
    spacy: str
    device: torch.device
    seed: int

    def __post_init__(self) -> None:
        kinds = [kind for kind in ("pairs", "text", "nli") if getattr(self, kind) is not None]
        if len(kinds) != 1:
            raise InputError(
                f"Give one thing to measure: {argument('pairs')} for minimal pairs, "
                f"{argument('text')} for a language model's loss, or {argument('nli')}."
            )
        for option, takers in _OPTIONS.items():
            if getattr(self, option) is not None and kinds[0] not in takers:
                raise InputError(
                    f"{argument(option)} goes with {' or '.join(map(argument, takers))}, and not "
                    f"with {argument(kinds[0])}. Leave it out."
                )
        if len(self.settings.chosen_by) > 1 and self.nli is None:
            raise InputError(f"With {argument(kinds[0])}, {argument('by')} takes only one name.")

    @property
    def files(self) -> list[Path]:
        """What it reads, and no output may replace."""
        given: tuple[Any, ...] = (self.pairs, self.text, self.nli, self.model)
        return [file for each in given if each is not None for file in pair_files(each)]

    def load(self, encoder: GivenEncoder, options: Mapping[str, Any]) -> Measure:
        parsed = parse_encoder(encoder, options)
        if self.pairs is not None:
            return self._pair_accuracy(self.pairs, parsed)
        if self.text is not None:
            return self._word_loss(self.text, parsed)
        if options:
            raise InputError(
                f"A classifier needs the encoder that it was trained over, so {argument('nli')} "
                f"takes no {argument(next(iter(options)))}. Leave it out."
            )
        return self._nli_accuracy(encoder, parsed)

    def _pair_accuracy(self, given: GivenPairs, parsed: ParsedEncoder) -> Measure:
        by = self.settings.chosen_by or ["paradigm"]
        check_choice("column", by[0], ["paradigm", "phenomenon"], place=argument("by"))
        chosen = PairSettings(
            sample=self.sample, paradigms=self.paradigms, phenomena=self.phenomena
        )
        pairs = read_minimal_pairs(given, chosen, self.seed)
        sentences = self._tagged(sentences_of(pairs))
        subsets = [getattr(pair, by[0]) or "" for pair in pairs]
        model = self._language_model(parsed)
        name = _name(pair_files(given), "the pairs")
        record = MeasureRecord(
            kind="pairs", name=name, items=len(pairs), by=by, method=method_of(model)
        )
        return PairAccuracy(model, sentences, subsets if any(subsets) else [], record)

    def _word_loss(self, given: Inputs, parsed: ParsedEncoder) -> Measure:
        by = self.settings.chosen_by or ["pos"]
        try:
            corpus = Corpus(given, InputSettings(words=self.test_words, spacy=self.spacy))
            sentences = list(corpus)
        except InputError as error:
            raise InputError(
                f"{error} The options for reading apply to the corpus alone. If {argument('text')} "
                "needs them, make a treebank of it with `probekit annotate`."
            ) from error
        name = _name([file.path for file in corpus.files], "the text")
        check_column(sentences, by[0], "by", name)
        model = self._language_model(parsed)
        words = sum(map(len, sentences))
        record = MeasureRecord(kind="text", name=name, items=words, by=by, method=method_of(model))
        return WordLoss(model, sentences, record)

    def _nli_accuracy(self, given: GivenEncoder, parsed: ParsedEncoder) -> Measure:
        # These import spaCy.
        from probekit.text.parser import Parser
        from probekit.text.readers.nli_labels import as_coding
        from probekit.training.nli.data import Pairs, find_pairs
        from probekit.training.nli.edited import NLIAccuracy
        from probekit.training.nli.groups import Grouping
        from probekit.training.nli.model import load_classifier, nli_config

        folder, encoder = self._classified(given, parsed)
        classifier = load_classifier(folder)
        grouping = Grouping(self.settings.chosen_by or None)
        pairs = Pairs.read(
            find_pairs(self.nli, "test"),
            trees=needs_file_trees(encoder.info),
            coding=as_coding(self.labels or ()),
            words=InputSettings(words=self.test_words).words,
            keep=grouping.wanted,
        )
        by = grouping.columns_of(pairs)
        sentences = self._tagged(pairs.sentences(Parser(nli_config(folder).encoder.spacy)))
        return NLIAccuracy(encoder, classifier, pairs, sentences, by)

    def _classified(
        self, given: GivenEncoder, parsed: ParsedEncoder
    ) -> tuple[ModelFolder, Encoder]:
        """Return the folder that has the classifier, and the encoder beneath that."""
        if self.model is not None:
            folder = ModelFolder(input_path(self.model))
            if not isinstance(folder.configuration, FrozenConfig):
                raise InputError(
                    f"{folder.path} has an encoder of its own. Give it as the encoder, and leave "
                    f"out {argument('model')}."
                )
            return folder, load_frozen(folder, self.device, given)
        if not isinstance(parsed, EncoderSpec) or parsed.kind is not None:
            raise InputError(
                f"{argument('nli')} needs a classifier. Train one over this encoder with `probekit "
                "train nli --freeze`, and give its folder as the encoder. From Python, the folder "
                "of a classifier over an object of your own is given as `model`."
            )
        encoder = load_encoder(parsed, device=self.device, seed=self.seed)
        return ModelFolder(input_path(parsed.source)), encoder

    def _language_model(self, parsed: ParsedEncoder) -> Encoder:
        model = load_language_model(
            without_sentence_vector(parsed), method=self.method, device=self.device, seed=self.seed
        )
        if model is None:
            raise InputError(
                "The encoder has no language-model head, so it gives a sentence no probability. "
                f"Measure a classifier over it with {argument('nli')}."
            )
        return model

    def _tagged(self, sentences: list[Sentence]) -> list[Sentence]:
        """Pairs come without tags, which only the choice of words needs."""
        if self.settings.where is None:
            return sentences
        return list(Corpus(sentences, InputSettings(spacy=self.spacy)))


def _name(files: Sequence[Path], otherwise: str) -> str:
    if len(files) > 3:
        return f"{len(files)} files"
    return ", ".join(file.name for file in files) or otherwise
