"""Seeded properties of every parser. PROBEKIT_EXAMPLES=5000 makes a long fuzzing run of them."""

import contextlib
import csv
import gzip
import io
import os
import struct
from random import Random

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, seed, settings
from hypothesis import strategies as st

from probekit import InputError, Sentence
from probekit.models.word_vectors import load_vectors
from probekit.results.sheets import read_csv, write_csv
from probekit.runtime.memory import MemoryLimit
from probekit.study.config import read_study
from probekit.tasks.labels import LabelFile
from probekit.text.readers.columns import read_columns
from probekit.text.readers.conllu import format_conllu, read_conllu
from probekit.text.readers.formats import READERS, choose_format
from probekit.text.readers.nli_labels import LABELS
from probekit.text.readers.snli import read_pairs
from probekit.text.readers.tagged import read_tagged
from probekit.text.trees.brackets import parse_binary, parse_penn
from support import random_heads, random_spans, row

EXAMPLES = int(os.environ.get("PROBEKIT_EXAMPLES", 60))
SIGNS = st.characters(exclude_categories=["Cs"], exclude_characters="\0\r\n\t \ufeff")
WORDS = st.text(SIGNS, min_size=1, max_size=6)
FIELDS = st.none() | WORDS.filter(lambda word: word != "_")


