import json
import zipfile

import pytest

from probekit import InputError
from probekit.runtime.archives import choose_split
from probekit.text.readers.nli_labels import LABELS
from probekit.text.readers.snli import read_pairs

ROW = {"gold_label": "neutral", "sentence1": 'A "b", c.', "sentence2": "n/a"}
TSV = 'gold_label\tsentence1\tsentence2\nneutral\tA "b", c.\tn/a\n'


def read(path, text=None, **options):
    if text is not None:
        path.write_text(text)
    pairs = read_pairs(path, **{"trees": False, **options})
    return [(pair.premise.text, pair.hypothesis.text, pair.label) for pair in pairs]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({**ROW, "genre": "fiction"}),
        TSV,
        'premise\thypothesis\tlabel\n"A ""b"", c."\tn/a\tneutral\n',
        'Hypothesis,Label,Premise\nn/a,Neutral,"A ""b"", c."\n',
        'premise;hypothesis;label\r\n"A ""b"", c.";n/a;neutral',
    ],
)
def test_the_same_pair_in_each_form(tmp_path, text):
    assert read(tmp_path / "a", text) == [('A "b", c.', "n/a", 1)]


def test_the_released_archive_is_read_by_split(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "snli_1.0.zip", "w") as archive:
        archive.writestr("snli_1.0/Icon\r", "")
        for split in "train", "dev", "test":
            archive.writestr(f"__MACOSX/snli_1.0/._snli_1.0_{split}.jsonl", "junk")
            archive.writestr(f"snli_1.0/snli_1.0_{split}.txt", TSV)
            row = json.dumps({**ROW, "sentence2": split})
            archive.writestr(f"snli_1.0/snli_1.0_{split}.jsonl", row)
    assert read(choose_split(path, "dev"))[0][1] == "dev"
    assert read(path / "snli_1.0_dev.txt")[0][1] == "n/a"
    with pytest.raises(InputError, match=r"names 6 of the files .* Name one"):
        read(path)


def test_an_archives_training_file_never_stands_in_for_the_test(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("snli_train.txt", TSV)
    with pytest.raises(InputError, match=r"holds only snli_train\.txt, and no test file"):
        choose_split(path, "test")


def test_an_unquoted_comma_is_not_hidden_by_an_empty_last_column(tmp_path):
    with pytest.raises(InputError, match="a:2: the row has 5 comma-separated fields"):
        read(tmp_path / "a", "label,premise,hypothesis,note\nneutral,A big, old dog,It moves,\n")


def test_heads_and_brackets_are_both_kept_and_foreign_words_are_reported(tmp_path, caplog):
    trees = {"sentence1_heads": [2, 0], "sentence1_binary_parse": "( a b )"}
    trees["sentence2_binary_parse"] = "(ROOT (NP (NN n/a)))"
    (tmp_path / "a").write_text(json.dumps({**ROW, "sentence1": "a b", **trees}))
    (pair,) = read_pairs(tmp_path / "a", trees=True)
    assert (pair.premise.head, pair.premise.brackets) == ((2, 0), ((0, 2),))
    assert "a:1: the words of sentence2_binary_parse ('ROOT NP NN n/a')" in caplog.text


@pytest.mark.parametrize("padded", [False, True], ids=["as published", "from a spreadsheet"])
def test_in_glues_snli_the_gold_label_follows_any_number_of_votes(tmp_path, padded):
    rows = [
        ["sentence1", "sentence2", "label1", "label2", "gold_label"],
        ["a", "b", "neutral", "neutral", "entailment"],
        ["a", "b", "neutral", "neutral", "neutral", "entailment", "contradiction"],
        ["a", "b", "entailment", *[""] * padded, "neutral"],
    ]
    text = "".join("\t".join(row + [""] * (7 - len(row)) * padded) + "\n" for row in rows)
    assert [label for *_, label in read(tmp_path / "a", text)] == [0, 2, 1]
    with pytest.raises(InputError, match="a:5: the row has 8 tab-separated fields"):
        read(tmp_path / "a", text + "a\tstray\ttab\t" + "\t".join(["neutral"] * 5))


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("premise\thypo\tlabel\na\tb\tcontradictory\n", 2),
        ("index\tsentence1\tsentence2\tlabel\n0\ta\tb\tnot_entailment\n", 3),
        ('{"context": "a", "hypothesis": "b", "label": "n", "model_label": "e"}', 1),
        ('{"premise": "a", "hypothesis": "b", "label": null}', None),
    ],
    ids=["XNLI's training set", "GLUE's RTE", "ANLI", "no label"],
)
def test_the_spellings_of_published_sets(tmp_path, text, label):
    assert read(tmp_path / "a", text) == [("a", "b", label)]


@pytest.mark.parametrize(
    "coding",
    [
        "entailment,neutral,contradiction",
        ["entailment", "neutral"],
        ["entailment", "neutral", "neutral"],
        ["1=entailment", "1=neutral"],
        ["1=entailment", "neutral"],
        ["1=maybe"],
        [0, 1, 2],
        3,
    ],
)
def test_a_coding_that_could_mislead_is_refused(tmp_path, coding):
    with pytest.raises(InputError, match="labels must be"):
        read(tmp_path / "a", TSV, coding=coding)


def test_numbers_need_their_coding(tmp_path):
    text = "premise\thypothesis\tlabel\na\tb\t0\na\tb\t-1\n"
    with pytest.raises(InputError, match=r"a:2: unknown label '0'.*labels="):
        read(tmp_path / "a", text)
    assert [pair[2] for pair in read(tmp_path / "a", coding=LABELS[::-1])] == [2, None]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"gold_label": "maybe"}, "a:2: unknown label 'maybe'"),
        ({"sentence1_binary_parse": "( ( a b )"}, "a:2: sentence1_binary_parse: .* unbalanced"),
        ({"sentence2_parse": "(S (X a)"}, "a:2: sentence2_parse: .* unbalanced"),
        ({"sentence1_heads": "0 1"}, "a:2: sentence1_heads is not 3 numbers"),
    ],
)
def test_a_bad_pair_is_refused_by_file_and_line(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a", f"{json.dumps(ROW)}\n{json.dumps({**ROW, **change})}", trees=True)


@pytest.mark.parametrize(("split", "pairs"), [("dev", 9842), ("test", 9824)])
def test_the_labelled_pairs_of_snli(data, split, pairs):
    found = read(data / f"snli/snli_1.0_{split}.jsonl.gz")
    assert sum(label is not None for _, _, label in found) == pairs


def test_the_guess_for_signed_labels_has_entailment_positive(tmp_path):
    with pytest.raises(InputError, match="'-1=contradiction', '0=neutral', '1=entailment'"):
        read(tmp_path / "a", "premise,hypothesis,label\na,b,0\na,c,1\na,d,-1\n")
