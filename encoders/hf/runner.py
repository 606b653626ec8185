"""Running a transformer on batches of token ids, and finding out how it treats them."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from probekit.encoders.hf.sites import Sites
from probekit.runtime.batching import batches_by_length
from probekit.runtime.defaults import BATCH_SIZE
from probekit.runtime.errors import InputError, argument

# A batch of the default size may hold so many tokens, padding included, and a larger one more.
_CPU_TOKENS = 1024
_GPU_TOKENS = 8192
_ROUNDING = 1e-5  # in float32, relative to a layer's largest value
_REMEDY = "Use a text model with one state for each token."

TokenIds = Sequence[int]


class _NothingMoreWantedError(Exception):
    """Ends a forward pass."""


class Runner:
    """Making one tries the model on a few tokens.

    Attributes
    ----------
    sites : Sites
    layers : list of str
        The names of the hidden layers.
    causal : bool
        Whether a state ignores the tokens after it.
    masks_padding : bool
        Whether a state ignores padding. Those of FNet, ConvBERT and Nystromformer do not.
    stops_at_layers : bool
        Whether hooks reach the hidden layers. If not, the whole model runs for any of them.
    """

    @torch.inference_mode()
    def __init__(self, name: str, model: Any, padding: int) -> None:
        self._name = name
        self._model = model
        self._padding = padding
        self._device = _input_device(model)
        self._rounding = max(_ROUNDING, 4 * torch.finfo(model.dtype).eps)

        a, b = [id for id in (5, 6, 7) if id != padding][:2]
        self._trial = [[a, b, a, a], [a] + 11 * [b]]
        alone = self._try_on_text(self._trial[0])
        self.layers = [str(number) for number in range(len(alone))]
        self.sites = Sites(name, model, top=len(alone) - 1)
        self._widths = {str(number): layer.shape[2] for number, layer in enumerate(alone)}
        self.causal = self._looks_only_left(a, b)
        self.masks_padding = self.causal or self._ignores_padding(alone, b)
        self.stops_at_layers = self._hooks_match_hidden_states()

    @property
    def device(self) -> torch.device:
        """Where the model takes its input."""
        return self._device

    def batches(self, lengths: Sequence[int], batch_size: int) -> Iterator[list[int]]:
        """Group inputs by their positions in ``lengths``, so that none changes another's states."""
        tokens = _CPU_TOKENS if self._device.type == "cpu" else _GPU_TOKENS
        tokens = max(tokens, tokens * batch_size // BATCH_SIZE)
        for batch in batches_by_length(lengths, max_tokens=tokens, max_items=batch_size):
            if self.masks_padding:
                yield batch
            else:
                for length in sorted({lengths[position] for position in batch}):
                    yield [position for position in batch if lengths[position] == length]

    def run(
        self,
        inputs: Sequence[TokenIds],
        sites: Collection[str],
        on_states: Callable[[str, Tensor], None],
    ) -> None:
        """Give ``on_states`` each site's name and states, and run no further than the last site.

        The states are (inputs, tokens, dim), with shorter inputs padded. They are the running
        model's own, which it may yet change in place.
        """
        waiting = set(sites)

        def take(site: str, states: Tensor) -> None:
            on_states(site, states)
            waiting.remove(site)
            if not waiting:
                raise _NothingMoreWantedError

        unhooked = set() if self.stops_at_layers else waiting & set(self.layers)
        hooks = {site: partial(take, site) for site in sites if site not in unhooked}
        with self.sites.hooked(hooks), suppress(_NothingMoreWantedError):
            output = self._forward(inputs, self._padding, hidden_states=bool(unhooked))
            for layer in unhooked:
                take(layer, output.hidden_states[int(layer)])

    @torch.inference_mode()
    def last_layer(self, inputs: Sequence[TokenIds], **arguments: Tensor) -> Tensor:
        """Run the whole model, with any further ``arguments``, and return what a head is given."""
        states: Tensor = self._forward(inputs, self._padding, hidden_states=False, **arguments)[0]
        return states

    @torch.inference_mode()
    def widths(self, sites: Sequence[str]) -> dict[str, int]:
        """Return each site's width, or refuse a module that has not one state for each token."""
        outputs: dict[str, list[Any]] = {site: [] for site in sites if site not in self._widths}
        if outputs:
            with self.sites.hooked({site: found.append for site, found in outputs.items()}):
                self._forward(self._trial, self._padding, hidden_states=False)
        for site, found in outputs.items():
            self._widths[site] = self._width(site, found)
        return {site: self._widths[site] for site in sites}

    def check_editable(self, sites: Collection[str]) -> None:
        """Refuse the numbered layers, if no hook reaches them."""
        if not self.stops_at_layers and set(sites) & set(self.layers):
            raise InputError(
                f"{self._name}: its numbered layers are not the inputs of its blocks, so they "
                "cannot be edited. Name a module by its path instead."
            )

    def embed(self, ids: TokenIds) -> Tensor:
        """Return the input embeddings (tokens, dim), which know no position."""
        self._check_ids(max(ids))
        table = self._model.get_input_embeddings()
        embeddings: Tensor = table(torch.tensor(ids, device=self._device))
        return embeddings

    def _forward(
        self, inputs: Sequence[TokenIds], padding: int, *, hidden_states: bool, **arguments: Tensor
    ) -> Any:
        lengths = np.array([len(ids) for ids in inputs])
        mask = np.arange(lengths.max()) < lengths[:, None]
        tokens = [id for ids in inputs for id in ids]
        self._check_ids(max(tokens))
        padded = np.full(mask.shape, padding)
        padded[mask] = tokens
        arguments.setdefault("attention_mask", torch.from_numpy(mask).long())
        try:
            # A caller's autocast would compute in another precision than the one that is recorded.
            with torch.autocast(self._device.type, enabled=False):
                return self._model(
                    input_ids=torch.from_numpy(padded).to(self._device),
                    output_hidden_states=hidden_states,
                    **{name: value.to(self._device) for name, value in arguments.items()},
                )
        except torch.OutOfMemoryError as error:
            smaller = argument("batch_size", max(1, len(inputs) // 4))
            raise InputError(
                f"{self._name}: the device has no memory for a batch of {len(inputs)} sentences. "
                f"Give {smaller}, or {argument('precision', 'bfloat16')} if it runs in float32."
            ) from error

    def _check_ids(self, highest: int) -> None:
        rows = getattr(self._model.get_input_embeddings(), "num_embeddings", None)
        if rows is not None and highest >= rows:
            raise InputError(
                f"{self._name}: the tokenizer gives the token {highest:,}, but the model has "
                f"only {rows:,}. Save the model's own tokenizer beside it."
            )

    def _width(self, site: str, outputs: Sequence[Any]) -> int:
        if len(outputs) != 1:
            raise InputError(
                f"{self._name}: {site} runs {len(outputs)} times in one pass of the model, so it "
                "has no one state for a token. Name a module that runs once."
            )
        shape = tuple(getattr(outputs[0], "shape", ()))
        expected = len(self._trial), max(map(len, self._trial))
        if len(shape) != 3 or shape[:2] != expected:
            raise InputError(
                f"{self._name}: for {expected[0]} inputs of {expected[1]} tokens, {site} gives the "
                f"shape {shape}. Name a module whose output is (inputs, tokens, dimensions)."
            )
        return int(shape[2])

    def _hidden_states(self, inputs: Sequence[TokenIds], padding: int) -> list[Tensor]:
        output = self._forward(inputs, padding, hidden_states=True)
        return [_plain(layer) for layer in output.hidden_states]

    def _try_on_text(self, ids: TokenIds) -> list[Tensor]:
        try:
            layers = self._hidden_states([ids], self._padding)
        except InputError:
            raise
        except (AttributeError, NotImplementedError, TypeError, ValueError) as error:
            raise InputError(
                f"{self._name} does not run on text alone ({error}). {_REMEDY}"
            ) from error
        if any(layer.shape[:2] != (1, len(ids)) for layer in layers):
            raise InputError(f"{self._name} changes the number of tokens between layers. {_REMEDY}")
        return layers

    def _looks_only_left(self, a: int, b: int) -> bool:
        """Inputs of one shape are rounded alike, unless their tokens go to different experts."""
        first, second = (
            self._hidden_states([[a, later, later, later]], self._padding)[-1][0, 0]
            for later in (a, b)
        )
        if any(getattr(module, "is_causal", False) for module in self._model.modules()):
            return _close(first, second, self._rounding)
        return torch.allclose(first, second, rtol=1e-5, atol=1e-6)

    def _ignores_padding(self, alone: Sequence[Tensor], other_padding: int) -> bool:
        """In half precision, rounding could hide a leak. It cannot hide what the padding holds."""
        length = len(self._trial[0])
        padded, refilled = (
            [layer[:1, :length] for layer in self._hidden_states(self._trial, padding)]
            for padding in (self._padding, other_padding)
        )
        return all(
            _close(own, first, self._rounding) and _close(first, second, _ROUNDING)
            for own, first, second in zip(alone, padded, refilled, strict=True)
        )

    def _hooks_match_hidden_states(self) -> bool:
        """Tell whether the layers are the blocks' inputs. Mamba's and RWKV's are their outputs."""
        if not self.sites.blocks:
            return False
        seen: dict[str, list[Any]] = {layer: [] for layer in self.layers}
        with self.sites.hooked({layer: found.append for layer, found in seen.items()}):
            try:
                layers = self._hidden_states(self._trial, self._padding)
            except KeyError:  # a block that takes its input under a name of its own
                return False
        return all(
            len(found) == 1 and isinstance(found[0], Tensor) and _plain(found[0]).equal(layer)
            for found, layer in zip(seen.values(), layers, strict=True)
        )


def _input_device(model: Any) -> torch.device:
    """Embeddings that accelerate has put aside fetch their input from anywhere."""
    device: torch.device = next(model.parameters()).device
    return torch.device("cpu") if device.type == "meta" else device


def _plain(states: Tensor) -> Tensor:
    return states.to("cpu", torch.float32)


def _close(first: Tensor, second: Tensor, rounding: float) -> bool:
    return bool((first - second).abs().max() <= rounding * first.abs().max())
