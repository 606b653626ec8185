import gzip

import probekit
from probekit.corpus.conllu import read_conllu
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
