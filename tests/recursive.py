"""The tree encoders as their papers define them: one sentence and one node at a time.

A binary tree is a word's position or a pair of trees. Nothing here uses transitions or batches.
"""

import torch


def cell(gates, c_first, c_second):
    i, o, f_first, f_second, u = gates.chunk(5)
    c = i.sigmoid() * u.tanh() + f_first.sigmoid() * c_first + f_second.sigmoid() * c_second
    return o.sigmoid() * c.tanh(), c


def nest(spans, start, stop):
    """Turn the spans of a binary tree into nested pairs."""
    if stop - start == 1:
        return start
    middle = max([start + 1, *(b for a, b in spans if a == start and b < stop)])
    return nest(spans, start, middle), nest(spans, middle, stop)


def spinn(network, projected, tree):
    """Return the root's h and each word's layers, from the words' projections (words, 2 dim)."""
    leaves = [row.chunk(2) for row in projected]
    parent = {0: leaves[0][0]}

    def node(tree):
        if isinstance(tree, int):
            return leaves[tree]
        (h_left, c_left), (h_right, c_right) = map(node, tree)
        h, c = cell(network.gates(torch.cat([h_left, h_right])), c_left, c_right)
        parent.update({child: h for child in tree if isinstance(child, int)})
        return h, c

    root = node(tree)[0]
    return root, {"leaf": [h for h, _ in leaves], "parent": [parent[i] for i in range(len(leaves))]}


def depspinn(network, projected, vectors, heads, relations=()):
    """A head takes its left dependents, nearest first, and then its right ones likewise."""
    words, subtree, parent = range(len(heads)), {}, {}

    def node(word):
        h, c = projected[word].chunk(2)
        own = [other for other in words if heads[other] == word + 1]
        for other in sorted(own, key=lambda other: (other > word, abs(other - word))):
            h_child, c_child = node(other)
            gates = network.head(h) + network.child[0 if other < word else -1](h_child)
            if network.lexical:
                gates = gates + network.lexical(vectors[word])
            if network.relations and relations[other] >= 0:
                gates = gates + network.relations.weight[:, relations[other]]
            h, c = cell(gates, c, c_child)
            parent[other] = h
        subtree[word] = parent[word] = h
        return h, c

    root = node(heads.index(0))[0]
    return root, {"subtree": [subtree[i] for i in words], "parent": [parent[i] for i in words]}


def tracked(network, projected, tree=None):
    """Run one stack. Without a tree, the network chooses. Also return the moves and their loss."""

    def post_order(tree):
        return [0] if isinstance(tree, int) else [*post_order(tree[0]), *post_order(tree[1]), 1]

    buffer = [(*row.chunk(2), word) for word, row in enumerate(projected)]
    layers = {"leaf": [h for h, _, _ in buffer], "parent": [h for h, _, _ in buffer], "tracker": []}
    zero, stack, state, moves, loss = torch.zeros_like(buffer[0][0]), [], None, [], 0
    while True:
        tops = [(buffer[:1] or [[zero]])[0], *([[zero], [zero], *stack][:-3:-1])]
        state = network.tracker(torch.cat([top[0] for top in tops]), state)
        if moves and moves[-1] == 0:
            layers["tracker"].append(state[0])
        if not buffer and len(stack) == 1:
            return stack[0][0], layers, bytes(moves), loss
        if hasattr(network, "transitions"):
            illegal = torch.tensor([not buffer, len(stack) < 2])
            scores = network.transitions(state[0]).masked_fill(illegal, -torch.inf).log_softmax(0)
        moves.append(int(scores.argmax()) if tree is None else post_order(tree)[len(moves)])
        if hasattr(network, "transitions"):
            loss = loss - scores[moves[-1]]
        if moves[-1] == 0:
            stack.append(buffer.pop(0))
            continue
        right, left = stack.pop(), stack.pop()
        h, c = cell(network.gates(torch.cat([left[0], right[0], state[0]])), left[1], right[1])
        stack.append((h, c, None))
        for word in {left[2], right[2]} - {None}:
            layers["parent"][word] = h


def parsing_depspinn(network, projected, heads=None):
    """Run one arc-standard stack of words. Without heads, the network chooses."""
    words = range(len(projected))
    states = [row.chunk(2) for row in projected]
    buffer, stack, attached = list(words), [], set()
    parent, tracker, state, moves, loss = {}, [], None, [], 0

    def oracle():
        if len(stack) > 1 and heads[stack[-2]] == stack[-1] + 1:
            return 1
        complete = stack and all(w in attached for w in words if heads[w] == stack[-1] + 1)
        return 2 if len(stack) > 1 and heads[stack[-1]] == stack[-2] + 1 and complete else 0

    while True:
        seen = [(buffer or [None])[0], *[None, None, *stack][:-3:-1]]
        tops = [0 * states[0][0] if word is None else states[word][0] for word in seen]
        state = network.tracker(torch.cat(tops), state)
        if moves and moves[-1] == 0:
            tracker.append(state[0])
        if not buffer and len(stack) == 1:
            break
        illegal = torch.tensor([not buffer, len(stack) < 2, len(stack) < 2])
        scores = network.transitions(state[0]).masked_fill(illegal, -torch.inf).log_softmax(0)
        moves.append(int(scores.argmax()) if heads is None else oracle())
        loss = loss - scores[moves[-1]]
        if moves[-1] == 0:
            stack.append(buffer.pop(0))
            continue
        dependent = stack.pop(-2 if moves[-1] == 1 else -1)
        (h_head, c_head), (h_child, c_child) = states[stack[-1]], states[dependent]
        gates = network.gates(torch.cat([h_head, h_child, state[0]]))
        states[stack[-1]] = cell(gates, c_head, c_child)
        parent[dependent] = states[stack[-1]][0]
        attached.add(dependent)
    subtree = [h for h, _ in states]
    parents = [parent.get(word, subtree[word]) for word in words]
    layers = {"subtree": subtree, "parent": parents, "tracker": tracker}
    return subtree[stack[0]], layers, bytes((0, 2, 3)[move] for move in moves), loss
