"""Bracketed trees: SNLI's ``( ( a dog ) barks )`` and Penn-style ``(S (NP (NN dog)) ...)``."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote, unquote

from probekit.runtime.errors import InputError
from probekit.runtime.limits import BRACKET_DEPTH
from probekit.text.sentence import Sentence

if TYPE_CHECKING:
    from nltk import Tree

# NLTK would split a word at a no-break space, and take a backslash for an escape.
_TO_QUOTE = re.compile(r"[%\\]|[^\S \t\r\n]")
_ESCAPES = {
    **{"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"},
    **{"\\/": "/", "\\*": "*"},
}
_ESCAPE = re.compile("|".join(map(re.escape, _ESCAPES)))
_TRACE = "-NONE-"
_WRAPPERS = ("", "ROOT", "TOP", "S1")  # labels that stand around a whole tree, and are no phrase
_FUNCTION_TAGS = re.compile(r"(?<=\w)[-=].+")  # and indices, as in NP-SBJ-1 and NP=2
_RATING = re.compile(r"[-+]?[0-9]+")


class _Bracket(NamedTuple):
    start: int
    stop: int
    label: str
    is_innermost: bool  # it holds a word, and no other bracket


def parse_binary(text: str, place: str) -> Sentence:
    """Read brackets without labels. A single word needs none."""
    if re.fullmatch(r"[^() \t\r\n]*", text.strip(" \t\r\n")):
        text = f"({text})"
    words, brackets = _flatten(_read_tree(text.replace("(", "(X "), place), place)
    return Sentence(words, brackets=_shape(brackets), id=place)


def parse_penn(text: str, place: str) -> Sentence:
    """Read labelled brackets. The innermost labels are the fine tags, and traces are not words.

    The other brackets are the constituents. If all labels are numbers, as in the Stanford Sentiment
    Treebank (Socher et al. 2013), every bracket is one, and the outermost labels the sentence.
    """
    tree = _read_tree(text, place)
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
    return _labelled_sentence(*_flatten(tree, place), place)


def unescape(word: str) -> str:
    """Undo the Penn Treebank's spelling of brackets, slashes and stars."""
    return _ESCAPE.sub(lambda match: _ESCAPES[match[0]], word)


def _labelled_sentence(words: tuple[str, ...], brackets: list[_Bracket], place: str) -> Sentence:
    shape = _shape(brackets)
    innermost = tuple(bracket.label for bracket in brackets if bracket.is_innermost)
    if brackets[0].label in _WRAPPERS and len(brackets) > 1:
        brackets = brackets[1:]
    if all(_RATING.fullmatch(bracket.label) for bracket in brackets):
        return Sentence(
            words,
            brackets=shape,
            constituents=tuple((start, stop, label) for start, stop, label, _ in brackets),
            word_columns={"sentiment": innermost},
            label=brackets[0].label,
            id=place,
        )
    phrases = tuple(
        (start, stop, _FUNCTION_TAGS.sub("", label))
        for start, stop, label, is_innermost in brackets
        if not is_innermost
    )
    return Sentence(words, tag=innermost, brackets=shape, constituents=phrases, id=place)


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


def _flatten(tree: "Tree", place: str) -> tuple[tuple[str, ...], list[_Bracket]]:
    """Return the words, and the brackets that hold any, in the order in which they open."""
    words: list[str] = []
    brackets: dict[int, _Bracket] = {}
    opened = 0
    open_nodes = [(tree, iter(tree), 0, opened)]  # each with its children left, and its first word
    while open_nodes:
        node, children, start, order = open_nodes[-1]
        child = next(children, None)
        if child is None:
            open_nodes.pop()
            if len(words) > start:
                brackets[order] = _Bracket(
                    start, len(words), node.label(), isinstance(node[0], str)
                )
        elif isinstance(child, str):
            words.append(unescape(child))
        else:
            opened += 1
            open_nodes.append((child, iter(child), len(words), opened))
    if not words:
        raise InputError(f"{place}: the tree has no words. Mend or remove it.")
    return tuple(words), [brackets[order] for order in sorted(brackets)]


def _shape(brackets: list[_Bracket]) -> tuple[tuple[int, int], ...]:
    return tuple(sorted({(start, stop) for start, stop, _, _ in brackets if stop - start > 1}))


def _not_penn(place: str, cause: str) -> InputError:
    return InputError(f"{place}: {cause}. Write the tree as in (S (NP (NNS dogs)) (VBP bark)).")
