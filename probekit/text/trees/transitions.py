"""From a tree over N words to the 2N - 1 transitions of a shift-reduce parser that builds it."""

from collections import Counter
from collections.abc import Iterable

from probekit.text.trees.dependencies import Heads, dependents
from probekit.text.writing import Span

# Any move but a shift joins the stack's top two. After a left-arc the top one is the head.
SHIFT, REDUCE, LEFT_ARC, RIGHT_ARC = range(4)


def shift_reduce(brackets: Iterable[Span], words: int) -> bytes:
    """Build the constituents. One with more than two children branches to the right."""
    spans = {*brackets, (0, words)}
    opening = Counter(start for start, _ in spans)
    closing = Counter(stop for _, stop in spans)
    moves = bytearray()
    depth = 0
    floors: list[int] = []  # the stack's depth where each open constituent began
    for word in range(words):
        floors += [depth] * opening[word]
        moves.append(SHIFT)
        depth += 1
        for _ in range(closing[word + 1]):
            joined = floors.pop() + 1
            moves.extend([REDUCE] * (depth - joined))
            depth = joined
    return bytes(moves)


def arc_standard(heads: Heads) -> bytes:
    """Build a projective tree: left-arc if possible, else right-arc if complete, else shift."""
    missing = Counter(heads)
    moves = bytearray()
    stack = []
    for word in range(1, len(heads) + 1):
        moves.append(SHIFT)
        stack.append(word)
        while len(stack) > 1:
            second, top = stack[-2:]
            if heads[second - 1] == top:
                move = LEFT_ARC
                head = top
            elif heads[top - 1] == second and not missing[top]:
                move = RIGHT_ARC
                head = second
            else:
                break
            moves.append(move)
            stack[-2:] = [head]
            missing[head] -= 1
    return bytes(moves)


def attachments(moves: bytes) -> Heads:
    """Return the heads that arc-standard transitions give the words."""
    heads: list[int] = []
    stack = []
    for move in moves:
        if move == SHIFT:
            heads.append(0)
            stack.append(len(heads))
        else:
            dependent = stack.pop(-2 if move == LEFT_ARC else -1)
            heads[dependent - 1] = stack[-1]
    return tuple(heads)


def binarise(heads: Heads) -> list[Span]:
    """Bracket a projective tree head-outwards: right dependents first, nearest first, then left.

    So a verb takes its object before its subject, as in a constituency tree.
    """
    lists = dependents(heads)

    def edge(word: int, side: int) -> int:
        """The subtree's first word, for side -1, or its last, for side 1."""
        while lists[word] and side * (outer := lists[word][0 if side < 0 else -1]) > side * word:
            word = outer
        return word

    spans = []
    for head in range(1, len(heads) + 1):
        spans += [(head - 1, edge(word, 1)) for word in lists[head] if word > head]
        spans += [(edge(word, -1) - 1, edge(head, 1)) for word in lists[head] if word < head]
    return spans
