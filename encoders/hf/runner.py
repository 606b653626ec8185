"""Running a transformer on batches of token ids, and finding out how it treats them."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from probekit.runtime.batching import batches_by_length
from probekit.runtime.errors import InputError

_BATCH_TOKENS = 1024
_ROUNDING = 1e-5  # relative to a layer's largest value
_REMEDY = "Use a text model with one state for each token."


class Runner:
    """Making one tries the model on a few tokens.

    Attributes
    ----------
    widths : list of int
        Of each hidden layer.
    causal : bool
        Whether a state ignores the tokens after it.
    masks_padding : bool
        Whether a state ignores padding. Those of FNet, ConvBERT and Nystromformer do not.
    """

    def __init__(self, name: str, model: Any, padding: int, device: torch.device) -> None:
        self._name = name
        self._model = model.to(device)
        self._padding = padding
        self._device = device
        self._try_out()

    def batches(self, lengths: Sequence[int], batch_size: int) -> Iterator[list[int]]:
        """Group inputs by their positions in ``lengths``, so that none changes another's states."""
        for batch in batches_by_length(lengths, max_tokens=_BATCH_TOKENS, max_items=batch_size):
            if self.masks_padding:
                yield batch
            else:
                for length in sorted({lengths[position] for position in batch}):
                    yield [position for position in batch if lengths[position] == length]

    def run(self, inputs: Sequence[Sequence[int]]) -> Sequence[Tensor]:
        """Return each hidden layer, as (inputs, tokens, dim). Shorter inputs are padded."""
        rows = [self._checked(ids) for ids in inputs]
        ids = pad_sequence(rows, batch_first=True, padding_value=self._padding)
        mask = pad_sequence([torch.ones_like(row) for row in rows], batch_first=True)
        output = self._model(
            input_ids=ids.to(self._device),
            attention_mask=mask.to(self._device),
            output_hidden_states=True,
        )
        return list(output.hidden_states)

    def embed(self, ids: Sequence[int]) -> Tensor:
        """Return the input embeddings (tokens, dim), which know no position."""
        embeddings: Tensor = self._model.get_input_embeddings()(self._checked(ids).to(self._device))
        return embeddings

    def _checked(self, ids: Sequence[int]) -> Tensor:
        rows = getattr(self._model.get_input_embeddings(), "num_embeddings", None)
        if rows is not None and max(ids) >= rows:
            raise InputError(
                f"{self._name}: the tokenizer gives the token {max(ids):,}, but the model has "
                f"only {rows:,}. Save the model's own tokenizer beside it."
            )
        return torch.tensor(ids)

    @torch.inference_mode()
    def _try_out(self) -> None:
        a, b = [id for id in (5, 6, 7) if id != self._padding][:2]
        short = [a, b, a, a]
        try:
            alone = self.run([short])
            padded = self.run([short, [a, b] + 10 * [b]])
        except InputError:
            raise
        except (AttributeError, NotImplementedError, TypeError, ValueError) as error:
            raise InputError(
                f"{self._name} does not run on text alone ({error}). {_REMEDY}"
            ) from error
        if any(layer.shape[:2] != (1, len(short)) for layer in alone):
            raise InputError(f"{self._name} changes the number of tokens between layers. {_REMEDY}")
        self.widths = [layer.shape[2] for layer in alone]
        self.masks_padding = all(
            (batch[0, : len(short)] - own[0]).abs().max() <= _ROUNDING * own.abs().max()
            for own, batch in zip(alone, padded, strict=True)
        )
        first, second = self.run([[a, a], [a, b]])[-1][:, 0]
        self.causal = torch.allclose(first, second, rtol=1e-5, atol=1e-6)