def check(*strategies):
    lenient = settings(
        max_examples=EXAMPLES, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
    return lambda test: seed(0)(lenient(given(*strategies)(test)))


@check(st.lists(st.tuples(WORDS, FIELDS, FIELDS), min_size=1, max_size=6), st.integers())
def test_conllu_reads_what_was_written(tmp_path, rows, number):
    words, pos, misc = zip(*rows, strict=True)
    heads = random_heads(Random(number), len(words))
    written = Sentence(words, pos=pos, misc=misc, head=heads, id="s")
    (tmp_path / "a").write_text(format_conllu(written) * 2, encoding="utf-8")
    assert list(read_conllu(tmp_path / "a")) == [written] * 2


ANY_TEXT = st.text(SIGNS | st.sampled_from(" \t\n\r|=%:"), min_size=1, max_size=6)


@check(st.lists(st.tuples(FIELDS, st.none() | ANY_TEXT), min_size=1, max_size=4), ANY_TEXT)
def test_conllu_keeps_what_it_has_no_field_for(tmp_path, rows, text):
    misc, values = zip(*rows, ("own=1", "x"), strict=True)
    written = Sentence(
        ["a"] * len(misc),
        misc=misc,
        word_columns={"own": values, "other": values[::-1]},
        sentence_columns={"own": text},
        constituents=[(0, 2, text), (0, 1, "NP")],
        label=text,
        id="s",
    )
    (tmp_path / "a").write_text(format_conllu(written), encoding="utf-8")
    assert list(read_conllu(tmp_path / "a")) == [written]


# Not those that stand for something else: -LRB-, -DOCSTART-, or a spreadsheet's quoted fields.
PLAIN_WORDS = WORDS.filter(lambda word: word.strip() and not set(word) & set('-\\",;|'))
AWKWARD_WORDS = PLAIN_WORDS | st.sampled_from(["#", "_", '"', ",", ";", "-", "#a", "1", "word"])
TAGGED_WORDS = st.tuples(AWKWARD_WORDS, st.sampled_from(["NN", "PRP$", "#", ",", "''"]))
TAGGED_SENTENCES = st.lists(st.lists(TAGGED_WORDS, min_size=1, max_size=4), min_size=1, max_size=3)


@check(TAGGED_SENTENCES, st.sampled_from(["\t", " ", "  "]), st.sampled_from(["\n", "\r\n"]))
def test_columns_give_their_words_and_tags(tmp_path, sentences, separator, end):
    blocks = ["".join(f"{word}{separator}{tag}{end}" for word, tag in s) for s in sentences]
    (tmp_path / "a").write_bytes(end.join(blocks).encode())
    found = read_columns(tmp_path / "a", ["form", "tag"])
    assert [list(zip(s.words, s.tag, strict=True)) for s in found] == sentences


@check(TAGGED_SENTENCES)
def test_tagged_text_gives_its_words_and_tags(tmp_path, sentences):
    sentences = [[("a", "DT"), *sentence] for sentence in sentences]
    lines = [" ".join(map("/".join, sentence)) for sentence in sentences]
    (tmp_path / "a").write_text("\n".join(lines), encoding="utf-8")
    found = read_tagged(tmp_path / "a")
    assert [list(zip(s.words, s.tag, strict=True)) for s in found] == sentences


@check(
    st.lists(WORDS.filter(lambda w: not set(w) & set("()-\\")), min_size=2, max_size=9),
    st.integers(),
)
def test_brackets_give_their_words_and_spans(words, number):
    spans = sorted(random_spans(Random(number), 0, len(words)))
    starts, stops = zip(*spans, strict=True)
    for parse, opening, leaf in (parse_binary, "( ", "{}"), (parse_penn, "(S ", "(N {})"):
        parts = (
            opening * starts.count(n) + leaf.format(word) + " )" * stops.count(n + 1)
            for n, word in enumerate(words)
        )
        tree = parse(" ".join(parts), "here")
        assert (list(tree.words), list(tree.brackets)) == (words, spans)


TEXTS = st.text(SIGNS | st.sampled_from('",; \n'), min_size=1).filter(str.strip).map("a{}".format)


@check(
    st.lists(st.tuples(TEXTS, TEXTS, st.sampled_from(LABELS)), min_size=1, max_size=3),
    st.sampled_from(",;"),
)
def test_a_spreadsheets_table_gives_its_cells(tmp_path, rows, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(
        [("premise", "hypothesis", "label"), *rows]
    )
    (tmp_path / "a").write_bytes(text.getvalue().encode())
    found = read_pairs(tmp_path / "a", trees=False)
    assert [(p.premise.text, p.hypothesis.text, LABELS[p.label]) for p in found] == rows


FLOATS = st.floats(width=32, allow_nan=False, allow_infinity=False)


@example({"\f": (0.0, 0.0, 0.0), "\b": (0.0, 0.0, 0.0)})
@check(st.dictionaries(WORDS, st.tuples(FLOATS, FLOATS, FLOATS), min_size=1, max_size=4))
def test_text_and_binary_vectors_give_their_rows(tmp_path, table):
    text = "".join(f"{word} {' '.join(map(repr, values))}\n" for word, values in table.items())
    binary = b"".join(w.encode() + b" " + struct.pack("<3f", *v) + b"\n" for w, v in table.items())
    header = f"{len(table)} 3\n".encode()
    for name, content in {
        "a": text.encode(),
        "b": header + text.encode(),
        "c.bin": header + binary,
    }.items():
        (tmp_path / name).write_bytes(content)
        found = load_vectors(str(tmp_path / name))
        assert list(found.rows) == list(table)
        assert (found.table == np.array(list(table.values()), np.float32)).all()


@check(st.lists(st.text(SIGNS | st.sampled_from("'=+-@\t\r\n\",")), min_size=1, max_size=4))
def test_a_sheet_gives_back_its_text(tmp_path, cells):
    rows = [{"n": "1", "text": cell} for cell in cells]
    write_csv(tmp_path / "a", rows)
    assert read_csv(tmp_path / "a") == rows


def corpus(format):
    return lambda path: list(READERS[choose_format(path, format)[0]](path))


def pairs(path):
    return list(read_pairs(path, trees=True, coding=LABELS))


def vectors(path):
    return load_vectors(str(path))


CONLLU = (
    f"# bracket_spans = 0:2\n{row('1-2', 'ab')}{row(1, 'a', 'X', 2, 'x:y')}{row(2, 'b', 'X', 0)}"
)
EXTRAS = format_conllu(
    Sentence(
        ["a", "b"],
        word_columns={"n": "xy"},
        sentence_columns={"g": "z"},
        constituents=[(0, 2, "S")],
    )
)
JSON = '{"label": 1, "premise": "a b", "premise_heads": [2, 0], '
JSON += '"hypothesis": "c", "hypothesis_parse": "(N c)"}'
STUDY = """\
seeds = [0]
tasks = ["pos", "depth:8"]
baseline = "a:word"
probe = { preset = "standard", top_k = [1] }
corpora.a = { train = ["v"], words = 9 }
nli = { train = "v", dev = "v", vectors = "v", lr = 0.1 }
encoders.a = { load = "vectors:v", frozen = { epochs = 1 } }
encoders.b = { train = "depspinn", dim = 4, lexical = true }
"""
SAMPLES = {
    "conllu": (CONLLU.encode(), corpus("conllu")),
    "gzip": (gzip.compress(CONLLU.encode(), mtime=0), corpus("conllu")),
    "penn": (b"( (S (NP (-NONE- *) (N a))\n (V -LRB-)))\n(N b)", corpus("penn")),
    "extras": (EXTRAS.encode(), corpus("conllu")),
    "conll-2003": (b"-DOCSTART- -X- O O\n\na DT I-NP O\n# # O B-X\n\nb NN O O\n", corpus(None)),
    "conll-u plus": (b"# global.columns = ID FORM HEAD A:B\n1\ta\t0\tx\n", corpus(None)),
    "propositions": (row(1, "a", "X", 0).replace("\n", "\ta.01\tV\n").encode(), corpus(None)),
    "header": (b'Title\nsentence_id,word,tag\n1,",",X\n2,b,Y\n', corpus("columns")),
    "tagged": (b"a/DT 1\\/2/CD\nb/NN ./.", corpus(None)),
    "sentiment": (b"(3 (2 a) (1 b))", corpus(None)),
    "table": (b'text,label,n\n"a, b",x,1\nc d,y,2\n', corpus(None)),
    "records": (b'{"tokens": ["a", "b"], "head": [2, 0], "x": 1}', corpus(None)),
    "any text": ("A café.\nb c .\n".encode("utf-16"), corpus(None)),
    "prose": (b"A dog\nbarks.\n\nTwo.", corpus("prose")),
    "senteval": (b"tr\t1\t2\ta b\nte\t0\tc\n", corpus("senteval")),
    "jsonl": (JSON.encode(), pairs),
    "tsv": (
        b"gold_label\tsentence1\tsentence2\tsentence1_binary_parse\n-\ta b\tc\t( a b )\n",
        pairs,
    ),
    "csv": (b'A title\npremise,hypothesis,label\n"a ""b""",c,2\n', pairs),
    "glove": (b"2 2\na 1 2e-3\n. . 3 -4\n", vectors),
    "word2vec": (b"1 2\na " + struct.pack("<2f", 1, 2), vectors),
    "labels": (b"a _\nb\n", lambda path: LabelFile(str(path))),
    "study": (STUDY.encode(), read_study),
    "memory": (b"1.5GiB", lambda path: MemoryLimit.of(path.read_text("latin-1"))),
}
PIECES = [*(bytes([sign]) for sign in b'\t\n\r "(),-.01:=[]_{}#~/\\\0\xff'), b"", b"9" * 5000]
PIECES += [b"null", b"true", b"nan", b"1e999", b"[]", b"{}", b"\\ud800", b"\\u0000", "²".encode()]
EDITS = st.tuples(
    st.integers(0, 999), st.integers(0, 8), st.sampled_from(PIECES) | st.binary(max_size=2)
)


@pytest.mark.parametrize("kind", SAMPLES)
@example([(0, 0, b"9" * 5000)])
@example([(9, 1, b"9" * 5000)])
@check(st.lists(EDITS, max_size=4))
def test_a_mangled_file_is_read_or_refused_with_a_message(tmp_path, kind, edits):
    (content, read), path = SAMPLES[kind], tmp_path / "file"
    (tmp_path / "v").write_text("a 1\n")
    for place, length, piece in edits:
        start = place % (len(content) + 1)
        content = content[:start] + piece + content[start + length :]
    path.write_bytes(content)
    with contextlib.suppress(*[InputError] * bool(edits)):
        assert read(path) is not None
