"""A model's NLI accuracy when its states are edited: as it runs, or just before it pools them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from probekit.analysis.interventions.editing import EditedEncoder, Intervention
from probekit.analysis.interventions.measures import (
    Measure,
    Numbers,
    check_finite,
    chunks_by_length,
)
from probekit.encoders.loading import load_encoder
from probekit.models.encoder import Encoder, Matrix, mean_by_sentence, needs_file_trees
from probekit.models.folder import ModelFolder
from probekit.models.identity import EncoderRecord
from probekit.models.spec import EncoderSpec
from probekit.results.effects import Items, Outcomes
from probekit.results.interventions import MeasureRecord
from probekit.runtime.defaults import BATCH_SIZE
from probekit.runtime.errors import InputError, argument
from probekit.runtime.journal import digest
from probekit.runtime.paths import PathLike, input_path
from probekit.runtime.progress import progress_bar
from probekit.states.encoding import encode_blocks
from probekit.states.file import States, layer_rows, read_provenance, sentence_rows
from probekit.text.parser import Parser
from probekit.text.sentence import Sentence
from probekit.training.nli.data import Pairs, find_pairs
from probekit.training.nli.model import Classifier, load_classifier, nli_config

Edit = Callable[[Tensor], Tensor]

_POOLINGS: dict[str, Callable[[Matrix, Any], Matrix]] = {
    "maximum": lambda words, sizes: np.maximum.reduceat(words, np.cumsum(sizes) - sizes),
    "mean": mean_by_sentence,
    "last": lambda words, sizes: words[np.cumsum(sizes) - 1],
}
_COMPARED = 200  # sentences, to find how they are pooled
_SCORED_TOGETHER = 4096  # pairs
_BATCH_SENTENCES = 512  # a recurrent network takes an edit step by step, so steps should be wide


class NLIAccuracy(Measure):
    """Whether a classifier gets each pair right, over an encoder that is edited as it runs.

    ``sentences`` are those of ``pairs.texts``, and ``by`` has the columns that name its subsets.
    """

    def __init__(
        self,
        encoder: Encoder,
        classifier: Classifier,
        pairs: Pairs,
        sentences: Sequence[Sentence],
        by: Mapping[str, list[str]],
    ) -> None:
        self.encoder = encoder
        self.sentences = sentences
        self.record = MeasureRecord(kind="nli", name=pairs.name, items=len(pairs), by=list(by))
        subsets = [", ".join(values) for values in zip(*by.values(), strict=True)]
        self.items = Items(pairs.sides[:, 0], np.array(subsets, dtype=str))
        self._classifier = classifier.eval()
        self._pairs = pairs

    @property
    def fingerprint(self) -> str:
        return digest(super().fingerprint, self._pairs.hash())

    def head_hash(self) -> str:
        return digest(*(weight.numpy() for weight in self._classifier.state_dict().values()))

    def chunks(self) -> Iterator[Numbers]:
        """A premise's pairs stay together, so that it is encoded once."""
        premises, numbers = np.unique(self._pairs.sides[:, 0], return_inverse=True)
        lengths = np.array([len(self.sentences[premise]) for premise in premises])
        for chunk in chunks_by_length(lengths):
            yield np.flatnonzero(np.isin(numbers, chunk))

    def outcomes(self, chunk: Numbers, intervention: Intervention) -> Outcomes:
        needed, sides = np.unique(self._pairs.sides[chunk], return_inverse=True)
        sentences = [self.sentences[number] for number in needed]
        # An encoder that gives no sentence vector has the mean of its last layer.
        edited = EditedEncoder(self.encoder, intervention, self.encoder.info.layers[-1:])
        blocks = encode_blocks(edited, sentences, [], _BATCH_SENTENCES, lambda _: None)
        vectors = np.concatenate([block.encoding.sentences for block in blocks])
        check_finite(vectors, self.encoder)
        guesses = _guess(self._classifier, vectors, sides.reshape(-1, 2))
        return np.asarray(self._pairs.as_classes(guesses) == self._pairs.labels[chunk], dtype=float)


