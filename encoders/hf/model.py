"""A transformer's hidden states, pooled to one vector for each word."""

from collections.abc import Callable, Sequence
from itertools import chain, pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from probekit.batching import batches_by_length
from probekit.encoder import EncoderInfo, Encoding, Matrix, mean_by_sentence
from probekit.encoders.hf.checkpoint import Checkpoint
from probekit.encoders.hf.pieces import Pieces
from probekit.encoders.hf.windows import Window, cover
from probekit.errors import InputError
from probekit.sentence import Sentence

POOLINGS = ("mean", "first", "last")
_BATCH_TOKENS = 1024


class Transformer:
    def __init__(
        self, name: str, checkpoint: Checkpoint, device: torch.device, *, pooling: str
    ) -> None:
        self._model, self._device, self._pooling = checkpoint.model.to(device), device, pooling
        self._pieces = Pieces(checkpoint.tokenizer)
        self._padding = checkpoint.tokenizer.pad_token_id or 0
        self._room = checkpoint.window - len(self._pieces.opening) - len(self._pieces.closing)
        self._widths, self._causal = self._try_out(name)
        self.info = EncoderInfo(
            name=name,
            layers=["word", *map(str, range(len(self._widths) - 1))],
            settings={
                "pooling": pooling,
                "window": checkpoint.window,
                "untrained": checkpoint.untrained,
            },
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
        lengths, last = [len(sentence) for sentence in sentences], self.info.layers[-1]
        pieces, unknown = self._pieces.split([word for s in sentences for word in s.words])
        ids, sizes = list(chain(*pieces)), np.array(list(map(len, pieces)))
        ends = np.cumsum(sizes)[np.cumsum(lengths) - 1].tolist()
        windows = [
            Window(*(range(start + r.start, start + r.stop) for r in window))
            for start, stop in pairwise([0, *ends])
            for window in cover(stop - start, self._room, causal=self._causal)
        ]
        words, shares = map(torch.from_numpy, _pooling_shares(sizes, self._pooling))
        states = {
            name: np.zeros((len(sizes), width), np.float32)
            for name, width in zip(self.info.layers, self._widths, strict=True)
            if name in (*layers, last)
        }
        spans, finals = [len(window.read) for window in windows], set(ends)
        for batch in batches_by_length(spans, max_tokens=_BATCH_TOKENS, max_items=batch_size):
            chosen = [windows[index] for index in batch]
            outputs = self._forward([ids[w.read.start : w.read.stop] for w in chosen])
            kept, tokens = self._kept(chosen, outputs[0].shape[1])
            for name, output in zip(self.info.layers, outputs, strict=True):
                if name in states:
                    parts = output.flatten(0, 1).index_select(0, tokens).cpu().mul_(shares[kept])
                    torch.from_numpy(states[name]).index_add_(0, words[kept], parts)
            on_batch(sum(window.keep.stop in finals for window in chosen))
        return Encoding(
            layers={name: states[name] for name in layers},
            sentences=mean_by_sentence(states[last], lengths),
            unknown_words=unknown,
        )

    def _kept(self, windows: Sequence[Window], padded: int) -> tuple[Tensor, Tensor]:
        """Return the pieces whose states a batch gives, and their places among all its tokens."""
        kept = [
            (piece, row * padded + len(self._pieces.opening) + piece - window.read.start)
            for row, window in enumerate(windows)
            for piece in window.keep
        ]
        pieces, tokens = torch.tensor(kept).T
        return pieces, tokens.to(self._device)

    def _forward(self, inputs: list[list[int]]) -> list[Tensor]:
        """Return the input embeddings and each hidden layer, as (inputs, tokens, dim)."""
        rows = [torch.tensor([*self._pieces.opening, *i, *self._pieces.closing]) for i in inputs]
        ids = pad_sequence(rows, batch_first=True, padding_value=self._padding).to(self._device)
        mask = pad_sequence(list(map(torch.ones_like, rows)), batch_first=True).to(self._device)
        output = self._model(input_ids=ids, attention_mask=mask, output_hidden_states=True)
        return [self._model.get_input_embeddings()(ids), *output.hidden_states]

    @torch.inference_mode()
    def _try_out(self, name: str) -> tuple[list[int], bool]:
        """Find each layer's width, and whether a state ignores the tokens after it."""
        a, b = [id for id in (5, 6, 7) if id != self._padding][:2]
        remedy = "Use a text model with one state for each token."
        try:
            outputs = self._forward([[a, a], [a, b]])
        except (AttributeError, NotImplementedError, TypeError, ValueError) as error:
            raise InputError(f"{name} does not run on text alone ({error}). {remedy}") from error
        if any(output.shape[:2] != outputs[0].shape[:2] for output in outputs):
            raise InputError(f"{name} changes the number of tokens between layers. {remedy}")
        first, second = outputs[-1][:, len(self._pieces.opening)]
        causal = torch.allclose(first, second, rtol=1e-5, atol=1e-6)
        return [output.shape[2] for output in outputs], causal


def _pooling_shares(sizes: NDArray[np.intp], pooling: str) -> tuple[NDArray[np.intp], Matrix]:
    """From each word's number of pieces, find each piece's word and (as a column) its share."""
    words, ends = np.repeat(np.arange(len(sizes)), sizes), np.cumsum(sizes)
    if pooling == "mean":
        shares = 1 / sizes[words]
    else:
        shares = np.arange(len(words)) == (ends - sizes if pooling == "first" else ends - 1)[words]
    return words, shares.astype(np.float32)[:, None]
