"""A transformer's hidden states, pooled to one vector for each word."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag
from torch.nn.utils.rnn import pad_sequence

from probekit.batching import batches_by_length
from probekit.encoder import EncoderInfo, Encoding, mean_by_sentence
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

    @torch.inference_mode()
    def encode(self, sentences: Sequence[Sentence]) -> Encoding:
        lengths = [len(sentence) for sentence in sentences]
        pieces, unknown = self._pieces.split([word for s in sentences for word in s.words])
        word_starts = [0, *accumulate(map(len, pieces))]
        sentence_starts = [word_starts[word] for word in [0, *accumulate(lengths)]]
        states = self._piece_states([id for word in pieces for id in word], sentence_starts)
        bounds = torch.tensor(word_starts, device=self._device)
        pooled = [self._pool(layer, bounds).cpu().numpy() for layer in states]
        return Encoding(
            layers=dict(zip(self.info.layers, pooled, strict=True)),
            sentences=mean_by_sentence(pooled[-1], lengths),
            unknown_words=unknown,
        )

    def _piece_states(self, ids: list[int], sentence_starts: list[int]) -> list[Tensor]:
        """Return (pieces, dim) for each layer."""
        windows = [
            Window(*(range(start + r.start, start + r.stop) for r in window))
            for start, stop in pairwise(sentence_starts)
            for window in cover(stop - start, self._room, causal=self._causal)
        ]
        states = [torch.empty(len(ids), width, device=self._device) for width in self._widths]
        for batch in batches_by_length([len(w.read) for w in windows], max_tokens=_BATCH_TOKENS):
            chosen = [windows[index] for index in batch]
            outputs = self._forward([ids[w.read.start : w.read.stop] for w in chosen])
            kept = [
                (piece, row, len(self._pieces.opening) + piece - window.read.start)
                for row, window in enumerate(chosen)
                for piece in window.keep
            ]
            pieces, rows, columns = torch.tensor(kept, device=self._device).T
            for layer, output in zip(states, outputs, strict=True):
                layer[pieces] = output[rows, columns]
        return states

    def _forward(self, inputs: list[list[int]]) -> list[Tensor]:
        """Return the input embeddings and each hidden layer, as (inputs, tokens, dim)."""
        rows = [torch.tensor([*self._pieces.opening, *i, *self._pieces.closing]) for i in inputs]
        ids = pad_sequence(rows, batch_first=True, padding_value=self._padding).to(self._device)
        mask = pad_sequence(list(map(torch.ones_like, rows)), batch_first=True).to(self._device)
        output = self._model(input_ids=ids, attention_mask=mask, output_hidden_states=True)
        return [self._model.get_input_embeddings()(ids), *output.hidden_states]

    def _pool(self, states: Tensor, bounds: Tensor) -> Tensor:
        if self._pooling == "mean":
            pieces = torch.arange(len(states), device=self._device)
            return embedding_bag(pieces, states, bounds[:-1], mode="mean")
        return states[bounds[:-1] if self._pooling == "first" else bounds[1:] - 1]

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
