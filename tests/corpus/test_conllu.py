import pytest

from probekit import InputError
from probekit.corpus.conllu import read_conllu
from support import row, sentence, write_conllu


def read(tmp_path, text):
    (tmp_path / "a.conllu").write_text(text, encoding="utf-8")
    return list(read_conllu(tmp_path / "a.conllu"))


def test_ranges_and_empty_nodes_are_not_words(tmp_path):
    first, second = read(
        tmp_path,
        "# newdoc\n\n# sent_id = s=1\n"
        + row("1-2", "don't")
        + row(1, "do", "AUX", 0, "root")
        + row(2, "n't", "PART", 1, "advmod:neg")
        + row("2.1", "go", "VERB")
        + "\n \n"
        + row(1, "_")
        + row(2, "# 10  000", "NUM").rstrip("\n"),
    )
    assert first == sentence(
        "do n't", pos=["AUX", "PART"], head=[0, 1], dep=["root", "advmod:neg"], id="s=1"
    )
    assert (second.words, second.pos, second.head) == (("_", "# 10  000"), (None, "NUM"), None)
    assert second.id == "a.conllu:10"


def test_what_is_written_reads_back(tmp_path):
    written = sentence(
        "# is\u00a0it",
        lemma=["#", None],
        pos=["SYM", "X"],
        feats=[None, "A=B|C=D"],
        head=[0, 1],
        dep=["ROOT", "dep"],
        id="x",
        tagger="spaCy en_core_web_sm 3.8.0",
        tagged=("head", "dep"),
    )
    assert list(read_conllu(write_conllu(tmp_path / "a.conllu", [written] * 2))) == [written] * 2


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (row(2, "b").replace("\t", " "), "10 tab-separated fields, but this one has 1"),
        (row(2, ""), "field 2 is empty"),
        (row(1, "b"), "expected word 2, but the ID is '1'"),
        (row(2, "b", head=3), "the HEAD is '3', in a sentence of 2 words"),
        (row(2, "b", head="-1"), "the HEAD is '-1'"),
    ],
)
def test_a_malformed_row_is_named(tmp_path, bad, message):
    with pytest.raises(InputError, match=f"a.conllu:2: .*{message}"):
        read(tmp_path, row(1, "a") + bad)


@pytest.mark.parametrize(
    ("split", "sentences", "words"),
    [("train", 12_544, 204_577), ("dev", 2_001, 25_147), ("test", 2_077, 25_094)],
)
def test_the_size_of_ewt(data, split, sentences, words):
    lengths = [len(s) for s in read_conllu(data / f"ewt/en_ewt-ud-{split}.conllu.gz")]
    assert (len(lengths), sum(lengths)) == (sentences, words)