class EditedModel:
    """A model whose finished states are edited and then pooled, as ``probe`` needs for erasure.

    Making one checks that the model made these states, and pools one of these layers.
    """

    def __init__(
        self,
        model: PathLike,
        pairs: PathLike,
        states: States,
        feature_sets: Sequence[str],
        device: torch.device,
    ) -> None:
        folder = ModelFolder(input_path(model))
        self._classifier = load_classifier(folder).eval()
        self._encoder = load_encoder(EncoderSpec.parse(folder.path), device=device, seed=0)
        info = self._encoder.info
        if changed := EncoderRecord.of(info).differences(read_provenance(states).encoder):
            raise InputError(
                f"{states.path} is not from {folder.path}: they differ in {' and '.join(changed)}. "
                "Name the model folder that made these states."
            )
        self.layer, self._pooling = _find_pooling(states, feature_sets)
        file = find_pairs(pairs, "test")
        self._pairs = Pairs.read(file, trees=needs_file_trees(info), coding=())
        self._sentences = self._pairs.sentences(Parser(nli_config(folder).encoder.spacy))

    def describe(self) -> dict[str, Any]:
        """Say which pairs are scored, and how the model pools its states."""
        return {"file": self._pairs.name, "pairs": len(self._pairs), "pooling": self._pooling}

    @property
    def premises(self) -> Numbers:
        return self._pairs.sides[:, 0]

    def outcomes(self, edits: Sequence[Edit]) -> list[Outcomes]:
        """Return 1 for each pair that is right and 0 for any other: with no edit, then each."""
        pairs = self._pairs
        guesses = (_guess(self._classifier, v, pairs.sides) for v in self._sentence_vectors(edits))
        return [np.asarray(pairs.as_classes(each) == pairs.labels, dtype=float) for each in guesses]

    def _sentence_vectors(self, edits: Sequence[Edit]) -> Iterator[Matrix]:
        """Yield the model's own vectors, and then those that are pooled after each edit."""
        pool = _POOLINGS[self._pooling]
        sentences = self._sentences
        pooled = []  # by block, and then by edit
        with progress_bar("Encoding pairs", unit="sentences", total=len(sentences)) as bar:
            blocks = encode_blocks(self._encoder, sentences, [self.layer], BATCH_SIZE, bar.update)
            for block in blocks:
                words = block.encoding.layers[self.layer]
                sizes = np.array([len(sentence) for sentence in block.sentences])
                edited = (edit(torch.from_numpy(words).double()).float().numpy() for edit in edits)
                pooled.append([block.encoding.sentences, *(pool(each, sizes) for each in edited)])
        for vectors in zip(*pooled, strict=True):
            yield np.concatenate(vectors)


@torch.no_grad()
def _guess(classifier: Classifier, vectors: Matrix, sides: Numbers) -> Numbers:
    """Classify pairs, each of which is two rows of the sentence vectors."""
    table = torch.from_numpy(vectors)
    batches = torch.split(torch.from_numpy(sides), _SCORED_TOGETHER)
    return torch.cat([classifier(*table[batch.T]).argmax(1) for batch in batches]).numpy()


def _find_pooling(states: States, feature_sets: Sequence[str]) -> tuple[str, str]:
    """Return the layer that the sentence vector is pooled from, and the name of the pooling."""
    sizes = np.diff(states.offsets[: _COMPARED + 1])
    vectors = sentence_rows(states).read(np.arange(len(sizes))).astype(np.float32)
    for layer in feature_sets:
        if states.layers.get(layer) != vectors.shape[1]:
            continue
        words = layer_rows(states, layer).read(np.arange(sizes.sum())).astype(np.float32)
        for name, pool in _POOLINGS.items():
            if np.abs(pool(words, sizes) - vectors).max() <= 2e-3 * np.abs(vectors).max():
                return layer, name
    raise InputError(
        f"{states.path}: the sentence vector is not the maximum, the mean or the last of "
        f"{' or '.join(feature_sets)}, so erasing there cannot reach it. Name the layer that is "
        f"pooled in {argument('features')}, leave out {argument('model')}, or use `intervene`, "
        "which edits a model while it runs."
    )
