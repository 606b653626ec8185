"""Tables of sentences, as pandas, spreadsheets and Hugging Face write them."""

import csv
import io
import json
import os
import re
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

import probekit
from probekit import InputError
from probekit.text.readers.conllu import read_conllu
from probekit.text.readers.formats import READERS
from probekit.text.readers.frames import is_records
from probekit.text.readers.snli import read_pairs
from probekit.text.readers.tables import read_frame, read_table, table_kind
from support import PlantedEncoder, quick_probe

CASES = Path(__file__).parents[2] / "cases"


@pytest.fixture
def read(tmp_path):
    def read(text, name="a.csv", **options):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return list(read_table(tmp_path / name, **options))

    return read


def content(item):
    return (
        item.text,
        item.label,
        item.split,
        item.sentence_columns,
        getattr(item, "word_columns", {}),
    )


def test_the_sample_files():
    texts = [item.text for item in read_table(CASES / "one_column_text.csv")]
    assert (len(texts), len(" ".join(texts).split())) == (3, 19)
    labelled = list(read_table(CASES / "sentence_label.csv"))
    assert [item.label for item in labelled] == ["past", "present", "past"]
    assert labelled[1].text == "Two herons, both grey, cross the pond."
    tagged = list(read_table(CASES / "tokens_and_tags.jsonl"))
    assert list(map(len, tagged)) == [4, 6, 5]
    assert tagged[0].word_columns == {"pos_tags": ("DT", "NN", "VBD", ".")}


def test_a_table_of_pairs_is_told_from_one_of_sentences_and_from_text(tmp_path):
    for name in "pairs.parquet", "hans_two_way.txt", "anli_context_letters.jsonl":
        assert table_kind(CASES / name) == "snli"
    for name in "one_column_text.csv", "sentence_label.csv", "tokens_and_tags.jsonl":
        assert table_kind(CASES / name) == "table"
    for text in (
        "Well, text, you see,\nis what we read\nall day.\n",
        "The\tDT\ntext\tNN\nends\tVBZ\n",
        "Read the\ntext\naloud\n",
        "{A stage direction.}\n",
        "\n",
    ):
        (tmp_path / "a").write_text(text)
        assert table_kind(tmp_path / "a") is None


FRAME = pd.DataFrame(
    {
        "Tokens": [["It's", '"', ",", "null"], ["Two", "1\\2", "]"]],
        "NER tags": [[0, 1, 2, 0], [3, 0, 0]],
        "label": [1, None],
        "Score": [-0.25, 3.0],
        "split": ["Train", "validation"],
    }
)
AS_ARRAYS = FRAME.map(lambda cell: np.array(cell) if isinstance(cell, list) else cell)
EXPECTED = [
    ("It's \" , null", "1", "train", {"score": "-0.25"}, {"ner_tags": ("0", "1", "2", "0")}),
    ("Two 1\\2 ]", None, "dev", {"score": "3"}, {"ner_tags": ("3", "0", "0")}),
]
WRITERS = {
    "csv": lambda path: FRAME.to_csv(path, index=False),
    "tsv": lambda path: FRAME.to_csv(path, index=False, sep="\t", na_rep="NA"),
    "german": lambda path: FRAME.to_csv(path, index=False, sep=";", decimal=",", encoding="utf-16"),
    "arrays": lambda path: AS_ARRAYS.to_csv(path, index=False),
    "numpy scalars": lambda path: AS_ARRAYS.map(
        lambda cell: list(cell) if isinstance(cell, np.ndarray) else cell
    ).to_csv(path, index=False),
    "spaces": lambda path: FRAME.map(
        lambda cell: " ".join(map(str, cell)) if isinstance(cell, list) else cell
    ).to_csv(path, index=False),
    "json lines": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "json array": lambda path: FRAME.to_json(path, orient="records", indent=2),
    "parquet": FRAME.to_parquet,
}


