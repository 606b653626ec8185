"""A transformer's hidden states, pooled to one vector for each word and one for each sentence."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from probekit.encoder import EncoderInfo, Encoding, mean_by_sentence
from probekit.encoders.hf.checkpoint import Checkpoint
from probekit.encoders.hf.embedding import SentenceEmbedding
from probekit.encoders.hf.pieces import Pieces, Splitter
from probekit.encoders.hf.runner import Runner
from probekit.encoders.hf.windows import cover
from probekit.errors import InputError
from probekit.sentence import Sentence

_log = logging.getLogger(__name__)

_MANY_FORMS = 200
_FEW_PIECES = 0.25  # for each distinct word

Pooling = Literal["mean", "first", "last"]
Spacing = Literal["written", "words"]
SentenceVector = Literal["model", "mean", "first", "last"]


@dataclass
class _Shares:
    """What some tokens' states add to some words' rows. The three lists run side by side."""

    tokens: list[int] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)
    weights: list[float] = field(default_factory=list)

    def append(self, token: int, row: int, weight: float) -> None:
        self.tokens.append(token)
        self.rows.append(row)
        self.weights.append(weight)

    def extend(self, other: "_Shares", first_token: int) -> None:
        self.tokens += [first_token + token for token in other.tokens]
        self.rows += other.rows
        self.weights += other.weights

    def add_up(self, states: Tensor, words: Tensor) -> None:
        """Add the weighted ``states`` (tokens, dim) to ``words`` (rows, dim)."""
        if self.tokens:
            chosen = states.index_select(0, torch.tensor(self.tokens, device=states.device)).cpu()
            chosen.mul_(torch.tensor(self.weights, dtype=chosen.dtype)[:, None])
            words.index_add_(0, torch.tensor(self.rows), chosen)


@dataclass
class _Input:
    """One row of a batch: a sentence or a window on it, with its special tokens."""

    sentence: int
    ids: list[int]
    shares: _Shares
    ends_sentence: bool = False
    gives_vector: bool = False  # whether its last layer makes the sentence vector


class Transformer:
    """The keyword arguments are the options of ``extract``, which docs/encoders.md explains."""

    def __init__(
        self,
        name: str,
        checkpoint: Checkpoint,
        embedding: SentenceEmbedding | None,
        device: torch.device,
        *,
        pooling: Pooling,
        spacing: Spacing,
        bos: bool,
        sentence_vector: SentenceVector,
    ) -> None:
        tokenizer = checkpoint.tokenizer
        self._runner = Runner(name, checkpoint.model, tokenizer.pad_token_id or 0, device)
        self._splitter = Splitter(name, tokenizer, spacing)
        self._opening, self._closing = self._splitter.special_tokens()
        self._start: list[int] = []
        if bos and self._runner.causal and not self._opening:
            self._start = _start_token(name, tokenizer.bos_token_id, tokenizer.eos_token_id)
        if sentence_vector == "first" and self._runner.causal:
            raise InputError(
                f"{name} only looks left, so its first token knows nothing of the sentence. "
                "Use --sentence-vector last or mean."
            )
        self._window = checkpoint.window
        self._pooling = pooling
        self._spacing = spacing
        self._embedding = embedding
        self._vector = "mean" if sentence_vector == "model" and not embedding else sentence_vector
        self._warned_of_length = False
        self._warned_of_sameness = False
        settings: dict[str, object] = {
            "pooling": pooling,
            "window": checkpoint.window,
            "untrained": checkpoint.untrained,
            "spacing": spacing,
            "bos": bool(self._start),
            "sentence_vector": self._vector,
        }
        if embedding:
            settings["sentence_steps"] = embedding.describe()
        self.info = EncoderInfo(
            name=name,
            layers=["word", *map(str, range(len(self._runner.widths)))],
            settings=settings,
            weights_hash=checkpoint.weights_hash,
        )

    def encode(self, sentences: Sequence[Sentence]) -> Encoding:
        return self._encode_block(sentences, self.info.layers, len(sentences), lambda _: None)

    @torch.inference_mode()
    def _encode_block(
        self,
        sentences: Sequence[Sentence],
        layers: Sequence[str],
        batch_size: int,
        on_batch: Callable[[int], object],
    ) -> Encoding:
        """Only the encoder knows a sentence's length in pieces, so it makes its own batches."""
        lengths = [len(sentence) for sentence in sentences]
        pieces = self._splitter.split(sentences)
        inputs = self._inputs(sentences, pieces)
        last = self.info.layers[-1]
        needed = [*layers, last] if self._vector == "mean" else layers
        states = {
            str(number): torch.zeros(sum(lengths), width)
            for number, width in enumerate(self._runner.widths)
            if str(number) in needed
        }
        pooled: dict[int, Tensor] = {}
        for positions in self._runner.batches([len(row.ids) for row in inputs], batch_size):
            batch = [inputs[position] for position in positions]
            outputs = self._runner.run([row.ids for row in batch])
            shares = _Shares()
            for number, row in enumerate(batch):
                shares.extend(row.shares, number * outputs[0].shape[1])
                if row.gives_vector:
                    pooled[row.sentence] = self._pool(outputs[-1][number, : len(row.ids)])
            for name, words in states.items():
                shares.add_up(outputs[int(name)].flatten(0, 1), words)
            on_batch(sum(row.ends_sentence for row in batch))
        if "word" in layers:
            states["word"] = self._word_vectors(sentences)
        if self._vector == "mean":
            vectors = mean_by_sentence(states[last].numpy(), lengths)
        else:
            stacked = torch.stack([pooled[number] for number in range(len(sentences))])
            vectors = (self._embedding.steps(stacked) if self._embedding else stacked).numpy()
        return Encoding(
            layers={name: states[name].numpy() for name in layers},
            sentences=vectors,
            unknown_words=sum(each.unknown_words for each in pieces),
        )

    def _inputs(self, sentences: Sequence[Sentence], pieces: Sequence[Pieces]) -> list[_Input]:
        own_inputs = self._embedding and self._embedding_inputs(sentences, self._embedding)
        inputs = []
        first_row = 0
        for number, each in enumerate(pieces):
            windows = self._windows(number, each, first_row)
            windows[0].gives_vector = self._vector == "first"
            windows[-1].gives_vector |= self._vector == "last"
            windows[-1].ends_sentence = True
            if own_inputs and own_inputs[number] == windows[0].ids:
                windows[0].gives_vector = True
            elif own_inputs:
                windows.append(_Input(number, own_inputs[number], _Shares(), gives_vector=True))
            inputs += windows
            first_row += len(each.of_word)
        return inputs

    def _windows(self, sentence: int, pieces: Pieces, first_row: int) -> list[_Input]:
        opening = [*self._start, *self._opening]
        room = self._window - len(opening) - len(self._closing)
        shares = list(self._piece_shares(pieces))
        inputs = []
        for read, keep in cover(len(pieces.ids), room, causal=self._runner.causal):
            kept = _Shares()
            for piece, word, weight in shares:
                if piece in keep:
                    kept.append(len(opening) + piece - read.start, first_row + word, weight)
            ids = [*opening, *pieces.ids[read.start : read.stop], *self._closing]
            inputs.append(_Input(sentence, ids, kept))
        return inputs

    def _piece_shares(self, pieces: Pieces) -> Iterator[tuple[int, int, float]]:
        """Yield each piece that the pooling takes, with its word and its weight there."""
        for word, own in enumerate(pieces.of_word):
            taken = {"mean": own, "first": own[:1], "last": own[-1:]}[self._pooling]
            for piece in taken:
                yield piece, word, 1 / len(taken)

    def _word_vectors(self, sentences: Sequence[Sentence]) -> Tensor:
        """Pool the input embeddings of each word's pieces. They depend on its form alone."""
        words = [word for sentence in sentences for word in sentence.words]
        alone = self._splitter.split_alone(words)
        ids: list[int] = []
        shares = _Shares()
        for row, pieces in enumerate(alone.values()):
            for piece, _, weight in self._piece_shares(pieces):
                shares.append(len(ids) + piece, row, weight)
            ids += pieces.ids
        self._check_variety(len(alone), len({ids[token] for token in shares.tokens}))
        embeddings = self._runner.embed(ids)
        table = torch.zeros(len(alone), embeddings.shape[1])
        shares.add_up(embeddings, table)
        rows = {word: row for row, word in enumerate(alone)}
        return table[np.array([rows[word] for word in words])]

    def _check_variety(self, forms: int, pieces: int) -> None:
        """Byte-level BPE starts most words of a script that it does not know with the same byte."""
        alike = self._pooling != "mean" and forms >= _MANY_FORMS and pieces < _FEW_PIECES * forms
        if alike and not self._warned_of_sameness:
            self._warned_of_sameness = True
            _log.warning(
                f"{self.info.name}: {forms:,} distinct words have only {pieces:,} distinct "
                f"{self._pooling} pieces, so the `word` baseline cannot tell them apart, and "
                "reductions over it are inflated. Use --pooling mean."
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
                    "Its words' states are whole, and --sentence-vector mean would use them all."
                )
            inputs.append([*self._opening, *ids[:room], *self._closing])
        return inputs

    def _pool(self, tokens: Tensor) -> Tensor:
        """Make one vector of an input's last layer (tokens, dim)."""
        if self._embedding:
            vector = self._embedding.pool(tokens)
        else:
            vector = tokens[0 if self._vector == "first" else -1]
        return vector.to("cpu", copy=True)  # a view would keep the whole batch in memory


def _start_token(name: str, bos: int | None, eos: int | None) -> list[int]:
    """A decoder's first position is an outlier, which a start token keeps the words out of."""
    if bos is None and eos is None:
        _log.warning(
            f"{name} only looks left, but its tokenizer has no start or end-of-text token to put "
            "first. The first words' states may be outliers."
        )
    return [id for id in (bos, eos) if id is not None][:1]
