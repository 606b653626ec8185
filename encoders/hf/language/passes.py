"""Answering queries in as few operations as the model at hand allows.

Each shortcut is tried on the model first, and is left out if it changes the states.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from probekit.encoders.hf.editing import Editor
from probekit.encoders.hf.language.head import Head
from probekit.encoders.hf.language.packing import Tree, pack, tree_arguments
from probekit.encoders.hf.language.queries import Query, Question, merged
from probekit.encoders.hf.pretrained import Pretrained
from probekit.encoders.hf.runner import Runner
from probekit.models.edits import NO_WORD, Edits
from probekit.models.sites import parse_site

_TREE_TOKENS = 128
_BRANCHES = 3  # an input is packed if so many of its length fit in a tree
_ROUNDING = 1e-4  # in float32, relative to a state's length
# The module of a block from which on each token is treated by itself: BERT's, and DistilBERT's.
_AFTER_ATTENTION = ("attention.output", "sa_layer_norm")


class Passes:
    """The forward passes of one language model."""

    def __init__(self, pretrained: Pretrained, runner: Runner, editor: Editor) -> None:
        self._runner = runner
        self._editor = editor
        self._head = Head(pretrained.name, pretrained.with_head, runner.device)
        self._dtype = pretrained.model.dtype
        self._tree_size = min(_TREE_TOKENS, pretrained.window)
        special = set(pretrained.tokenizer.all_special_ids)
        self._trial_tokens = [id for id in range(5, 25) if id not in special]

    @torch.inference_mode()
    def add_answers(
        self, totals: NDArray[np.float64], queries: Sequence[Query], edits: Edits, batch_size: int
    ) -> None:
        """Add the answer to each question to its total."""
        by_word = any(edit.chooses_words for edit in edits.values())
        narrowed = self.narrowing_point if self._spares_last_block(edits) else None
        for batch in self._batches(merged(queries, by_word), by_word, batch_size):
            states, rows = self._asked_states(batch, edits, narrowed)
            questions = [question for query in batch for question in query.questions]
            tokens = torch.tensor([question.token for question in questions])
            answers = self._head.log_probabilities(states, rows, tokens)
            np.add.at(totals, [question.total for question in questions], answers.numpy())

    @cached_property
    def packs(self) -> bool:
        """Whether the model follows a tree's mask and positions. Mamba and BLOOM do not."""
        length = self._tree_size // _BRANCHES
        if not self._runner.causal or length < 2:
            return False
        queries = [self._trial_query(length, first) for first in range(_BRANCHES)]
        (tree,) = pack(queries, self._tree_size, by_word=False)
        other_start = replace(tree, ids=[*tree.ids[1:length], tree.ids[0], *tree.ids[length:]])
        try:
            packed, changed = (self._trial_states([each]) for each in (tree, other_start))
            heeds_positions = self._heeds_positions()
        except (AssertionError, IndexError, RuntimeError, TypeError, ValueError):
            return False
        # In half precision, rounding could hide a leak between branches, but not its source.
        is_sealed = _close(packed[length:], changed[length:], _ROUNDING)
        plain = self._trial_states(sorted(queries, key=lambda query: query.ids))
        return is_sealed and heeds_positions and _close(plain, packed, self._rounding)

    @cached_property
    def narrowing_point(self) -> nn.Module | None:
        """The module of a masked model's last block from which on only masked places matter."""
        if self._runner.causal or not self._runner.stops_at_layers:
            return None
        modules = dict(self._runner.sites.blocks[-1].named_modules())
        point = next((modules[path] for path in _AFTER_ATTENTION if path in modules), None)
        if point is None:
            return None
        queries = [self._trial_query(5, first) for first in (0, 1)]
        queries = [replace(query, questions=query.questions[1::2]) for query in queries]
        try:
            narrow, _ = self._asked_states(queries, {}, point)
        except (AssertionError, IndexError, RuntimeError, TypeError, ValueError):
            return None
        return point if _close(self._trial_states(queries), narrow, self._rounding) else None

    @property
    def _rounding(self) -> float:
        return max(_ROUNDING, 4 * torch.finfo(self._dtype).eps)

    def _batches(
        self, queries: Sequence[Query], by_word: bool, batch_size: int
    ) -> Iterator[list[Query]]:
        longest = self._tree_size // _BRANCHES if self.packs else 0
        short = [query for query in queries if len(query.ids) <= longest]
        trees: Sequence[Query] = list(pack(short, self._tree_size, by_word))
        for inputs in trees, [query for query in queries if len(query.ids) > longest]:
            for positions in self._runner.batches([len(each.ids) for each in inputs], batch_size):
                yield [inputs[position] for position in positions]

    def _spares_last_block(self, edits: Edits) -> bool:
        """An edit expects all tokens, and a module's path could be anywhere."""
        sites = map(parse_site, edits)
        return all(site is not None and site.layer < self._runner.sites.top for site in sites)

    def _asked_states(
        self, batch: Sequence[Query], edits: Edits, narrowed: nn.Module | None
    ) -> tuple[Tensor, Tensor]:
        """Return the last layer at the places that are asked about, and each question's row."""
        ids = [query.ids for query in batch]
        length = max(map(len, ids))
        asked = [
            number * length + question.place
            for number, query in enumerate(batch)
            for question in query.questions
        ]
        places, rows = map(torch.from_numpy, np.unique(asked, return_inverse=True))
        trees = [query for query in batch if isinstance(query, Tree)]
        arguments = tree_arguments(trees, self._dtype) if trees else {}
        identity = [*ids, *(tree.positions for tree in trees)]
        words = [query.words for query in batch]
        with self._editor.applied(edits, words, identity), _narrowing(narrowed, places):
            last = self._runner.last_layer(ids, **arguments)
        return (last if narrowed else _at(places, last))[0], rows

    def _heeds_positions(self) -> bool:
        """MPT takes distances from the places in the input, whatever the positions are."""
        ids = [self._trial_tokens[:3]]
        near, far = (
            self._runner.last_layer(ids, position_ids=torch.tensor([positions]))
            for positions in ([0, 1, 2], [0, 2, 5])
        )
        return not near.equal(far)

    def _trial_query(self, length: int, first: int) -> Query:
        tokens = self._trial_tokens
        ids = [tokens[(first + place * (first + 1)) % len(tokens)] for place in range(length)]
        return Query(ids, [NO_WORD] * length, [Question(place, 0, 0) for place in range(length)])

    def _trial_states(self, batch: Sequence[Query]) -> Tensor:
        return self._asked_states(batch, {}, None)[0]


def _narrowing(module: nn.Module | None, places: Tensor) -> AbstractContextManager[object]:
    """Within this, the module is given only the tokens at these places."""
    if module is None:
        return nullcontext()
    return module.register_forward_pre_hook(partial(_narrow, places))


def _narrow(places: Tensor, _: nn.Module, args: tuple[Any, ...]) -> tuple[Tensor, ...]:
    return tuple(_at(places, states) for states in args)


def _at(places: Tensor, states: Tensor) -> Tensor:
    """From (inputs, tokens, dim) to (1, places, dim)."""
    return states.flatten(0, 1)[places.to(states.device)][None]


def _close(expected: Tensor, found: Tensor, rounding: float) -> bool:
    if expected.shape != found.shape:
        return False
    errors = (expected.float() - found.float()).norm(dim=1)
    return bool((errors <= rounding * expected.float().norm(dim=1)).all())
