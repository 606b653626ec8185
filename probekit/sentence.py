"""The one type that carries words and what is known of them."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import NamedTuple

from probekit.errors import InputError
from probekit.limits import check_words
from probekit.writing import Writing

COLUMNS = ("lemma", "pos", "tag", "feats", "head", "dep", "misc")


class Remainder(NamedTuple):
    """The parts of a CoNLL-U sentence that nothing probes. They are kept to be written again."""

    comments: Sequence[str] = ()
    deps: Sequence[str | None] = ()
    rows: Sequence[Sequence[str]] = ()  # of multiword tokens and empty nodes


@dataclass(frozen=True)
class Sentence:
    """Words and their annotations.

    Each annotation has one value per word, with None where a word lacks it, or is None as a whole.
    As in CoNLL-U, ``head`` counts words from 1, and 0 marks the root. ``tagger`` names the model
    that supplied the annotations listed in ``tagged``; the others came with the input.
    ``brackets`` holds the constituents of a given tree, each as a slice (start, stop) of the words.
    ``label`` is the whole sentence's, and ``split`` is "train", "dev" or "test". A word whose
    ``misc`` has ``SpaceAfter=No`` is written with no space after it.
    """

    words: tuple[str, ...]
    _: KW_ONLY
    lemma: tuple[str | None, ...] | None = None
    pos: tuple[str | None, ...] | None = None
    tag: tuple[str | None, ...] | None = None
    feats: tuple[str | None, ...] | None = None
    head: tuple[int | None, ...] | None = None
    dep: tuple[str | None, ...] | None = None
    misc: tuple[str | None, ...] | None = None
    brackets: tuple[tuple[int, int], ...] | None = None
    label: str | None = None
    split: str | None = None
    id: str = ""
    tagger: str | None = None
    tagged: tuple[str, ...] = ()
    _writing: Writing | None = None  # None for words that are joined by single spaces
    _remainder: Remainder = field(default=Remainder(), repr=False, compare=False)

    def __post_init__(self) -> None:
        if isinstance(self.words, str) or not len(self.words) or not all(self.words):
            raise InputError(f"A sentence needs a sequence of non-empty words, not {self.words!r}.")
        check_words(len(self.words), self.id or f"{self.words[0]} ...")
        for name in ("words", *COLUMNS):
            values = getattr(self, name)
            if values is not None and len(values) != len(self.words):
                raise InputError(
                    f"The sentence {self.text!r} has {len(self.words)} words but {len(values)} "
                    f"values of {name}. Give one for each word, and None where it is unknown."
                )
            known = values is not None and any(value is not None for value in values)
            object.__setattr__(self, name, tuple(values) if known else None)
        if self.brackets is not None:
            object.__setattr__(self, "brackets", tuple(map(tuple, self.brackets)))
            self._check_brackets()
        self._settle_writing()

    def __len__(self) -> int:
        return len(self.words)

    @property
    def text(self) -> str:
        """The words, joined by spaces."""
        return " ".join(self.words)

    @property
    def written(self) -> str:
        """The sentence as the input has it, with its own spacing and multiword tokens."""
        return self._writing.text if self._writing else self.text

    @property
    def character_spans(self) -> tuple[tuple[int, int], ...]:
        """Each word's characters, as a slice (start, stop) of ``written``."""
        return (self._writing or Writing.spaced(self.words)).spans

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the annotations that it has."""
        return tuple(name for name in COLUMNS if getattr(self, name) is not None)

    def _settle_writing(self) -> None:
        """Keep only what fits these words. A copy with other words was never written anywhere."""
        # After ``dataclasses.asdict`` and JSON, both come back as plain lists.
        writing = self._writing and Writing.from_lists(self._writing)
        remainder = Remainder(*self._remainder)
        if writing and writing.words != self.words:
            writing = None
            remainder = Remainder()
        if len(remainder.deps) not in (0, len(self.words)):
            remainder = Remainder()
        if writing is None and self.misc:
            writing = Writing.from_misc(self.words, self.misc)
        object.__setattr__(self, "_writing", None if writing and writing.is_spaced else writing)
        object.__setattr__(self, "_remainder", remainder)

    def _check_brackets(self) -> None:
        open_until = [len(self)]
        for start, stop in sorted(self.brackets or (), key=lambda span: (span[0], -span[1])):
            while len(open_until) > 1 and open_until[-1] <= start:
                open_until.pop()
            if not 0 <= start < stop <= open_until[-1]:
                raise InputError(
                    f"The sentence {self.text!r} has the bracket {(start, stop)}, which is empty, "
                    "crosses another or leaves the sentence. Give nested slices of its words."
                )
            open_until.append(stop)
