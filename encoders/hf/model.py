"""A transformer's states, pooled to one vector for each word and one for each sentence."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from probekit.encoders.hf.editing import UNTOUCHED, Editor, words_of_pieces
from probekit.encoders.hf.embedding import SentenceEmbedding
from probekit.encoders.hf.options import TransformerOptions
from probekit.encoders.hf.pieces import Pieces, Splitter
from probekit.encoders.hf.pooling import Pooler, Shares
from probekit.encoders.hf.pretrained import Pretrained, precision_of
from probekit.encoders.hf.runner import Runner
from probekit.encoders.hf.windows import cover
from probekit.models.edits import NO_WORD, Edits
from probekit.models.encoder import EncoderInfo, Encoding, Matrix, mean_by_sentence
from probekit.models.sites import parse_site
from probekit.runtime.defaults import BATCH_SIZE
from probekit.runtime.errors import InputError, argument
from probekit.runtime.progress import report
from probekit.text.sentence import Sentence

_log = logging.getLogger(__name__)

_MANY_WORDS = 500
_MANY_SHARING = 0.1  # of the words
_MANY_FORMS = 200
_FEW_PIECES = 0.25  # for each distinct word


@dataclass
class _Input:
    """One row of a batch: a sentence or a window on it, with its special tokens."""

    sentence: int
    ids: list[int]
    shares: Shares
    words: list[int]  # each token's, as an edit is told them
    ends_sentence: bool = False
    gives_vector: bool = False  # whether its last layer makes the sentence vector


class Transformer:
    """An ``Encoder`` that ``BatchesItself``, as only it knows a sentence's length in pieces.

    It also ``ResolvesLayers``: beside ``info.layers``, it offers every site of the model. It
    ``AcceptsEdits`` at any of them, and ``ReusesLayers``.
    """

    def __init__(
        self,
        pretrained: Pretrained,
        embedding: SentenceEmbedding | None,
        options: TransformerOptions,
    ) -> None:
        name = pretrained.name
        tokenizer = pretrained.tokenizer
        self._runner = Runner(name, pretrained.model, tokenizer.pad_token_id or 0)
        self._splitter = Splitter(name, tokenizer, options.spacing)
        self._opening, self._closing = self._splitter.special_tokens()
        self._start: list[int] = []
        if options.bos and self._runner.causal and not self._opening:
            self._start = _start_token(name, tokenizer.bos_token_id, tokenizer.eos_token_id)
        if options.sentence_vector == "first" and self._runner.causal:
            raise InputError(
                f"{name} only looks left, so its first token knows nothing of the sentence. "
                f"Use {argument('sentence_vector', 'last')} or mean."
            )
        self.sites = self._runner.sites
        self.editor = Editor(self.sites)
        self._last = self._runner.layers[-1]
        self._window = pretrained.window
        self._precision = precision_of(pretrained.model)
        self._pooling = options.pooling
        self._spacing = options.spacing
        self._embedding = embedding
        self._vector = options.sentence_vector
        if self._vector == "model" and not embedding:
            self._vector = "mean"
        self._warned_of_length = False
        self._warned_of_sameness = False
        self._warned_of_sharing = False
        settings: dict[str, object] = {
            "pooling": options.pooling,
            "window": pretrained.window,
            "untrained": options.untrained,
            "spacing": options.spacing,
            "bos": bool(self._start),
            "sentence_vector": self._vector,
            "precision": self._precision,
            **pretrained.origin,
        }
        if embedding:
            settings["sentence_steps"] = embedding.describe()
        self.info = EncoderInfo(
            name=name,
            layers=["word", *self._runner.layers],
            settings=settings,
            weights_hash=pretrained.weights_hash,
        )

    def resolve_layers(self, wanted: Sequence[str]) -> list[str]:
        if not wanted:
            return list(self.info.layers)
        sites = self.sites.resolve([name for name in wanted if name != "word"])
        self._runner.widths(sites)  # which refuses a module that gives no states
        self._report_spare_blocks(sites)
        return ["word", *sites]

    def encode(self, sentences: Sequence[Sentence]) -> Encoding:
        return self.encode_in_batches(sentences, self.info.layers, BATCH_SIZE, lambda _: None)

    def encode_in_batches(
        self,
        sentences: Sequence[Sentence],
        layers: Sequence[str],
        batch_size: int,
        on_batch: Callable[[int], object],
    ) -> Encoding:
        return self._encode(sentences, {}, layers, batch_size, on_batch)

    def encode_edited(
        self, sentences: Sequence[Sentence], edits: Edits, layers: Sequence[str]
    ) -> Encoding:
        self._runner.check_editable(edits)
        return self._encode(sentences, edits, layers, BATCH_SIZE, lambda _: None)

    def reusing_layers(self) -> AbstractContextManager[None]:
        return self.editor.reusing() if self._runner.stops_at_layers else nullcontext()

    @torch.inference_mode()
    def _encode(
        self,
        sentences: Sequence[Sentence],
        edits: Edits,
        layers: Sequence[str],
        batch_size: int,
        on_batch: Callable[[int], object],
    ) -> Encoding:
        lengths = [len(sentence) for sentence in sentences]
        pieces = self._splitter.split(sentences)
        if set(layers) - {"word"}:
            self._check_sharing(pieces, sum(lengths))
        inputs = self._inputs(sentences, pieces, edits)
        sites = [name for name in layers if name != "word"]
        if self._vector == "mean":
            sites.append(self._last)
        states = {
            site: np.zeros((sum(lengths), width), np.float32)
            for site, width in self._runner.widths(sites).items()
        }
        pooled: dict[int, Tensor] = {}
        for positions in self._runner.batches([len(each.ids) for each in inputs], batch_size):
            batch = [inputs[position] for position in positions]
            words = [each.words for each in batch]
            with self.editor.applied(edits, words, [each.ids for each in batch]):
                self._run_batch(batch, states, pooled)
            on_batch(sum(each.ends_sentence for each in batch))
        if "word" in layers:
            states["word"] = self._word_vectors(sentences)
        vectors = self._sentence_vectors(states, pooled, lengths)
        if self._precision == "float16":
            self._check_range([*states.values(), vectors])
        return Encoding(
            layers={name: states[name] for name in layers},
            sentences=vectors,
            unknown_words=sum(each.unknown_words for each in pieces),
        )

    def _run_batch(
        self,
        batch: Sequence[_Input],
        states: Mapping[str, NDArray[np.float32]],
        pooled: dict[int, Tensor],
    ) -> None:
        """Add to each site's ``states`` of the words, and to the ``pooled`` sentences."""
        length = max(len(each.ids) for each in batch)
        pooler = Pooler(Shares.of_batch([each.shares for each in batch], length))
        giving = [(number, each) for number, each in enumerate(batch) if each.gives_vector]

        def pool(site: str, tokens: Tensor) -> None:
            if site in states:
                pooler.add_up(tokens[:, :length].flatten(0, 1), states[site])
            if site == self._last and giving:
                last = tokens.to("cpu", torch.float32)
                for number, each in giving:
                    pooled[each.sentence] = self._pool_sentence(last[number, : len(each.ids)])

        if sites := {*states, self._last} if giving else set(states):
            self._runner.run([each.ids for each in batch], sites, pool)

    def _inputs(
        self, sentences: Sequence[Sentence], pieces: Sequence[Pieces], edits: Edits
    ) -> list[_Input]:
        own_ids = self._embedding and self._embedding_inputs(sentences, self._embedding)
        inputs = []
        first_row = 0
        for number, each in enumerate(pieces):
            windows = self._windows(number, each, first_row, edited=bool(edits))
            windows[0].gives_vector = self._vector == "first"
            windows[-1].gives_vector |= self._vector == "last"
            windows[-1].ends_sentence = True
            if own_ids and own_ids[number] == windows[0].ids:
                windows[0].gives_vector = True
            elif own_ids:
                windows.append(self._input_for_vector(number, own_ids[number], edits))
            inputs += windows
            first_row += len(each.of_word)
        return inputs

    def _input_for_vector(self, sentence: int, ids: list[int], edits: Edits) -> _Input:
        """The sentence vector may be made of another text than the words' states are."""
        if any(edit.chooses_words for edit in edits.values()):
            raise InputError(
                f"{self.info.name} makes its sentence vector of a text of its own, in which no "
                f"words can be chosen. Leave out {argument('where')}, or use the model with "
                f"{argument('sentence_vector', 'mean')}."
            )
        before = len(self._opening)
        after = len(self._closing)
        words = [UNTOUCHED] * before + [NO_WORD] * (len(ids) - before - after)
        no_words = Shares.of_words([], self._pooling)
        return _Input(sentence, ids, no_words, words, gives_vector=True)

    def _windows(
        self, sentence: int, pieces: Pieces, first_row: int, *, edited: bool
    ) -> list[_Input]:
        opening = [*self._start, *self._opening]
        room = self._window - len(opening) - len(self._closing)
        shares = Shares.of_words(pieces.of_word, self._pooling, first_row)
        words = words_of_pieces(pieces, first_row) if edited else []
        inputs = []
        for read, keep in cover(len(pieces.ids), room, causal=self._runner.causal):
            ids = [*opening, *pieces.ids[read.start : read.stop], *self._closing]
            kept = shares.within(keep).moved(len(opening) - read.start)
            read_words = [UNTOUCHED] * len(opening) + words[read.start : read.stop]
            inputs.append(_Input(sentence, ids, kept, read_words))
        return inputs

    def _word_vectors(self, sentences: Sequence[Sentence]) -> NDArray[np.float32]:
        """Pool the input embeddings of each word's pieces. They depend on its form alone."""
        words = [word for sentence in sentences for word in sentence.words]
        alone = self._splitter.split_alone(words)
        joined = Pieces.join(list(alone.values()))
        shares = Shares.of_words(joined.of_word, self._pooling)
        self._check_variety(len(alone), len({joined.ids[token] for token in shares.tokens}))
        embeddings = self._runner.embed(joined.ids)
        table = np.zeros((len(alone), embeddings.shape[1]), np.float32)
        Pooler(shares).add_up(embeddings, table)
        rows = {word: row for row, word in enumerate(alone)}
        return table[[rows[word] for word in words]]

    def _sentence_vectors(
        self, states: Mapping[str, Matrix], pooled: Mapping[int, Tensor], lengths: Sequence[int]
    ) -> Matrix:
        if self._vector == "none":
            return np.empty((len(lengths), 0), np.float32)
        if self._vector == "mean":
            return mean_by_sentence(states[self._last], lengths)
        stacked = torch.stack([pooled[number] for number in range(len(lengths))])
        vectors: Matrix = (self._embedding.steps(stacked) if self._embedding else stacked).numpy()
        return vectors

    def _report_spare_blocks(self, wanted: Sequence[str]) -> None:
        """Tell the user if a quarter of the blocks or more run only for the sentence vector."""
        sites = [site for site in map(parse_site, wanted) if site]
        if self._vector == "none" or len(sites) < len(wanted) or not self._runner.stops_at_layers:
            return
        spare = self.sites.top - max((site.layer for site in sites), default=0)
        if 4 * spare >= self.sites.top:
            report(
                f"{spare} of {self.sites.top} blocks run only for the sentence vector. To store "
                f"none and save that time, give {argument('sentence_vector', 'none')}."
            )

    def _check_range(self, arrays: Sequence[Matrix]) -> None:
        if not all(np.isfinite(array).all() for array in arrays):
            raise InputError(
                f"{self.info.name} overflows in float16, whose largest number is 65,504. "
                f"Use {argument('precision', 'bfloat16')}, which has the range of float32."
            )

    def _check_sharing(self, pieces: Sequence[Pieces], words: int) -> None:
        """Pieces cross the words of Chinese, and those of Arabic's multiword tokens."""
        if self._warned_of_sharing or words < _MANY_WORDS:
            return
        share = sum(each.words_that_share for each in pieces) / words
        if share > _MANY_SHARING:
            self._warned_of_sharing = True
            _log.warning(
                f"{self.info.name}: about {share:.0%} of the words share a piece, and so a state, "
                "with a neighbour. The `word` baseline tells them apart, and may beat the layers. "
                f"{argument('spacing', 'words')} gives each word pieces of its own."
            )

    def _check_variety(self, forms: int, pieces: int) -> None:
        """Byte-level BPE starts most words of a script that it does not know with the same byte."""
        alike = self._pooling != "mean" and forms >= _MANY_FORMS and pieces < _FEW_PIECES * forms
        if alike and not self._warned_of_sameness:
            self._warned_of_sameness = True
            _log.warning(
                f"{self.info.name}: {forms:,} distinct words have only {pieces:,} distinct "
                f"{self._pooling} pieces, so the `word` baseline cannot tell them apart, and "
                f"reductions over it are inflated. Use {argument('pooling', 'mean')}."
            )

    def _embedding_inputs(
        self, sentences: Sequence[Sentence], embedding: SentenceEmbedding
    ) -> list[list[int]]:
        """Return what sentence-transformers would give the model: no start token, and no window."""
        texts = [s.written if self._spacing == "written" else s.text for s in sentences]
        limit = min(embedding.max_tokens or self._window, self._window)
        room = limit - len(self._opening) - len(self._closing)
        inputs = []
        found = self._splitter.whole_inputs([embedding.input_text(text) for text in texts])
        for sentence, ids in zip(sentences, found, strict=True):
            if len(ids) > room and not self._warned_of_length:
                self._warned_of_length = True
                _log.warning(
                    f"Sentence {sentence.id} has over {limit:,} tokens. As in "
                    "sentence-transformers, such a sentence's vector is made from those alone. "
                    f"Its words' states are whole, and {argument('sentence_vector', 'mean')} "
                    "would use them all."
                )
            inputs.append([*self._opening, *ids[:room], *self._closing])
        return inputs

    def _pool_sentence(self, tokens: Tensor) -> Tensor:
        """Make one vector of an input's last layer (tokens, dim)."""
        if self._embedding:
            vector = self._embedding.pool(tokens)
        else:
            vector = tokens[0 if self._vector == "first" else -1]
        return vector.clone()  # a view would keep the whole batch in memory


def _start_token(name: str, bos: int | None, eos: int | None) -> list[int]:
    """A decoder's first position is an outlier, which a start token keeps the words out of."""
    if bos is None and eos is None:
        _log.warning(
            f"{name} only looks left, but its tokenizer has no start or end-of-text token to put "
            "first. The first words' states may be outliers."
        )
    return [id for id in (bos, eos) if id is not None][:1]
