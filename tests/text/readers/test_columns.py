import csv
import gzip
import io
from collections import Counter

import pytest
from nltk.chunk import conllstr2tree, tree2conlltags
from nltk.parse import DependencyGraph

from probekit import InputError
from probekit.text.readers.columns import read_columns
from probekit.text.readers.conllu import read_conllu
from probekit.text.readers.formats import choose_format
from support import row


def read(tmp_path, text, names=""):
    (tmp_path / "a.txt").write_bytes(text.encode())
    return list(read_columns(tmp_path / "a.txt", names.split(",") if names else ()))


def labels(sentence):
    return {name: getattr(sentence, name) for name in sentence.columns} | sentence.word_columns


POS = ("PROPN", "VERB")
TAG = ("NNP", "VBZ")
NER = ("B-PER", "O")
TREE = {"head": (2, 0), "dep": ("nsubj", "root")}
TEN = {"pos": POS, "tag": TAG, **TREE}
LAYOUTS = {
    "words and universal tags": ("Ann PROPN\nruns VERB", {"pos": POS}),
    "WNUT": ("Ann B-PER\nruns O", {"ner": NER}),
    "MultiCoNER": ("# id 5239d808 domain=en\nAnn _ _ B-PER\nruns _ _ O", {"ner": NER}),
    "CoNLL-2000": ("Ann NNP B-NP\nruns VBZ B-VP", {"tag": TAG, "chunk": ("B-NP", "B-VP")}),
    "CoNLL-2003": (
        "-DOCSTART- -X- -X- O\n\nAnn NNP I-NP B-PER\nruns VBZ I-VP O",
        {"tag": TAG, "chunk": ("I-NP", "I-VP"), "ner": NER},
    ),
    "Universal NER": (
        "1 Ann B-PER - kim\n2 runs O - -",
        {"ner": NER, "annotator": ("kim", None)},
    ),
    "CoNLL-X": (
        "1 Ann _ PROPN NNP _ 2 nsubj 2 sbj\n2 runs _ VERB VBZ _ 0 root 0 top",
        {**TEN, "phead": ("2", "0"), "pdeprel": ("sbj", "top")},
    ),
    "CoNLL-X, cut": ("1 Ann _ PROPN NNP _ 2 nsubj\n2 runs _ VERB VBZ _ 0 root", TEN),
    "CoNLL-2009": (
        "1 Ann _ _ NNP _ _ _ 2 _ nsubj _ _ _ A0\n2 runs _ _ VBZ _ _ _ 0 _ root _ Y run.01 _",
        {"tag": TAG, **TREE, "fillpred": (None, "Y")}
        | {"predicate": (None, "run.01"), "roles": ("2:A0", None)},
    ),
    "CoNLL-U Plus": (
        "# global.columns = ID UPOS FORM PARSEME:MWE\n1 PROPN Ann *\n2 VERB runs 1:VID",
        {"pos": POS, "parseme_mwe": ("*", "1:VID")},
    ),
    "CoNLL-U and entities": (
        "1 Ann _ PROPN NNP _ 2 nsubj _ _ B-PER\n2 runs _ VERB VBZ _ 0 root _ _ O",
        {**TEN, "ner": NER},
    ),
    "Universal Propositions": (
        "1 Ann _ PROPN NNP _ 2 nsubj _ _ _ ARG0\n2 runs _ VERB VBZ _ 0 root _ _ run.01 V",
        {**TEN, "predicate": (None, "run.01"), "roles": ("2:ARG0", "2:V")},
    ),
    "Universal Propositions in German": (
        "1 Ann _ PROPN NNP _ 2 nsubj _ _ A0\n2 runs _ VERB VBZ _ 0 root Y run.01 _",
        {**TEN, "fillpred": (None, "Y"), "predicate": (None, "run.01"), "roles": ("2:A0", None)},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("separator", ["\t", " ", "   "])
def test_the_usual_layouts_are_known_by_their_shape(tmp_path, layout, separator):
    text, expected = LAYOUTS[layout]
    lines = [x if x.startswith("#") else x.replace(" ", separator) for x in text.split("\n")]
    (found,) = read(tmp_path, "\n".join(lines))
    assert (found.words, labels(found)) == (("Ann", "runs"), expected)
    assert choose_format(tmp_path / "a.txt", None) == ("columns", None)


def test_other_layouts_are_named(tmp_path):
    text = "x Ann ann 2 B-PER 7\ny runs run 0 O 8 9\n"
    (found,) = read(tmp_path, text, "_,Word,lemma,head,My NER,...")
    assert found.words == ("Ann", "runs")
    assert labels(found) == {"lemma": ("ann", "run"), "head": (2, 0), "my_ner": NER}


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("tag,ner", "does not say which column is the word's form"),
        ("form,word", "names form twice"),
        ("form,,tag", "has an empty name"),
        ("form,input_head", "a name that states files use"),
        ("form,...,tag", "has names after ..."),
        ("form", r"a.txt:1: the row has 2 fields, .* columns=\['form', 'tag'\] looks likely"),
    ],
)
def test_wrong_names_are_refused(tmp_path, names, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, "Ann NNP\nruns VBZ\n", names)


