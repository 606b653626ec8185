from itertools import combinations
from random import Random

import pytest

from probekit.text.readers.conllu import read_conllu
from probekit.text.trees.dependencies import lift
from probekit.text.trees.given import tree_from_heads
from probekit.text.trees.transitions import (
    LEFT_ARC,
    REDUCE,
    RIGHT_ARC,
    SHIFT,
    arc_standard,
    binarise,
    shift_reduce,
)
from support import random_heads, random_spans


def replay_arcs(moves):
    stack, heads = [], {}
    for move in moves:
        if move == SHIFT:
            stack.append(len(heads) + 1)
            heads[stack[-1]] = 0
        else:
            dependent = stack.pop({LEFT_ARC: -2, RIGHT_ARC: -1}[move])
            heads[dependent] = stack[-1]
    assert len(stack) == 1
    return tuple(heads.values())


def replay_spans(moves):
    stack, spans = [], []
    for move in moves:
        if move == SHIFT:
            start = stack[-1][1] if stack else 0
            stack.append((start, start + 1))
        else:
            assert move == REDUCE
            stack[-2:] = [(stack[-2][0], stack[-1][1])]
            spans.append(stack[-1])
    assert len(stack) == 1
    return sorted(spans)


def projective(heads):
    arcs = [sorted(arc) for arc in enumerate(heads, start=1)]
    return not any(a < c < b < d or c < a < d < b for (a, b), (c, d) in combinations(arcs, 2))


def ancestors(heads, word):
    return {heads[word - 1], *ancestors(heads, heads[word - 1])} if word else set()


def check(heads):
    lifted, words = lift(heads), range(1, len(heads) + 1)
    assert projective(lifted)
    assert tree_from_heads(heads, "", arcs=True).heads == lifted
    assert (lifted == heads) == projective(heads)
    assert all(lifted[word - 1] in ancestors(heads, word) for word in words)
    assert len(arc_standard(lifted)) == 2 * len(heads) - 1
    assert replay_arcs(arc_standard(lifted)) == lifted

    spans = binarise(lifted)
    assert replay_spans(shift_reduce(spans, len(heads))) == sorted(spans)
    paths = {word: {word, *ancestors(lifted, word)} for word in words}
    for head in set(lifted) - {0}:  # every subtree is a constituent
        below = [word for word in words if head in paths[word]]
        assert (below[0] - 1, below[-1]) in spans


@pytest.mark.parametrize(("split", "crossing"), [("train", 288), ("dev", 31), ("test", 26)])
def test_round_trips_on_every_ewt_tree(data, split, crossing):
    trees = [s.head for s in read_conllu(data / f"ewt/en_ewt-ud-{split}.conllu.gz")]
    assert sum(lift(heads) != heads for heads in trees) == crossing
    for heads in trees:
        check(heads)


def test_round_trips_on_generated_trees():
    random = Random(0)
    for _ in range(500):
        words = random.randint(1, 14)
        check(random_heads(random, words))
        spans = random_spans(random, 0, words)
        assert replay_spans(shift_reduce(spans, words)) == sorted(spans)


def test_the_order_on_a_small_tree():
    heads = (2, 3, 0, 3, 3)  # the dog chased cats today
    S, L, R = SHIFT, LEFT_ARC, RIGHT_ARC
    assert arc_standard(heads) == bytes([S, S, L, S, L, S, R, S, R])
    assert sorted(binarise(heads)) == [(0, 2), (0, 5), (2, 4), (2, 5)]


def test_lifting_moves_only_the_offending_arc():
    # A hearing is scheduled on the issue: "on" belongs to "hearing", across the verb.
    assert lift((2, 3, 0, 3, 2, 7, 5)) == (2, 3, 0, 3, 3, 7, 5)


def test_a_flat_constituent_branches_to_the_right():
    assert replay_spans(shift_reduce([(0, 3)], 4)) == [(0, 3), (0, 4), (1, 3)]


def test_depth_is_no_limit():
    chain = tuple(range(3000))
    assert replay_arcs(arc_standard(lift(chain))) == chain
    assert len(shift_reduce(binarise(chain), 3000)) == 5999