@pytest.mark.parametrize("way", WRITERS)
def test_what_pandas_writes_is_read_back(tmp_path, way):
    WRITERS[way](tmp_path / "a")
    assert table_kind(tmp_path / "a") == "table"
    assert list(map(content, read_table(tmp_path / "a"))) == EXPECTED


@pytest.mark.parametrize(
    "table",
    [FRAME, AS_ARRAYS, FRAME.convert_dtypes(), FRAME.to_dict("records"), pa.table(FRAME)],
    ids=["frame", "arrays", "nullable", "dictionaries", "arrow"],
)
def test_a_table_in_python_reads_as_its_file(table):
    assert is_records(table)
    assert list(map(content, read_frame(table))) == EXPECTED


def test_hugging_faces_class_names_replace_its_numbers(tmp_path):
    rows = [{"tokens": ["Ann", "left"], "ner_tags": [1, 0], "label": label} for label in (1, -1)]
    tags = {"names": ["O", "B-PER"], "_type": "ClassLabel"}
    features = {
        "ner_tags": {"feature": tags, "_type": "Sequence"},
        "label": {"names": ["no", "yes"]},
    }
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.Table.from_pylist(rows, metadata=metadata), tmp_path / "a")
    dataset = type("Dataset", (list,), {})(rows)
    dataset.features = {
        "ner_tags": SimpleNamespace(feature=SimpleNamespace(names=tags["names"])),
        "label": SimpleNamespace(names=["no", "yes"]),
    }
    for found in read_table(tmp_path / "a"), read_frame(dataset):
        assert [(s.label, s.word_columns["ner_tags"]) for s in found] == [
            ("yes", ("B-PER", "O")),
            (None, ("B-PER", "O")),
        ]


def test_a_treebank_survives_a_table(data, tmp_path):
    treebank = list(read_conllu(data / "pud/de_pud-ud-test.conllu.gz"))[:100]
    names = {"tokens": "words", "upos": "pos", "xpos": "tag", "head": "head", "deprel": "dep"}
    frame = pd.DataFrame([{n: np.array(getattr(s, f)) for n, f in names.items()} for s in treebank])
    frame.to_csv(tmp_path / "a.csv")
    for ours, theirs in zip(read_table(tmp_path / "a.csv"), treebank, strict=True):
        assert all(getattr(ours, field) == getattr(theirs, field) for field in names.values())


def test_tokens_give_the_words_and_the_text_their_spacing(read):
    text = json.dumps(
        {"id": 7, "text": "Don't go.", "tokens": ["Do", "n't", "go", "."], "vector": 1}
    )
    for options in {}, {"text_column": "Text"}:
        (sentence,) = read(text, **options)
        assert (sentence.written, len(sentence), sentence.id) == ("Don't go.", 4, "7")
        assert sentence.sentence_columns == {"vector_2": "1"}


@pytest.mark.parametrize("tags", ["N V", '"N,V"', '"N, V"', '"[N, V]"', "\"('N', 'V')\""])
def test_labels_of_words_beside_a_text(read, tags):
    (sentence,) = read(f"sentence,tags,paraphrase\nDogs bark,{tags},Hounds bay\n")
    assert sentence.word_columns == {"tags": ("N", "V")}
    assert sentence.sentence_columns == {"paraphrase": "Hounds bay"}


@pytest.mark.parametrize(
    ("cells", "labels", "warning"),
    [
        (["0,5", "1.234,25", "NA"], ["0.5", "1234.25", None], None),
        (["0.5", "1,234", "007"], ["0.5", "1234", "007"], None),
        (["1,234", "12"], ["1,234", "12"], "may be fractions or thousands"),
        (["1.234", "12"], ["1.234", "12"], "may be fractions or thousands"),
        (["past", "PAST"], ["past", "PAST"], "read as two labels"),
        (["\u22120,5", "n/a"], ["-0.5", None], None),
        (["NA", "EU", "0,5"], ["NA", "EU", "0,5"], "the value NA, which is read as a label"),
        (["[1]", "[1, 4, 5]", "[]"], ["[1]", "[1, 4, 5]", "[]"], "not of one value for each word"),
    ],
)
def test_a_whole_column_decides_how_its_cells_are_read(read, caplog, cells, labels, warning):
    found = read("text;label\n" + "".join(f"Dogs bark;{cell}\n" for cell in cells))
    assert [item.label for item in found] == labels
    assert warning in caplog.text if warning else not caplog.text