@pytest.mark.parametrize("separator", ["\t", " "])
def test_signs_are_words_and_a_sentence_may_have_one(tmp_path, separator):
    rows = "# # O\n_ SYM O\n#win NN O\n\n# # O\n\nHi UH O\n-DOCSTART- -X- O\n_ NN O\n"
    found = read(tmp_path, "# sent_id = a\n# a plain remark\n" + rows.replace(" ", separator))
    assert [s.words for s in found] == [("#", "_", "#win"), ("#",), ("Hi",), ("_",)]
    assert (found[0].id, found[0].tag) == ("a", ("#", "SYM", "NN"))


def test_a_comment_that_has_the_shape_of_a_row_is_not_read_in_silence(tmp_path, caplog):
    read(tmp_path, "# first part\nAnn NNP B-PER\nruns VBZ O\n")
    assert "a.txt:1 is read as the word #" in caplog.text


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("New York\n", "the row has 1 fields, but the columns are 2"),
        ("#win\n", "the row has 1 fields"),
        ("a\tDT\tO\n", "the row has 3 fields"),
        ("\tDT\n", "the row has no word"),
    ],
)
def test_a_broken_row_is_named(tmp_path, bad, message):
    with pytest.raises(InputError, match=f"a.txt:3: {message}"):
        read(tmp_path, f"Ann\tNNP\nruns\tVBZ\n{bad}far\tRB\n")


def test_a_predicate_needs_its_column_of_roles(tmp_path):
    whole = row(1, "Go", "VERB", 0, "root").replace("\n", "\tgo.01\tV\n\n")
    with pytest.raises(InputError, match=r"a.txt:3: the sentence has 1 predicates, .* 2 columns"):
        read(tmp_path, whole + whole.replace("\tV\n", "\tV\tARG0\n"))


ROWS = [["Ann", "NNP"], [",", ","], ['"', "``"], ["1,000", "CD"], [], [";", ":"], ["go", "VB"]]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("top", [[], [["Word", "XPOS"]], [["My tags"], [], ["token", "tag"]]])
def test_what_a_spreadsheet_saves(tmp_path, caplog, separator, quoting, top):
    padded = [[*cells, "", "", ""][:3] for cells in [*top, *ROWS]]
    csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting).writerows(padded)
    found = read(tmp_path, text.getvalue())
    assert [s.words for s in found] == [("Ann", ",", '"', "1,000"), (";", "go")]
    assert [s.tag for s in found] == [("NNP", ",", "``", "CD"), (":", "VB")]
    assert ("taken for a title" in caplog.text) == (len(top) > 1)
    assert choose_format(tmp_path / "a.txt", None) == ("columns", None)


def test_a_title_or_an_unusual_header_is_not_a_word_in_silence(tmp_path, caplog):
    rows = "Ann;NNP\nruns;VBZ\nfar;RB\n.;.\n"
    with pytest.raises(InputError, match="the first row, 'Export', has empty fields"):
        read(tmp_path, f"Export;\n;\n{rows}")
    read(tmp_path, f"Wort;Wortart\n{rows}", "form,tag")
    assert "'Wort Wortart' is read as a word's row" in caplog.text


@pytest.mark.parametrize("top", ["", "Export 2024\n\n", "MOT ETIQUETTE\n", "Part one\nSet two\n\n"])
@pytest.mark.parametrize("rows", ["Ann B-PER\nruns O\n. O\n\n", "Ann NNP\nruns VBZ\n. .\n\n"])
def test_a_first_row_with_labels_of_its_own_is_doubted(tmp_path, caplog, top, rows):
    read(tmp_path, top + rows * 9)
    assert ("If it is a title or a header" in caplog.text) == bool(top)


