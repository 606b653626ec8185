import gzip
import subprocess
import sys
from pathlib import Path

import pytest

import probekit
from probekit.text.corpus import Corpus
from probekit.text.readers.conllu import read_conllu
from probekit.text.settings import InputSettings
from support import PlantedEncoder


def test_annotating_first_changes_neither_the_labels_nor_their_source(tmp_path):
    text = tmp_path / "a.txt"
    text.write_text("Dogs don't bark.\nShe gave him her_book _ today.\n")
    tagged = probekit.annotate(text, tmp_path / "a.conllu.gz")
    assert gzip.decompress(tagged.read_bytes()).startswith(b"# sent_id = a.txt:1\n")
    direct, indirect = (
        probekit.extract(PlantedEncoder(), path, f"{path}.h5") for path in (text, tagged)
    )
    for column in "form", "pos", "tag", "head", "dep":
        assert direct.column(column).tolist() == indirect.column(column).tolist()
    assert direct.provenance["labels"] == indirect.provenance["labels"]
    assert indirect.provenance["labels"]["dep"][0].startswith("spaCy")


def test_a_treebank_keeps_its_annotations(tmp_path, treebank):
    copy = probekit.annotate(treebank, tmp_path / "copy.conllu")
    assert list(read_conllu(copy)) == list(read_conllu(treebank))


def test_raw_text_keeps_its_spacing(tmp_path):
    line = 'She said, "I don\'t  know" (twice).'
    (tmp_path / "a.txt").write_text(f"{line}\n")
    (tagged,) = read_conllu(probekit.annotate(tmp_path / "a.txt", tmp_path / "a.conllu"))
    assert tagged.written == line
    assert tuple(line[start:stop] for start, stop in tagged.character_spans) == tagged.words


def test_a_copy_of_ewt_is_whole_and_valid(data, tmp_path):
    source = data / "ewt/en_ewt-ud-test.conllu.gz"
    copy = probekit.annotate(source, tmp_path / "copy.conllu")
    assert copy.read_bytes() == gzip.decompress(source.read_bytes())
    start = tmp_path / "start.conllu"
    start.write_bytes(b"\n\n".join([*copy.read_bytes().split(b"\n\n")[:200], b""]))
    validator = Path(sys.executable).with_name("udvalidate")
    command = [validator, "--lang", "en", "--level", "2", start]
    verdict = subprocess.run(command, capture_output=True, text=True)
    assert "*** PASSED ***" in verdict.stdout + verdict.stderr


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Ann nn B-PER\nruns vb O\n", {"columns": "form,_,ner"}),
        ("# global.columns = FORM ROLES\nAnn\t2:ARG0|3:ARG1\nruns\t_\n", {}),
        ("(S (NP (NNP Ann)) (VP (VBZ runs)))", {}),
        ("(3 (2 not) (1 bad))", {}),
        ('body,label,note\nAnn runs.,"a\nb","x = ""y"""\n', {"text_column": "body"}),
    ],
)
def test_annotating_loses_no_column_or_constituent(tmp_path, text, options):
    (source := tmp_path / "a.txt").write_text(text)
    copy = probekit.annotate(source, tmp_path / "a.conllu", **options)
    (direct,) = Corpus(source, InputSettings(**options))
    assert direct.word_columns or direct.sentence_columns or direct.constituents
    assert list(Corpus(copy, InputSettings())) == [direct]


def test_a_sample_of_records_is_annotated(tmp_path):
    records = [{"tokens": ["Go", str(n)], "upos": ["VERB", "NUM"]} for n in range(9)]
    sample = list(read_conllu(probekit.annotate(records, tmp_path / "a.conllu", words=6)))
    assert [sentence.pos for sentence in sample] == [("VERB", "NUM")] * 3


def test_a_word_that_conllu_cannot_hold_is_refused(tmp_path):
    with pytest.raises(probekit.InputError, match=r"CoNLL-U cannot hold 'a\\tb'"):
        probekit.annotate([["a\tb"]], tmp_path / "a.conllu")
    assert not list(tmp_path.iterdir())