@pytest.mark.parametrize(
    ("text", "texts"),
    [
        ('text\tlabel\n"Yes, you."\tx\nNo.\ty\n', ["Yes, you.", "No."]),
        ('text\tlabel\n"Yes, you."\tx\nNo, me.\ty\n', ['"Yes, you."', "No, me."]),
        ('text\tlabel\n"Go on.\tx\nI am here."\ty\n', ['"Go on.', 'I am here."']),
        ('label\ttext\nx\t"Go on.\ny\tI am here."\n', ['"Go on.', 'I am here."']),
        ('text\tlabel\n"Go\non."\tx\n', ["Go\non."]),
    ],
    ids=["Excel's", "not all commas", "unclosed", "unclosed and last", "pandas' line break"],
)
def test_between_tabs_quotation_marks_are_text_unless_a_program_added_them(read, text, texts):
    assert [item.text for item in read(text, "a.tsv")] == texts


@pytest.mark.parametrize("text", ["text;a;b\nGo;0,5;1.200", 'text,a,b\nGo,0.5,"1,200"'])
def test_other_columns_settle_what_a_mark_means(read, text):
    assert read(text)[0].sentence_columns == {"a": "0.5", "b": "1200"}


def test_titles_repeated_headers_and_rows_without_words_are_reported(read, caplog):
    found = read("Sentences\n\ntokens,label\na b,x\ntokens,label\nc d,y\n")
    assert [item.id for item in found] == ["a.csv:4", "a.csv:6"]
    assert "a.csv:3 is the header" in caplog.text
    assert "a.csv:5 repeats the header" in caplog.text
    assert len(list(read_frame([{"tokens": ["a"]}, {"tokens": []}]))) == 1
    assert "table:2 has no words" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "item,Stimulus (EN),label\n1,Dogs bark.,x\n2,Cats mew.,x\n",
        "Study 2\nitem;stimulus\n1;Dogs bark.\n2;Cats mew.\n",
        "text,sentence\nDogs bark.,A\nCats mew.,B\n",
        "sentence,stimulus\n1,Dogs bark.\n2,Cats mew.\n",
        '{"n": 1, "body": "Dogs bark."}\n{"n": 2, "body": "Cats mew."}\n',
        "gj04\t1\t\tDogs bark.\ngj04\t0\t*\tCats mew.\n",
        "Dogs bark.\nCats mew.\n",
    ],
)
def test_the_advice_on_finding_the_text_works(read, text):
    with pytest.raises(InputError) as refusal:
        read(text)
    name, value = re.search(r"(text_column|columns)=('\w+'|\[.*\])", str(refusal.value)).groups()
    found = read(text, **{name: json.loads(value.replace("'", '"'))})
    assert [item.text for item in found] == ["Dogs bark.", "Cats mew."]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("text,label\n", {}, "has no rows"),
        ("text,label\nA big, old dog,x\n", {}, "a.csv:2: the row has 3 comma-separated fields"),
        ("text,label\nDogs bark,x\nTotal: 1\n", {}, "a.csv:3: the row has 1 comma-separated"),
        ("text,label\nDogs bark,x\n,y\n", {}, "a.csv:3: text is '', not a sentence"),
        ('text,label\n"Dogs bark,x\n', {}, "a.csv:2: the row's quotation marks do not pair"),
        ("text,Label,label\na,b,c\n", {}, "two columns are named label"),
        ("text,n\nDogs bark,2\nTotal,2\n", {}, "a.csv:3: .* a spreadsheet's totals"),
        ('// notes\n{"text": "a"}', {}, "a.csv:1: not valid JSON"),
        ("text,split\na,3\n", {}, "a.csv:2: the split is '3'"),
        ("text,label\na,b\n", {"text_column": "txt"}, "unknown column 'txt'. Did you mean 'text'"),
        ("text,label\na,b\n", {"columns": ["text", "_"]}, "a.csv:1 is a header"),
        ("sentence,words,labels\n1,Dogs,N\n1,bark,V\n", {}, "if each row is one word"),
        ("tokens,tags\na b,N V\na b c,N V\n", {}, "a.csv:3: .* 3 words, but tags has 2"),
        ("tokens,tags\na b,[1 2]\na b,[1]\n", {}, "a.csv:3: .* 2 words, but tags has 1"),
        ("tokens,n\n['a' ... 'z'],1\n", {}, "a.csv:2: tokens is .* not a list of words"),
        ('tokens,n\n"[Dogs, bark]",1\n', {}, "a.csv:2: tokens is .* not a list of words"),
        ('{"tokens": ["a", null]}', {}, "a.csv:1: tokens is .* not a list of words"),
        ('{"tokens": ["a", "b"], "head": [-1, 0]}', {}, "gives word 1 the head '-1'"),
        ('{"text": "a", "label": "\\u0000"}', {}, "a.csv:1: label is .* not text"),
        ('{"text": "a"}\n{"txt": "b"}', {}, "a.csv:2: text is None"),
        pytest.param("tokens\n" + "a " * 5001, {}, "a.csv:2: .* over 5,000 words", id="words"),
        pytest.param("text,n\n" + "a" * 140_000 + ",1", {}, "a.csv:2: .* too long", id="field"),
        pytest.param('{"text": "' + "a" * 10**6, {}, "over 1,000,000 characters", id="line"),
    ],
)
def test_a_malformed_table_is_refused_by_line(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_the_advice_on_a_word_in_each_row_works(read, tmp_path):
    rows = ["sentence,word,tag\n1,Dogs,N\n1,bark,V\n", "2,Go,V\n"]
    with pytest.raises(InputError, match=r"blank line after each sentence.*format='columns'"):
        read("".join(rows))
    (tmp_path / "a.csv").write_text("\n".join(rows))
    found = READERS["columns"](tmp_path / "a.csv")
    assert [sentence.words for sentence in found] == [("Dogs", "bark"), ("Go",)]


def test_a_split_column_decides_what_is_tested(treebank, tmp_path):
    rows = [
        {"tokens": s.words, "upos": s.pos, "deprel": s.dep, "label": len(s) % 2}
        for s in list(read_conllu(treebank))[:40]
    ]
    frame = pd.DataFrame(rows).assign(split=["train"] * 28 + ["validation"] * 4 + ["test"] * 8)
    states = probekit.extract(PlantedEncoder(), frame, tmp_path / "a.h5")
    results = quick_probe(states, tasks=["sentence:label"], features=["sentence"])
    assert (results.data["train"]["sentences"], results.data["test"]["sentences"]) == (28, 8)


def test_parquet_keeps_to_the_limits_and_is_refused_when_cut(tmp_path):
    path = tmp_path / "a.parquet"
    for size, message in (10**6 + 1, "a.parquet:1: the field has over"), (33 * 10**6, "unpacks to"):
        pq.write_table(pa.table({"text": ["a" * size]}), path, compression="zstd")
        with pytest.raises(InputError, match=message):
            list(read_table(path))
    path.write_bytes((CASES / "pairs.parquet").read_bytes()[:-20])
    with pytest.raises(InputError, match="damaged Parquet data"):
        table_kind(path)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"train": [], "test": []}, "If they are splits, give one of them"),
        ([{"text": "a"}, "b"], "Row 2 is 'b', not a dictionary"),
        (pd.DataFrame([["a", "b"]], columns=["text", "text"]), "Two columns .* named text"),
        (pd.DataFrame({"text": []}), "table has no rows"),
    ],
)
def test_a_wrong_kind_of_table_is_explained(table, message):
    with pytest.raises(InputError, match=message):
        list(read_frame(table))


