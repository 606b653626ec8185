import json
from dataclasses import asdict

import pytest

from probekit import InputError, Sentence
from probekit.corpus.conllu import format_conllu, read_conllu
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
    assert (first.id, first.words, first.written) == ("s=1", ("do", "n't"), "don't")
    assert (first.pos, first.head, first.dep) == (("AUX", "PART"), (0, 1), ("root", "advmod:neg"))
    assert (second.words, second.pos, second.head) == (("_", "# 10  000"), (None, "NUM"), None)
    assert second.id == "a.conllu:10"


def unspaced(line):
    return line.removesuffix("_\n") + "SpaceAfter=No\n"


@pytest.mark.parametrize("comment", ["", "# text = zum Haus, don't\n"])
def test_words_divide_a_token_that_they_spell_and_otherwise_share_it(tmp_path, comment):
    rows = [row("1-2", "zum"), row(1, "zu"), row(2, "dem"), unspaced(row(3, "Haus")), row(4, ",")]
    rows += [row("5-6", "don't"), row(5, "do"), row(6, "n't")]
    (found,) = read(tmp_path, comment + "".join(rows))
    assert found.written == "zum Haus, don't"
    characters = [found.written[start:stop] for start, stop in found.character_spans]
    assert characters == ["zum", "zum", "Haus", ",", "do", "n't"]


def test_a_sentence_survives_asdict_and_json(tmp_path):
    rows = row("1-2", "zum") + row(1, "zu") + row(2, "dem") + unspaced(row(3, "Haus")) + row(4, ".")
    (found,) = read(tmp_path, rows)
    for fields in asdict(found), json.loads(json.dumps(asdict(found))):
        assert Sentence(**fields).written == "zum Haus."
        assert format_conllu(Sentence(**fields)) == format_conllu(found)


def test_the_text_gives_the_spacing_where_misc_has_none(tmp_path):
    (found,) = read(tmp_path, "# text = Hi,  you\n" + row(1, "Hi") + row(2, ",") + row(3, "you"))
    assert found.written == "Hi,  you"


def test_a_text_that_is_spelt_otherwise_is_named_and_not_used(tmp_path, caplog):
    (found,) = read(tmp_path, "# text = Hello!\n" + unspaced(row(1, "Hi")) + row(2, "!"))
    assert found.written == "Hi!"
    assert "# text = Hello!\n" in format_conllu(found)
    assert "a.conllu: some sentences' `# text` is not spelt as their tokens are" in caplog.text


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
        (row("2-3", "bc") + row(2, "b"), "the multiword token 2-3 overlaps another, or leaves"),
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
