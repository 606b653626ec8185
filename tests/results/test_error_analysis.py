"""The error analysis, on a corpus small enough to count."""

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

import probekit
from probekit import InputError, Results
from probekit.report.error_text import excerpt
from probekit.results.error_analysis import Contrast
from support import PlantedEncoder, quick_probe, sentence, write_conllu

NOUN, VERB = ("DET", "NOUN", "PUNCT"), ("PRON", "VERB", "PUNCT")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """In training, "watch" is mostly a noun. The test has it as a verb, and the unseen "=hum"."""
    folder = tmp_path_factory.mktemp("analysis")
    train = [(f"the watch {n}", NOUN) for n in range(12)] + [
        (f"we watch {n}", VERB) for n in range(4)
    ]
    train += [(f"we sing {n}", VERB) for n in range(6)]
    test = [("the watch 1", NOUN), ("we watch [bold]", VERB), ("we =hum 2", VERB)]
    files = []
    for name, texts in ("train", train), ("test", test):
        sentences = [sentence(text, pos=tags, dep=tags, id=text) for text, tags in texts]
        corpus = write_conllu(folder / f"{name}.conllu", sentences)
        files.append(probekit.extract(PlantedEncoder(), corpus, folder / f"{name}.h5"))
    quick_probe(*files, tasks=["pos"], baselines=None, features=["oracle"], output=folder / "out")
    return folder / "out"


def test_a_word_that_only_one_probe_gets_right_comes_with_its_sentence(folder):
    results = Results.load(folder)
    assert results.contrasts("pos", "VERB")[0] == {
        "right": "oracle",
        "form": "watch",
        "gold": "VERB",
        "mistaken_for": "NOUN",
        "ambiguity": "ambiguous",
        "sentence_id": "we watch [bold]",
        "positions": [2],
        "words": ["we", "watch", "[bold]"],
        "spans": [],
    }
    assert not results.contrasts("pos", "NOUN")
    assert results.contrasts("pos", features="word", baseline="oracle") == results.contrasts("pos")


def test_words_are_split_by_their_tags_in_training(folder):
    records = Results.load(folder).by_ambiguity("pos")
    lookup = {
        r["ambiguity"]: (r["support"], r["errors"])
        for r in records
        if r["features"] == "most-frequent-tag"
    }
    assert lookup == {"ambiguous": (2, 1), "unambiguous": (5, 0), "unseen": (2, 1)}
    assert {r["accuracy"] for r in records if r["features"] == "oracle"} == {1}


def test_the_confusion_matrix_is_scikit_learns(results):
    found = results.confusion("pos", "word")
    gold, guess = ([row[key] for row in results.predictions] for key in ("gold", "predicted:word"))
    expected = confusion_matrix(gold, guess, labels=list(found))
    assert not np.array_equal(expected, expected.T)
    assert [list(row.values()) for row in found.values()] == expected.tolist()


def test_the_command_marks_the_word_and_draws_the_matrix(folder, run, tmp_path):
    code, output, _ = run("errors", folder, "--tag", "VERB", "--figure", "c.pdf")
    assert code == 0
    assert "we [[watch]] [bold]  (VERB, not NOUN)" in output
    assert "VERB: 0 that word gets right and oracle wrong" in output
    assert (tmp_path / "c.pdf").read_bytes().startswith(b"%PDF")
    assert "already exists" in run("errors", folder, "--figure", "c.pdf")[2]
    assert "unambiguous" in run("errors", folder)[1]
    assert "most-frequent-tag wrong" in run("errors", folder, "--features", "word")[1]


def test_a_mistyped_name_gets_its_nearest(results):
    with pytest.raises(InputError, match="Did you mean 'VERB'"):
        results.contrasts("pos", "VERBS")
    with pytest.raises(InputError, match="unknown baseline 'words'"):
        results.contrasts("pos", baseline="words")


@pytest.mark.parametrize(
    ("spans", "marked"),
    [
        ([(1, 2)], "[his mother] sang"),
        ([(3, 3), (1, 2)], "[his mother]2 [sang]1"),
        ([(1, 2), (1, 1)], "[[his]2 mother]1 sang"),
        ([(1, 3), (3, 3)], "[his mother [sang]2]1"),
    ],
)
def test_a_span_is_marked_whole_and_a_pairs_spans_are_told_apart(spans, marked):
    positions = sorted({place for first, last in spans for place in range(first, last + 1)})
    contrast = Contrast("1", "", "A", "B", "", "s", positions, ["his", "mother", "sang"], spans)
    words = excerpt(contrast).words
    shown = ["[" * w.opens + w.form + "".join(f"]{n}" for n in w.closes) for w in words]
    assert " ".join(shown) == marked