def check(*strategies):
    examples = int(os.environ.get("PROBEKIT_EXAMPLES", 40))
    lenient = settings(
        max_examples=examples, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
    return lambda test: seed(0)(lenient(given(*strategies)(test)))


SIGNS = st.sampled_from("ab1\"',;|[]()\\.é我\u00a0")
WORDS = st.text(SIGNS, min_size=1, max_size=4).map("a{}z".format) | st.sampled_from("\"',[]\\")
TEXTS = st.text(SIGNS | st.sampled_from(" \n"), max_size=8).map("A{}z".format)
SCORES = st.none() | st.integers(-999, 999).map(lambda number: number / 4)


@check(
    st.lists(st.tuples(TEXTS, SCORES), min_size=1, max_size=4),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(".,"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["", "My data\r\n\r\n"]),
)
def test_a_saved_sheet_gives_its_cells(tmp_path, rows, separator, quoting, mark, encoding, title):
    cells = [(text, "" if score is None else str(score).replace(".", mark)) for text, score in rows]
    writer = csv.writer(sheet := io.StringIO(), delimiter=separator, quoting=quoting)
    writer.writerows([("Sentence", "Label"), *cells])
    (tmp_path / "a").write_bytes((title + sheet.getvalue()).encode(encoding))
    assert [(r.text, r.label and float(r.label)) for r in read_table(tmp_path / "a")] == rows


@check(
    st.lists(st.lists(st.tuples(WORDS, WORDS), min_size=2, max_size=30), min_size=1, max_size=3),
    st.sampled_from([json.dumps, repr, lambda items: str(np.array(items))]),
)
def test_printed_lists_give_their_items(tmp_path, sentences, show):
    rows = [tuple(zip(*sentence, strict=True)) for sentence in sentences]
    with (tmp_path / "a").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("tokens", "ner"), *(map(show, map(list, r)) for r in rows)])
    assert [(s.words, s.word_columns["ner"]) for s in read_table(tmp_path / "a")] == rows


