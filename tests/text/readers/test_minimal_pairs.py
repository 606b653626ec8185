import gzip
import json
import zipfile
from collections import Counter

import pandas as pd
import pytest

from probekit import InputError
from probekit.text.readers.minimal_pairs import PairSettings, read_minimal_pairs

PARADIGMS = {"verbs": ("agreement", 8), "animate": ("s-selection", 4), "nouns": ("agreement", 2)}


def read(given, seed=0, **settings):
    return read_minimal_pairs(given, PairSettings(**settings), seed)


def texts(pairs):
    return [(pair.good.written, pair.bad.written) for pair in pairs]


def blimp_lines(paradigm):
    term, count = PARADIGMS[paradigm]
    known = {"UID": paradigm, "linguistics_term": term}
    rows = (
        {"sentence_good": f"{n} go.", "sentence_bad": f"{n} goes.", **known, "pairID": str(n)}
        for n in range(count)
    )
    return "".join(f"{json.dumps(row)}\n" for row in rows)


@pytest.fixture
def blimp(tmp_path):
    with zipfile.ZipFile(tmp_path / "BLiMP.zip", "w") as archive:
        for paradigm in PARADIGMS:
            archive.writestr(f"data/{paradigm}.jsonl", blimp_lines(paradigm))
        archive.writestr("__MACOSX/data/._verbs.jsonl", b"\0\5")
    return tmp_path / "BLiMP.zip"


def test_the_archive_is_read_in_its_order_and_a_folder_by_name(blimp, tmp_path):
    pairs = read(blimp)
    assert [(p.paradigm, p.phenomenon, p.id, p.weight) for p in pairs[7:9]] == [
        ("verbs", "agreement", "7", 1),
        ("animate", "argument_structure", "0", 1),
    ]
    assert read(tmp_path) == pairs  # a folder that holds only the archive
    with zipfile.ZipFile(blimp) as archive:
        archive.extractall(tmp_path / "unpacked")
    for folder in "unpacked", "unpacked/data":
        assert read(tmp_path / folder) == sorted(pairs, key=lambda pair: pair.paradigm)
    assert read(blimp / "nouns.jsonl") == pairs[-2:]


def test_a_sample_is_seeded_nested_weighted_and_the_same_for_any_choice(blimp):
    three = read(blimp, sample=3)
    assert Counter((p.paradigm, p.weight) for p in three) == {
        ("verbs", 8 / 3): 3,
        ("animate", 4 / 3): 3,
        ("nouns", 1): 2,
    }
    assert three != read(blimp, sample=3, seed=1)
    assert read(blimp, sample=3, paradigms="animate") == three[3:6]
    assert read(blimp, sample=3, paradigms=["animate"], phenomena="agreement") == three
    ids = [[p.id for p in read(blimp, sample=size, paradigms="verbs")] for size in (3, 5)]
    assert set(ids[0]) < set(ids[1])
    assert ids[1] == sorted(ids[1])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Amy's  dogs can't bark, (really)!", "Amy 's dogs ca n't bark , ( really ) !"),
        ("¿Qué\u00a0tal? 'dogs'", "¿ Qué tal ? ' dogs '"),
        ("कुत्ते भौंकते", "कुत्ते भौंकते"),
        ("狗叫。", "狗叫 。"),
    ],
)
def test_the_text_is_kept_as_it_was_written(text, words, caplog):
    (pair,) = read([(text, "x")])
    assert (pair.good.written, pair.good.text) == (text, words)
    assert ("no-break space" in caplog.text) == ("\u00a0" in text)


def test_any_table_gives_the_same_pairs(tmp_path):
    expected = [("Dogs bark, he said.", "Dogs barks, he said."), ("It is.", "It are.")]
    frame = pd.DataFrame(expected, columns=["Grammatical", "Ungrammatical"])
    frame.to_csv(tmp_path / "a.csv", sep=";", index=False)
    frame.to_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.tsv.gz").write_bytes(gzip.compress(frame.to_csv(sep="\t").encode()))
    for given in *tmp_path.iterdir(), frame, frame.to_dict("records"), iter(expected):
        assert texts(read(given)) == expected
    frame.to_csv(tmp_path / "bare.csv", index=False, header=False)
    assert texts(read(tmp_path / "bare.csv", columns="bad,good")) == [p[::-1] for p in expected]


def test_among_several_files_each_is_a_paradigm(tmp_path):
    for name in "verbs", "nouns":
        (tmp_path / f"{name}.csv").write_text("uid,good,bad\n7,It is.,It are.\n")
    assert [pair.paradigm for pair in read(tmp_path)] == ["nouns", "verbs"]
    assert read(tmp_path / "verbs.csv")[0].paradigm is None


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("good,bad\nIt is.,\n", {}, r"p.csv:2: bad is empty"),
        ("good,bad\n", {}, "has no pairs"),
        ("It is.,It are.\nI am.,I is.\n", {}, "no columns for the good and the bad.*no header"),
        ("good,bad,good\na,b,c\n", {}, "two columns are named good"),
        ('{"good": "a", "bad": 3}\n', {}, r"p.csv:1: bad is 3"),
        ("good,bad\na,b\n", {"paradigms": "verbs"}, "no column paradigm"),
        ("good,bad,phenomenon\na,b,verbs\n", {"phenomena": "verb"}, "Did you mean 'verbs'"),
        ("good,bad\na,b\n", {"sample": 0}, "at least 1"),
    ],
)
def test_bad_input_is_refused(tmp_path, content, settings, message):
    (tmp_path / "p.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "p.csv", **settings)
