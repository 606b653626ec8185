"""Bracketed trees: SNLI's ``( ( a dog ) barks )`` and Penn-style ``(S (NP (NN dog)) ...)``."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from probekit.runtime.errors import InputError
from probekit.runtime.limits import BRACKET_DEPTH
from probekit.text.sentence import Sentence

if TYPE_CHECKING:
    from nltk import Tree

# NLTK would split a word at a no-break space, and take a backslash for an escape.
_TO_QUOTE = re.compile(r"[%\\]|[^\S \t\r\n]")
_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_ESCAPE = re.compile("|".join(_ESCAPES))
_TRACE = "-NONE-"


def parse_binary(text: str, place: str) -> Sentence:
    """Read brackets without labels. A single word needs none."""
    if re.fullmatch(r"[^() \t\r\n]*", text.strip(" \t\r\n")):
        text = f"({text})"
    return _sentence(_read_tree(text.replace("(", "(X "), place), place)


def parse_penn(text: str, place: str) -> Sentence:
    """Read labelled brackets. The innermost labels are the fine tags, and traces are not words."""
    tree = _read_tree(text, place)
    tags = []
    for node in _nodes(tree):
        words = [child for child in node if isinstance(child, str)]
        if node is not tree and not node.label():
            raise _not_penn(place, "a bracket has no label")
        if node.label() and not node:
            raise _not_penn(place, f"({node.label()}) holds no word")
        if words and len(node) > 1:
            raise _not_penn(place, f"the word {words[0]!r} has no tag of its own")
        if words and node.label() == _TRACE:
            node.clear()
        elif words:
            tags.append(node.label())
    return _sentence(tree, place, tuple(tags))


def _read_tree(text: str, place: str) -> "Tree":
    from nltk.tree import tree as nltk_trees  # NLTK takes a second to import

    depths = accumulate(1 if bracket == "(" else -1 for bracket in re.findall(r"[()]", text))
    if max(depths, default=0) > BRACKET_DEPTH:
        raise InputError(
            f"{place}: the brackets are over {BRACKET_DEPTH:,} deep, which is the limit. "
            "Look for some that are never closed."
        )
    # NLTK's lower limit protects its recursive methods, which are not called here.
    nltk_trees.MAX_TREE_DEPTH = max(getattr(nltk_trees, "MAX_TREE_DEPTH", 0), BRACKET_DEPTH + 1)
    try:
        quoted = _TO_QUOTE.sub(lambda match: quote(match[0]), text)
        return nltk_trees.Tree.fromstring(quoted, read_node=unquote, read_leaf=unquote)
    except ValueError as error:
        opened = text.count("(")
        closed = text.count(")")
        cause = "not one tree"
        if opened != closed:
            cause = f"unbalanced ({opened} open and {closed} close)"
        raise InputError(
            f"{place}: the brackets are {cause}. "
            "Mend the tree, and write a bracket that is a word as -LRB- or -RRB-."
        ) from error


def _nodes(tree: "Tree") -> Iterator["Tree"]:
    """Yield the subtrees from left to right, with no recursion."""
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        waiting += [child for child in reversed(node) if not isinstance(child, str)]
        yield node


def _sentence(tree: "Tree", place: str, tags: tuple[str, ...] | None = None) -> Sentence:
    words: list[str] = []
    spans = set()
    open_nodes = [(iter(tree), 0)]  # the children that are left of each, and its first word
    while open_nodes:
        children, start = open_nodes[-1]
        child = next(children, None)
        if child is None:
            spans.add((start, len(words)))
            open_nodes.pop()
        elif isinstance(child, str):
            words.append(_ESCAPE.sub(lambda match: _ESCAPES[match[0]], child))
        else:
            open_nodes.append((iter(child), len(words)))
    if not words:
        raise InputError(f"{place}: the tree has no words. Mend or remove it.")
    brackets = tuple(sorted((start, stop) for start, stop in spans if stop - start > 1))
    return Sentence(tuple(words), tag=tags, brackets=brackets, id=place)


def _not_penn(place: str, cause: str) -> InputError:
    return InputError(f"{place}: {cause}. Write the tree as in (S (NP (NNS dogs)) (VBP bark)).")