SAMPLES = [
    b"text;tags;head;label;split\n\"a b\";['N' 'V'];[2, 0];0,5;tr\n",
    b'{"tokens": ["a", "b"], "text": "ab", "upos": ["N", null], "id": 1}\n[{"text": "c"}]',
    b'[{"text": "c", "n": [1]}]',
    b'sentence1\tsentence2\tlabel1\tgold_label\n"a"\tb\te\tn\tc\n',
    (CASES / "pairs.parquet").read_bytes(),
]


@check(
    st.sampled_from(SAMPLES),
    st.floats(0, 1),
    st.integers(0, 9),
    st.binary(max_size=3) | st.text(SIGNS, max_size=3).map(str.encode),
)
def test_a_damaged_table_is_read_or_refused_but_never_crashes(tmp_path, sample, where, cut, added):
    start = int(where * len(sample))
    (path := tmp_path / "a").write_bytes(sample[:start] + added + sample[start + cut :])
    with suppress(InputError):
        assert table_kind(path) in ("snli", "table", None)
    with suppress(InputError):
        assert all(item.text for item in read_table(path))
    with suppress(InputError):
        assert all(pair.premise.text for pair in read_pairs(path, trees=True, coding=["0=e"]))


def test_a_label_that_is_also_a_columns_name_makes_no_header(read):
    text = "body,genre\nDogs bark.,news\nGreat,review\nOwls hoot.,news\n"
    with pytest.raises(InputError, match="text_column='body'"):
        read(text)
    assert [s.text for s in read(text, text_column="body")] == ["Dogs bark.", "Great", "Owls hoot."]


def test_a_list_of_sentences_is_not_one_of_words(read):
    with pytest.raises(InputError, match="text is a list of sentences"):
        read('{"text": ["Dogs bark.", "Cats nap."], "label": [1, 0]}', "a.json")


def test_heads_that_skip_a_multiword_token_are_refused():
    row = {"tokens": ["don't", "do", "n't", "go"], "head": ["None", "3", "3", "0"]}
    with pytest.raises(InputError, match="Use the treebank's CoNLL-U file"):
        list(read_frame([row]))
