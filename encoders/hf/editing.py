"""Editing a running transformer's tokens, without running the blocks below an edit twice."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from probekit.encoders.hf.pieces import Pieces
from probekit.encoders.hf.sites import Sites, returning
from probekit.models.edits import NO_WORD, Edit, Edits
from probekit.models.sites import parse_site

UNTOUCHED = -2  # in place of the word of a special token, or of padding


class Editor:
    """Applies edits to the forward passes of one model."""

    def __init__(self, sites: Sites) -> None:
        self._sites = sites
        self._kept: dict[tuple[int, str], Any] | None = None  # a block's output for an input

    @contextmanager
    def reusing(self) -> Iterator[None]:
        """Within this, a pass on the same input as an earlier one starts at the edited block."""
        self._kept = {}
        try:
            yield
        finally:
            self._kept = None

    @contextmanager
    def applied(
        self, edits: Edits, words: Sequence[Sequence[int]], ids: Sequence[Sequence[int]]
    ) -> Iterator[None]:
        """Edit the one forward pass that is made within this. Enter it before any hook that reads.

        For each token of each input, ``words`` has its word, ``NO_WORD`` or ``UNTOUCHED``. Padding
        follows the tokens. ``ids`` tells this input from any other.
        """
        hooks = {site: partial(_edit_tokens, edit, words) for site, edit in edits.items()}
        with self._sites.hooked(hooks), self._skipping(_blocks_below(edits), ids):
            yield

    @contextmanager
    def _skipping(self, count: int, ids: Sequence[Sequence[int]]) -> Iterator[None]:
        """Keep the output of the first blocks or, if it is kept, have them return it at once."""
        kept = self._kept
        below = self._sites.blocks[:count]
        with ExitStack() as stack:
            if kept is not None and below:
                key = count, repr([list(each) for each in ids])
                if key in kept:
                    for block in below:
                        stack.enter_context(returning(block, partial(_copy, kept[key])))
                else:
                    keep = partial(_keep, kept, key)
                    stack.enter_context(below[-1].register_forward_hook(keep))
            yield


def words_of_pieces(pieces: Pieces, first_row: int) -> list[int]:
    """Return each piece's word. One that serves two words counts as the first's."""
    words = [NO_WORD] * len(pieces.ids)
    for word, places in reversed(list(enumerate(pieces.of_word, first_row))):
        for place in places:
            words[place] = word
    return words


def _blocks_below(edits: Edits) -> int:
    """Count the blocks that have ended before any edit. A module's path could be anywhere."""
    counts = []
    for site in map(parse_site, edits):
        if site is None:
            return 0
        counts.append(site.layer if site.part is None else site.layer - 1)
    return min(counts, default=0)


def _edit_tokens(edit: Edit, words: Sequence[Sequence[int]], states: Tensor) -> Tensor:
    padded = _padded(words, states.shape[1])
    touched = padded != UNTOUCHED
    places = torch.from_numpy(touched).to(states.device)
    edited = states.clone()
    edited[places] = edit(states[places], padded[touched])
    return edited


def _padded(words: Sequence[Sequence[int]], length: int) -> NDArray[np.int64]:
    padded = np.full((len(words), length), UNTOUCHED)
    for row, own in zip(padded, words, strict=True):
        row[: len(own)] = own
    return padded


def _keep(kept: dict[Any, Any], key: object, _: nn.Module, __: object, output: Any) -> None:
    kept[key] = _copy(output)


def _copy(output: Any) -> Any:
    """The next block may change its input in place."""
    if isinstance(output, Tensor):
        return output.clone()
    return (output[0].clone(), *output[1:])
