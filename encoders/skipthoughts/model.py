"""The skip-thoughts encoders of Kiros et al. (2015), and all that makes up one model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from probekit.encoders.skipthoughts.gru import Gru, Steps
from probekit.models.encoder import hash_weights

END = "<eos>"
UNKNOWN = "UNK"
VARIANTS = {"uni": ["uni"], "bi": ["bi"], "combine": ["uni", "bi"]}
DIRECTIONS = ("rightwards", "leftwards")

WordTable = NDArray[np.float32]  # (words, dim)
WordEdit = Callable[[Tensor, Tensor], Tensor]  # it is given some states, and their rows


class Skip(nn.Module):
    """Uni-skip or bi-skip. ``dim`` is that of a whole state, which bi-skip's directions share."""

    def __init__(self, part: str, word_dim: int, dim: int) -> None:
        super().__init__()
        self.dim = dim
        directions = 2 if part == "bi" else 1
        self.grus = [Gru(word_dim, dim // directions) for _ in range(directions)]
        for name, gru in zip(DIRECTIONS, self.grus, strict=False):
            self.add_module(name, gru)

    def randomise(self, generator: torch.Generator) -> "Skip":
        """Set the weights to where training starts."""
        for gru in self.grus:
            gru.randomise(generator)
        return self

    def forward(
        self,
        vectors: Tensor,
        types: Tensor,
        steps: Steps,
        edits: Sequence[WordEdit | None] = (None, None),
    ) -> tuple[list[Tensor], Tensor]:
        """Return each direction's states (words, hidden), and the sentence vectors.

        ``types`` has each word's row in ``vectors``, and ``edits`` has one for each direction.
        """
        states = []
        finals = []
        ways = (steps.forward, steps.last), (steps.backward, steps.first)
        for gru, (order, final), edit in zip(self.grus, ways, edits, strict=False):
            projected = gru.project(vectors).index_select(0, types[order])
            stepped = gru(projected, steps, partial(_edit_step, edit, order) if edit else None)
            states.append(stepped.index_select(0, order.argsort()))
            finals.append(states[-1].index_select(0, final))
        return states, torch.cat(finals, dim=1)


def _edit_step(edit: WordEdit, order: Tensor, states: Tensor, places: slice) -> Tensor:
    return edit(states, order[places])


@dataclass(frozen=True, kw_only=True)
class SkipThoughtsModel:
    """The parts are named ``uni`` and ``bi``, and have a table each; both are combine-skip.

    A table can take gigabytes, so it stays on the CPU, or on disk, and its hash can be given.
    """

    vocabulary: Mapping[str, int]
    tables: Mapping[str, WordTable]
    parts: Mapping[str, Skip]
    lowercase: bool = False
    syntax_weight: float = 0  # of the loss that taught it tags, and so its tables too
    table_hashes: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, table in self.tables.items():
            if name not in self.table_hashes:
                self.table_hashes[name] = hash_weights([table])

    @property
    def variant(self) -> str:
        return "combine" if len(self.parts) == 2 else next(iter(self.parts))

    @cached_property
    def hash(self) -> str:
        weights = [w.numpy(force=True) for part in self.parts.values() for w in part.parameters()]
        return hash_weights(weights, self.vocabulary, {n: self.table_hashes[n] for n in self.parts})

    def only(self, names: Sequence[str]) -> "SkipThoughtsModel":
        """Return the model that has just these parts."""
        tables = {name: self.tables[name] for name in names}
        parts = {name: self.parts[name] for name in names}
        return replace(self, tables=tables, parts=parts)

    def untrained(self, seed: int) -> "SkipThoughtsModel":
        """Return the twin that has the same word vectors, and GRUs as training starts them."""
        generator = torch.Generator().manual_seed(seed)
        parts = {
            name: Skip(name, self.tables[name].shape[1], part.dim).randomise(generator)
            for name, part in self.parts.items()
        }
        return replace(self, parts=parts)


def random_model(
    words: list[str], word_dim: int, dim: int, *, spread: float, seed: int
) -> SkipThoughtsModel:
    """Return a combine-skip that knows nothing, with word vectors from U(-spread, spread)."""
    vocabulary = {word: row for row, word in enumerate(dict.fromkeys([END, UNKNOWN, *words]))}
    names = VARIANTS["combine"]
    random = np.random.default_rng(seed)
    size = len(vocabulary), word_dim
    return SkipThoughtsModel(
        vocabulary=vocabulary,
        tables={name: random.uniform(-spread, spread, size).astype(np.float32) for name in names},
        parts={name: Skip(name, word_dim, dim) for name in names},
    ).untrained(seed)
