"""A classifier over the sentence vectors of a frozen encoder, which are computed once."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from probekit.encoders.engine.batch import Indices
from probekit.encoders.loading import load_encoder
from probekit.encoders.vectors import VectorsEncoder
from probekit.models.config import FrozenConfig, FrozenEncoderRecord, NLITrainingRecord
from probekit.models.encoder import Encoder, needs_file_trees
from probekit.models.identity import EncoderRecord
from probekit.models.spec import EncoderSpec, LoadedModel, ParsedEncoder
from probekit.runtime.defaults import BATCH_SIZE
from probekit.runtime.errors import InputError, argument
from probekit.runtime.paths import absolute_source
from probekit.runtime.progress import progress_bar
from probekit.runtime.versions import versions
from probekit.states.encoding import encode_blocks
from probekit.text.parser import Parser
from probekit.text.trees.given import InputTree
from probekit.training.nli.data import Pairs
from probekit.training.nli.model import Classifier, NLIModel, Prepared
from probekit.training.nli.parsing import ParsingScore
from probekit.training.nli.settings import NLISettings


def prepare(pairs: Pairs, encoder: Encoder, parser: Parser) -> Prepared:
    """Encode each distinct sentence, and keep only its vector."""
    sentences = pairs.sentences(parser)
    vectors = np.empty((0, 0), dtype=np.float32)
    trees: list[InputTree] = []
    done = 0
    unknown_words = 0
    with progress_bar(f"Encoding {pairs.name}", unit="sentences", total=len(sentences)) as bar:
        for block in encode_blocks(encoder, sentences, [], BATCH_SIZE, bar.update):
            encoded = block.encoding.sentences
            if not encoded.shape[1]:
                raise InputError(
                    f"The encoder {encoder.info.name} gives no sentence vector, which a classifier "
                    f"of pairs needs. Leave out {argument('sentence_vector', 'none')} or, in an "
                    "encoder of your own, return `sentences` too."
                )
            finite = np.isfinite(encoded).all(1)
            if not finite.all():
                raise InputError(
                    f"{block.sentences[int(finite.argmin())].id}: the vector of a sentence holds "
                    "NaN or infinity. Check the encoder's weights."
                )
            if not done:
                vectors = np.empty((len(sentences), encoded.shape[1]), dtype=np.float32)
            vectors[done : done + len(encoded)] = encoded
            done += len(encoded)
            unknown_words += block.encoding.unknown_words
            trees += block.trees
    rate = unknown_words / sum(map(len, sentences))
    return Prepared(
        pairs=pairs, unknown_word_rate=rate, trees=trees, vectors=torch.from_numpy(vectors)
    )


class Frozen(NLIModel):
    def __init__(self, classifier: Classifier) -> None:
        super().__init__()
        self.classifier = classifier

    def _embed_to_train(self, data: Prepared, sentences: Indices) -> tuple[Tensor, float]:
        return data.vectors[sentences].to(self.device), 0

    def _embed_to_score(
        self, data: Prepared, sentences: Indices, uses: Indices, parsing: ParsingScore
    ) -> Tensor:
        return data.vectors[sentences].to(self.device)


class FrozenSubject:
    """The ``Subject`` of a run that trains only a classifier."""

    snapshots = 0

    def __init__(self, given: ParsedEncoder, spacy: str, device: torch.device, seed: int) -> None:
        encoder = load_encoder(given, device=device, seed=seed)
        info = EncoderRecord.of(encoder.info)
        self._encoder = encoder
        self._parser = Parser(spacy)
        self._record = FrozenEncoderRecord(
            spec=str(given.absolute()) if isinstance(given, EncoderSpec) else None,
            options=dict(given.options) if isinstance(given, EncoderSpec | LoadedModel) else {},
            seed=seed,
            spacy=absolute_source(spacy),
            info=info,
        )
        has_seen_pairs = info.nli is not None and "end-to-end" in info.nli.mode
        self.title = info.name
        self.mode = "end-to-end, then frozen" if has_seen_pairs else "frozen"
        self.reads_trees = needs_file_trees(encoder.info)
        self.vectors = encoder.vectors if isinstance(encoder, VectorsEncoder) else None

    def identity(self) -> dict[str, Any]:
        encoder = {f"encoder {key}": value for key, value in self._record.to_json().items()}
        return {"frozen": True, **encoder}

    def config(
        self, training: NLITrainingRecord, hashes: dict[str, str], sentence_dim: int
    ) -> FrozenConfig:
        return FrozenConfig(
            frozen=True,
            encoder=self._record,
            training=training,
            data=hashes,
            sentence_dim=sentence_dim,
            versions=versions(),
        )

    def prepare(self, pairs: Pairs, *, training: bool) -> Prepared:
        return prepare(pairs, self._encoder, self._parser)

    def build(self, data: Prepared, settings: NLISettings) -> Frozen:
        dim = data.vectors.shape[1]
        return Frozen(
            Classifier(dim, settings.hidden, settings.hyperparameters.dropout, settings.init)
        )

    def word_counts(self, data: Prepared) -> None:
        return None
