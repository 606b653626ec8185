"""Every reader, on its file as people save it."""

import bz2
import gzip
import io
import lzma
import zipfile
from pathlib import Path

import pytest

from probekit import InputError
from probekit.models.word_vectors import load_vectors
from probekit.study.config import read_study
from probekit.text.readers.formats import READERS, choose_format
from probekit.text.readers.snli import read_pairs
from support import row


def sentences(format):
    return lambda path: [(s.text, getattr(s, "columns", ())) for s in READERS[format](path)]


def pairs(path):
    return [(p.premise.text, p.hypothesis.text, p.label) for p in read_pairs(path, trees=False)]


def vectors(path):
    found = load_vectors(str(path))
    return dict(found.rows), found.table.tolist()


FILES = {
    "conllu": (f"# a\n{row(1, 'café', 'X', 0, 'root')}\n{row(1, 'b')}", sentences("conllu")),
    "penn": ("(S (N café)\n (V b))\n(N c)\n", sentences("penn")),
    "lines": ("A café.\nTwo.\n", sentences("lines")),
    "tokens": ("A café .\nTwo .\n", sentences("tokens")),
    "prose": ("A café\nis open.\n\nTwo.\n", sentences("prose")),
    "senteval": ("tr\t1\tA café .\nte\t0\tTwo .\n", sentences("senteval")),
    "tsv": ('label\tpremise\thypothesis\nneutral\t"A café\tn/a\n', pairs),
    "csv": ('label,premise,hypothesis\nneutral,"A, café",n/a\n', pairs),
    "jsonl": ('{"label": "neutral", "premise": "café", "hypothesis": "n/a"}\n', pairs),
    "table": ('text;score\n"A; café";0,5\n', lambda p: [r.text for r in READERS["table"](p)]),
    "records": ('{"tokens": ["café"], "upos": ["NOUN"]}\n', sentences("table")),
    "glove": ("café 1 2\nb 3 4\n", vectors),
    "fasttext": ("2 2\ncafé 1 2 \nb 3 4 \n", vectors),
    "study": (
        'title = "café"\ncorpora.a.train = "v"\nencoders.a.load = "vectors:v"\n',
        lambda p: read_study(p).title,
    ),
}


def zipped(text):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("folder/file", text)
    return content.getvalue()


WAYS = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "blank lines": lambda text: f"\n \n{text}\n\t\n\n".encode(),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
    "zip": zipped,
}


@pytest.mark.parametrize("kind", FILES)
def test_each_way_of_saving_reads_as_the_clean_file(tmp_path, kind):
    (text, read), folder = FILES[kind], tmp_path / "my données (2)"
    folder.mkdir()
    (folder / "v").write_text("a 1\n")
    (folder / "clean").write_text(text, encoding="utf-8")
    assert "café" in str(expected := read(folder / "clean"))
    for way, save in WAYS.items():
        (path := folder / f"é a.{way}").write_bytes(save(text))
        assert read(path) == expected, way


@pytest.mark.parametrize(
    "text",
    [
        "My pairs, checked in May\n\npremise;hypothesis;label\na;n/a;NEUTRAL\n",
        'sep=,\n"Table 1",,\nSentence 1,Sentence 2,Gold label\na,n/a,Neutral\n,,\n',
        "pair_ID\tsentence_A\tsentence_B\tentailment_judgment\n1\ta\tn/a\tNEUTRAL\n",
        'label, gold, premise, hypothesis\nentailment, neutral, "a", "n/a"\n',
        "label,text_b,text_a\n neutral ,n/a,a\n",
    ],
)
def test_titles_and_the_usual_column_names(tmp_path, text):
    (path := tmp_path / "a.csv.xz").write_bytes(lzma.compress(text.encode()))
    assert pairs(path) == [("a", "n/a", 1)]
    assert choose_format(path, None) == ("snli", None)


def test_a_title_is_never_skipped_silently(tmp_path, caplog):
    (tmp_path / "a").write_text("x,y,neutral\npremise,hypothesis,label\na,b,neutral\n")
    pairs(tmp_path / "a")
    assert "a:2 is the header" in caplog.text


@pytest.mark.parametrize("label", ["1", "1.0"])
def test_a_numeric_coding_is_never_guessed(tmp_path, label):
    (path := tmp_path / "a").write_text(f"premise,hypothesis,label\na,b,{label}\nc,d,2\n")
    with pytest.raises(InputError, match=r"a:2: .* Say what 0, 1 and 2 stand for"):
        pairs(path)
    pair, _ = read_pairs(path, trees=False, coding=["neutral", "contradiction", "entailment"])
    assert pair.label == 2


def test_an_old_fasttext_model_is_told_what_to_export():
    with pytest.raises(InputError, match=r"binary file, but no table of word vectors.*\.vec file"):
        vectors(Path(__file__).parents[1] / "cases/fasttext_old_no_magic.bin")


@pytest.mark.parametrize("header", ["2 2", "2 4"])
def test_a_header_that_lies_about_the_dimension_is_refused(tmp_path, header):
    (tmp_path / "v").write_text(f"{header}\na 1 2 3\nb 4 5 6\n")
    with pytest.raises(InputError, match="v:2: expected a word and"):
        vectors(tmp_path / "v")
