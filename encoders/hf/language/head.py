"""The part of a language model that turns the last layer into probabilities of tokens."""

import copy
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from probekit.encoders.hf.repository import require
from probekit.encoders.hf.sites import returning
from probekit.runtime.errors import InputError

_LOGITS = 2**25  # the most that are held at once
_TRIAL = [[5, 6, 7, 5]]


class Head:
    """It runs the whole model with the body switched off.

    So any family's own steps apply, such as BERT's further layer and Gemma's cap on the logits.
    Making one checks that this gives the model's own logits.
    """

    @torch.inference_mode()
    def __init__(self, name: str, whole: Any, device: torch.device) -> None:
        self._whole = whole
        self._device = device
        ids = torch.tensor(_TRIAL, device=device)
        with _outputs_within(whole.base_model) as outputs:
            expected = self._run(ids)
        self._step = max(1, _LOGITS // expected.shape[1])
        states = whole.base_model(input_ids=ids, attention_mask=torch.ones_like(ids))[0][0]
        if outputs:
            self._body, self._output = outputs[-1]  # the outermost, since OPT skips its base model
        if not outputs or not _agree(self._logits(states.flip(0)), expected.flip(0)):
            raise InputError(
                f"{name}: the head of a {type(whole).__name__} cannot be run apart from its body. "
                "To score with it, give an encoder object that has a method log_probabilities."
            )

    def log_probabilities(self, states: Tensor, rows: Tensor, tokens: Tensor) -> Tensor:
        """Return the log-probability of each token, at its row of ``states`` (rows, dim)."""
        answers = torch.empty(len(rows))
        start = 0
        for part in states.tensor_split(-(-len(states) // self._step)):
            every = self._logits(part).log_softmax(1, dtype=torch.float32)
            within = (start <= rows) & (rows < start + len(part))
            answers[within] = every[rows[within] - start, tokens[within]].cpu()
            start += len(part)
        return answers

    def _logits(self, states: Tensor) -> Tensor:
        output = copy.copy(self._output)
        output[next(iter(output))] = states[None]
        with returning(self._body, lambda: output):
            return self._run(torch.zeros((1, len(states)), dtype=torch.long, device=self._device))

    def _run(self, ids: Tensor) -> Tensor:
        with torch.autocast(self._device.type, enabled=False):
            logits: Tensor = self._whole(input_ids=ids, attention_mask=torch.ones_like(ids)).logits
        return logits[0]


@contextmanager
def _outputs_within(body: nn.Module) -> Iterator[list[tuple[nn.Module, Any]]]:
    """Collect the outputs of the body and of any whole model inside it, as they end."""
    outputs: list[tuple[nn.Module, Any]] = []

    def collect(module: nn.Module, _: object, output: Any) -> None:
        outputs.append((module, output))

    with ExitStack() as stack:
        for module in body.modules():
            if isinstance(module, require("transformers").PreTrainedModel):
                stack.enter_context(module.register_forward_hook(collect))
        yield outputs


def _agree(found: Tensor, expected: Tensor) -> bool:
    rounding = max(1e-5, 4 * torch.finfo(expected.dtype).eps)
    if found.shape != expected.shape:
        return False
    return bool((found - expected).abs().max() <= rounding * expected.abs().max())
