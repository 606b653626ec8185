"""What an encoder offers so that its states can be edited while it runs, and its text scored."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from probekit.models.encoder import Encoding
from probekit.text.sentence import Sentence

NO_WORD = -1  # in place of the word of a masked piece, or of a phrase that has no head

Rows = TypeVar("Rows", bound=Any)  # an array or a tensor (rows, dim)


class Edit(Protocol):
    """A change to the states of one layer, which treats each row by itself."""

    @property
    def chooses_words(self) -> bool:
        """Whether it leaves some words alone. If not, equal states get equal changes."""

    def __call__(self, states: Rows, words: NDArray[np.int64] | None = None) -> Rows:
        """Return the edited states, as a new array or tensor.

        ``words`` has each row's word, counted through the sentences that are being encoded. By
        default, the rows are all of those words in order. A row of ``NO_WORD`` is edited only by
        an edit that chooses no words. Padding and special tokens are not to be given at all.
        """


Edits = Mapping[str, Edit]  # by layer


@runtime_checkable
class AcceptsEdits(Protocol):
    """An encoder that can run on from edited states."""

    def encode_edited(
        self, sentences: Sequence[Sentence], edits: Edits, layers: Sequence[str]
    ) -> Encoding:
        """Do as ``encode`` does, but pass each layer through its edit, if it has one.

        Only the sentence vectors and the ``layers`` are needed.
        """


@runtime_checkable
class EditsInParts(Protocol):
    """An encoder of which only some layers can be edited, or whose layers arise in parts.

    The two directions of a recurrent layer never run at the same word together, so each needs an
    edit of its own. ``encode_edited`` takes the edits by part, and can give any part's states.
    """

    @property
    def editable_layers(self) -> Mapping[str, Sequence[str]]:
        """The parts of each layer that can be edited."""


@runtime_checkable
class ReusesLayers(Protocol):
    """An encoder that need not compute the layers below an edit again for the next edit."""

    def reusing_layers(self) -> AbstractContextManager[None]:
        """Within this, it keeps what lies below the edits, for each batch that it is given.

        The layers below an edit are not to be asked for meanwhile.
        """


@runtime_checkable
class ScoresText(Protocol):
    """A language model."""

    def log_probabilities(self, sentences: Sequence[Sentence], edits: Edits) -> NDArray[np.float64]:
        """Return each word's natural log-probability, for the sentences' words end to end.

        A sentence's is the sum of its words'. The sentences may have any lengths.
        """
