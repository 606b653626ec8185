"""The tree that an encoder is given, ready for its stack."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache

from probekit.runtime.errors import InputError, argument
from probekit.runtime.records import Record
from probekit.text.sentence import Sentence
from probekit.text.trees.dependencies import Heads, check_tree, lift
from probekit.text.trees.transitions import arc_standard, binarise, shift_reduce

CONSTITUENCY = "constituency"
DEPENDENCY = "dependency"
BINARISED = "dependency-binarised"


@dataclass(frozen=True)
class InputTree:
    """A sentence's tree, as the moves that build it."""

    kind: str
    source: str  # "input", or the parser's name
    moves: bytes
    parse: Heads | None = None  # as it came
    heads: Heads | None = None  # once projective

    @property
    def lifted(self) -> bool:
        return self.heads != self.parse


@lru_cache(maxsize=2**16)  # many sentences share a shape
def tree_from_heads(parse: Heads, source: str, *, arcs: bool) -> InputTree:
    """Prepare a dependency tree, as arcs or else as binary brackets."""
    heads = parse
    moves = arc_standard(heads)
    if len(moves) < 2 * len(parse) - 1:  # the oracle stalls only where arcs cross
        heads = lift(parse)
        moves = arc_standard(heads)
    if arcs:
        return InputTree(DEPENDENCY, source, moves, parse, heads)
    return InputTree(BINARISED, source, shift_reduce(binarise(heads), len(heads)), parse, heads)


def has_own_tree(sentence: Sentence, *, arcs: bool) -> bool:
    """Tell whether the input gave a tree, in place of spaCy's. For ``arcs``, it must be heads."""
    own_heads = sentence.head is not None and "head" not in sentence.tagged
    return own_heads or (sentence.brackets is not None and not arcs)


def own_tree(sentence: Sentence, *, arcs: bool) -> InputTree:
    """Prepare the tree that came with the input. Brackets win, unless arcs are needed."""
    place = f"Sentence {sentence.id} ({sentence.text[:50]!r})"
    if not has_own_tree(sentence, arcs=arcs):
        wanted = "dependency heads" if arcs else "brackets or dependency heads"
        raise InputError(
            f"{place} comes without {wanted} of its own (spaCy's do not count), which a model with "
            f"{argument('trees', 'file')} needs. Give input that has them, or train with "
            f"{argument('trees', 'spacy')}."
        )
    if sentence.brackets is not None and not arcs:
        return InputTree(CONSTITUENCY, "input", shift_reduce(sentence.brackets, len(sentence)))
    return tree_from_heads(check_tree(sentence.head or (), place), "input", arcs=arcs)


class TreesRecord(Record):
    """The trees that an encoder was given, as provenance and metrics store them."""

    sources: list[str]
    kinds: dict[str, int]
    lifted: int
    head_agreement: float | None = None  # with the heads that are probed; only in a states file


class TreeTally:
    """What provenance records of the trees that an encoder was given."""

    def __init__(self, trees: Iterable[InputTree] = ()) -> None:
        self._kinds = Counter[str]()
        self._sources: set[str] = set()
        self._lifted = 0
        self.add(trees)

    def add(self, trees: Iterable[InputTree]) -> None:
        for tree in trees:
            self._kinds[tree.kind] += 1
            self._sources.add(tree.source)
            self._lifted += tree.lifted

    def summary(self) -> TreesRecord | None:
        """Return the record of the trees so far, or None if there were none."""
        if not self._kinds:
            return None
        sources = sorted(self._sources)
        return TreesRecord(sources=sources, kinds=dict(self._kinds), lifted=self._lifted)


def unfamiliar_kinds(given: Iterable[str], trained_on: Collection[str]) -> str | None:
    """Say so if a model gets another kind of tree than it learnt from."""
    new = sorted(set(given) - set(trained_on))
    if not new:
        return None
    return f"trained on {' and '.join(trained_on)} trees, but is given {' and '.join(new)} ones"


def describe_trees(record: TreesRecord) -> str:
    """Say how many trees of each kind there were, and where they came from."""
    kinds = " and ".join(f"{count:,} {kind}" for kind, count in record.kinds.items())
    lifted = f", {record.lifted:,} of them lifted to be projective" if record.lifted else ""
    return f"{kinds} trees from {' and '.join(record.sources)}{lifted}"