def test_a_title_is_doubted_where_other_rows_have_empty_fields_too(tmp_path, caplog):
    read(tmp_path, "Export;;\n;;\nAnn;NNP;PER\nruns;VBZ;\nfar;RB;\n.;.;\n", "form,tag,ner")
    assert "'Export' is read as a word's row" in caplog.text


def test_the_header_of_a_joined_file_is_no_word(tmp_path, caplog):
    found = read(tmp_path, "token\tlabel\nAnn\tB-PER\nruns\tO\n" * 2)
    assert [s.words for s in found] == [("Ann", "runs")] * 2
    assert "a.txt:4 repeats the header" in caplog.text


def test_a_quotation_mark_among_tabs_is_a_word(tmp_path):
    (found,) = read(tmp_path, '"\t"\nGo\tVB\n"a,b"\tNN\n"\t"\n')
    assert found.words == ('"', "Go", '"a,b"', '"')


@pytest.mark.parametrize("second", ["Sentence: 1", ""])
def test_a_column_may_say_where_sentences_start(tmp_path, second):
    text = f"Sentence #,Word,Tag\nSentence: 1,Ann,NNP\n{second},runs,VBZ\nSentence: 2,Go,VB\n"
    found = read(tmp_path, text + ",on,RP\n,home,NN\n,now,RB\n,!,.\n")
    assert [(s.id, len(s)) for s in found] == [("Sentence: 1", 2), ("Sentence: 2", 5)]
    assert choose_format(tmp_path / "a.txt", None) == ("columns", None)


def test_too_few_or_too_many_blank_lines_are_named(tmp_path, caplog):
    read(tmp_path, "go\tVB\n" * 21)
    assert "is read as one sentence" in caplog.text
    read(tmp_path, "go\tVB\r\r\n" * 21)  # as Python's csv module may write on Windows
    assert "is read as sentences of one word each" in caplog.text
    with pytest.raises(InputError, match=r"a.txt:1: .* over 5,000 words, .* Put a blank line"):
        read(tmp_path, "go\tVB\n" * 5001)


def unpacked(path):
    return gzip.decompress(path.read_bytes()).decode()


def test_universal_ner_equals_nltks_reading(data):
    path = data / "ner/en_ewt-ud-dev.iob2.gz"
    rows = [line for line in unpacked(path).split("\n") if not line.startswith("#")]
    trees = [conllstr2tree(block, None) for block in "\n".join(rows).strip().split("\n\n")]
    theirs = [[(word, tag) for _, word, tag in tree2conlltags(tree)] for tree in trees]
    ours = list(read_columns(path))
    assert [list(zip(s.words, s.word_columns["ner"], strict=True)) for s in ours] == theirs
    assert sum(tag[0] == "B" for s in ours for tag in s.word_columns["ner"]) == 966


def test_universal_propositions_keep_their_trees_and_every_role(data):
    path = data / "srl/en_ewt-up-dev.conllu.gz"
    assert choose_format(path, None) == choose_format(path, "conllu") == ("columns", None)
    ours = list(read_columns(path))
    assert (len(ours), sum(map(len, ours))) == (2_002, 25_148)
    blocks = [block.split("\n") for block in unpacked(path).strip("\n").split("\n\n")]
    for sentence, block in zip(ours[::5], blocks[::5], strict=True):
        rows = [line.split("\t") for line in block if line.partition("\t")[0].isdigit()]
        graph = DependencyGraph(["\t".join(r[:10]) for r in rows], cell_separator="\t")
        nodes = [graph.nodes[word + 1] for word in range(len(rows))]
        assert [(n["word"], n["head"]) for n in nodes] == [
            *zip(sentence.words, sentence.head, strict=True)
        ]
        predicates = [r[0] for r in rows if r[10] not in ("", "_")]
        expected = Counter(
            (word, f"{predicate}:{role}")
            for word, r in enumerate(rows)
            for predicate, role in zip(predicates, r[11:], strict=False)
            if role != "_"
        )
        roles = enumerate(sentence.word_columns.get("roles", ()))
        assert Counter((w, x) for w, own in roles if own for x in own.split("|")) == expected


def test_plain_conllu_reads_alike_as_columns(treebank):
    assert list(read_columns(treebank)) == list(read_conllu(treebank))
