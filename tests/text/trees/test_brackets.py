import gzip
import json
import re
from itertools import islice

import pytest
from nltk import Tree

from probekit import InputError
from probekit.text.readers.penn import read_penn
from probekit.text.readers.snli import read_snli
from probekit.text.trees.brackets import parse_binary, parse_penn
from probekit.text.trees.dependencies import check_tree
from probekit.text.trees.given import own_tree
from support import sentence


def test_a_binary_parse():
    parsed = parse_binary("( ( a\xa0b -LRB- ) ( dog barks ) )", "f:1")
    assert parsed.words == ("a\xa0b", "(", "dog", "barks")
    assert parsed.brackets == ((0, 2), (0, 4), (2, 4))
    assert own_tree(parse_binary("Dogs", "f:1"), arcs=False).moves == b"\0"


def test_a_word_keeps_its_signs():
    parsed = parse_penn("(S (SYM \\) (CD 5%20) (X \xa0))", "f:1")
    assert parsed.words == ("\\", "5%20", "\xa0")


def test_a_tree_may_be_as_deep_as_the_limit():
    assert len(parse_binary("( a " * 1000 + ")" * 1000, "f:1").brackets) == 999


def test_penn_trees_over_several_lines_and_with_traces(tmp_path):
    (tmp_path / "a.mrg").write_text(
        "( (S (NP (-NONE- *))\n  (VP (VB Go) (NP (DT the) (NN way))) (. !)) )\n\n(X (UH Hi))\n"
    )
    first, second = read_penn(tmp_path / "a.mrg")
    assert (first.words, first.tag) == (("Go", "the", "way", "!"), ("VB", "DT", "NN", "."))
    assert first.brackets == ((0, 3), (0, 4), (1, 3))
    assert (second.words, second.id) == (("Hi",), "a.mrg:4")


@pytest.mark.parametrize(
    ("parse", "text", "cause"),
    [
        (parse_binary, "( ( a b ) c", "unbalanced"),
        (parse_binary, "( a b ) )", "unbalanced"),
        (parse_binary, "( a b ) ( c d )", "not one tree"),
        (parse_binary, "( )", "no words"),
        (parse_penn, "(S (NP dogs bark))", "no tag of its own"),
        (parse_penn, "(S ((NN a) (NN b)))", "no label"),
        (parse_penn, "(S (NP) (NN a))", "holds no word"),
    ],
)
def test_a_broken_tree_is_named(parse, text, cause):
    with pytest.raises(InputError, match=f"f:7: .*{cause}"):
        parse(text, "f:7")


@pytest.mark.parametrize(
    ("heads", "cause"),
    [((0, 0), "2 roots"), ((0, 3, 2), "cycle"), ((0, None), "missing"), ((0, 5), "outside")],
)
def test_heads_that_are_no_tree(heads, cause):
    with pytest.raises(InputError, match=f"f:7 is not one dependency tree: .*{cause}"):
        check_tree(heads, "f:7")


def test_spacys_heads_do_not_pass_for_the_files_own():
    with pytest.raises(InputError, match="comes without brackets or dependency heads"):
        own_tree(sentence("a b", head=(0, 1), tagged=("head",)), arcs=False)


def test_snlis_binary_parses_give_their_own_transitions(data):
    path = data / "snli/snli_1.0_dev.jsonl.gz"
    with gzip.open(path) as file:
        parses = [
            json.loads(line)[f"sentence{n}_binary_parse"]
            for line in islice(file, 2000)
            for n in (1, 2)
        ]
    for parse, read in zip(parses, islice(read_snli(path, trees=True), 4000), strict=True):
        expected = bytes(token == ")" for token in parse.split(" ") if token != "(")
        assert own_tree(read, arcs=False).moves == expected


def test_constituents_keep_unary_chains_and_lose_traces_and_function_tags():
    parsed = parse_penn(
        "(ROOT (S-TPC=2 (NP-SBJ-1 (-NONE- *)) (VP (VB Add) (NP-EXT (QP (CD 1\\/2))))))", "f:1"
    )
    assert parsed.words == ("Add", "1/2")
    assert parsed.constituents == ((0, 2, "S"), (0, 2, "VP"), (1, 2, "NP"), (1, 2, "QP"))
    assert parse_penn("(ROOT (UH Hi))", "f:1").constituents == ()


def test_a_sentiment_tree_rates_the_sentence_each_phrase_and_each_word():
    parsed = parse_penn("(3 (2 not) (1 bad))", "f:1")
    assert (parsed.label, parsed.tag, parsed.word_columns) == ("3", None, {"sentiment": ("2", "1")})
    assert parsed.constituents == ((0, 2, "3"), (0, 1, "2"), (1, 2, "1"))


def test_gums_constituents_are_nltks_subtrees(data):
    path = data / "gum/gum-test.ptb.gz"
    theirs = Tree.fromstring(f"(ALL {gzip.decompress(path.read_bytes()).decode()})")
    ours = list(read_penn(path))
    assert (len(ours), sum(map(len, ours))) == (491, 10_972)
    for parsed, tree in zip(ours, theirs, strict=True):
        assert parsed.tag == tuple(tag for _, tag in tree.pos())
        for word, position in enumerate(tree.treepositions("leaves")):
            tree[position] = word
        phrases = [node for node in tree.subtrees() if node.height() > 2][1:]
        assert list(parsed.constituents) == [
            (node.leaves()[0], node.leaves()[-1] + 1, re.split("-", node.label())[0])
            for node in phrases
        ]
