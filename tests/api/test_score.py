"""``score``, with models whose answers are known."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
import transformers as tf

import probekit
from probekit import EncoderInfo, Encoding, InputError, Scores
from probekit.analysis.behaviour import probe
from probekit.text.readers.minimal_pairs import PairSettings, read_minimal_pairs
from support import ANIMALS, FILLERS, HOSTILE, vector
from tiny_models import build, build_of_type, save_tiny


class Brief:
    """A language model that prefers short words. One with a ``sign`` of -1 prefers long ones."""

    def __init__(self, sign=1, fails_after=None):
        self.info = EncoderInfo(name="brief", layers=["word"], weights_hash="the body's")
        self.sign = sign
        self.fails_after = fails_after
        self.sentences = 0

    def encode(self, sentences):
        return Encoding(layers={"word": np.array([vector(w) for s in sentences for w in s.words])})

    def log_probabilities(self, sentences, edits):
        if self.fails_after is not None and self.sentences > self.fails_after:
            raise KeyboardInterrupt
        self.sentences += len(sentences)
        return np.array([-50.0 - self.sign * len(word) for s in sentences for word in s.words])


def table(**counts):
    """For each paradigm, so many pairs that ``Brief`` wins, loses and ties."""
    verbs = [("go", "goes"), ("goes", "go"), ("go", "do")]
    return [
        {"good": f"{n} {good}", "bad": f"{n} {bad}", "paradigm": name, "phenomenon": name[0]}
        for name, sizes in counts.items()
        for (good, bad), size in zip(verbs, sizes, strict=True)
        for n in range(size)
    ]


PAIRS = table(b1=(9, 1, 0), a1=(3, 0, 1), a2=(2, 4, 0))


def test_accuracy_comes_by_paradigm_and_phenomenon_and_a_tie_is_no_win():
    scores = probekit.score(Brief(), PAIRS)
    found = scores.frame("accuracies").fillna("").set_index("name")
    expected = {"": 0.7, "a": 0.5, "b": 0.9, "a1": 0.75, "a2": 1 / 3, "b1": 0.9}
    assert found.accuracy.to_dict() == pytest.approx(expected)
    assert (scores.accuracy, found.ties[""]) == (0.7, 1)
    assert ((found.low < found.accuracy) & (found.accuracy < found.high)).all()
    assert "Ties count as wrong: 1 of the 20" in repr(scores)
    rows = scores.frame()
    assert rows.sentence_good.tolist() == [pair["good"] for pair in PAIRS]
    assert rows.loc[0, ["good", "bad", "correct"]].tolist() == [-103, -105, 1]


def test_a_sample_estimates_the_accuracy_on_all_pairs():
    pairs = table(large=(90, 0, 0), small=(0, 10, 0))
    scores = probekit.score(Brief(), pairs, sample=5)
    assert (len(scores.frame()), scores.accuracy) == (10, pytest.approx(0.9))


def test_the_folder_loads_again_and_text_stays_text(tmp_path):
    pairs = [*PAIRS, {"good": HOSTILE, "bad": "'=a", "paradigm": HOSTILE, "phenomenon": None}]
    scores = probekit.score(Brief(), pairs, tmp_path)
    files = {"accuracies.csv", "pairs.csv", "results.json"}
    assert {path.name for path in tmp_path.iterdir()} == files
    loaded = Scores.load(tmp_path)
    assert (loaded.data, repr(loaded)) == (scores.data, repr(scores))
    pd.testing.assert_frame_equal(loaded.frame(), scores.frame())
    assert "<img" not in loaded._repr_html_()
    assert pd.read_csv(tmp_path / "pairs.csv").sentence_good.iloc[-1] == f"'{HOSTILE}"
    with pytest.raises(InputError, match="not the results of `probe`"):
        probekit.Results.load(tmp_path)
    with pytest.raises(InputError, match="already exists"):
        probekit.score(Brief(), pairs, tmp_path)
    with pytest.raises(InputError, match="both an input and the output"):
        probekit.score(Brief(), tmp_path / "pairs.csv", tmp_path, force=True)
    assert probekit.score(Brief(-1), PAIRS, tmp_path, force=True).accuracy == 0.25


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("pairs.csv", "0 goes", "0 went", "not the pairs that were scored"),
        ("pairs.csv", "-103.0", "-903.0", "do not give the accuracy"),
        ("results.json", '"accuracies"', '"other"', "lacks accuracies"),
        ("results.json", "]", "", "is damaged"),
        ("results.json", '"format_version": 1', '"format_version": 2', "Upgrade"),
    ],
)
def test_damage_is_refused(tmp_path, file, old, new, message):
    probekit.score(Brief(), PAIRS, tmp_path)
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        Scores.load(tmp_path)


@pytest.mark.parametrize("sign", [1, -1], ids=["the same head", "another head"])
def test_a_stopped_run_resumes_for_the_same_model_only(tmp_path, sign):
    pairs = table(many=(250, 0, 0))
    with pytest.raises(KeyboardInterrupt):
        probekit.score(Brief(fails_after=200), pairs, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [".probekit-resume"]
    model = Brief(sign)
    scores = probekit.score(model, pairs, tmp_path)
    assert model.sentences == 2 + (200 if sign == 1 else 500)
    pd.testing.assert_frame_equal(scores.frame(), probekit.score(Brief(sign), pairs).frame())


@pytest.mark.parametrize(
    ("values", "message"), [([0.0], "one for each word"), ([np.nan] * 2, "nan"), ([3, 4], "surpri")]
)
def test_what_cannot_be_log_probabilities_is_refused(values, message):
    model = Brief()
    model.log_probabilities = lambda *_: values
    with pytest.raises(InputError, match=message):
        probekit.score(model, [("a", "b")])


def test_two_models_are_compared_pair_by_pair_in_any_order(tmp_path):
    short = probekit.score(Brief(), PAIRS)
    probekit.score(Brief(-1), PAIRS[::-1], tmp_path / "long")
    compared = probekit.compare(short, tmp_path / "long", output=tmp_path / "both.csv")
    rows = pd.read_csv(tmp_path / "both.csv").fillna("").set_index("name")
    assert rows.loc["", ["only_a", "only_b"]].tolist() == [14, 5]
    assert rows.difference[""] == pytest.approx(0.45)
    assert (rows.p["b1"], rows.p_corrected["b1"]) == pytest.approx((22 / 1024, 3 * 22 / 1024))
    assert "45.0" in repr(compared)
    with pytest.raises(InputError, match="different pairs"):
        probekit.compare(short, probekit.score(Brief(), [*PAIRS[1:], PAIRS[1]]))
    with pytest.raises(InputError, match="tasks does not apply"):
        probekit.compare(short, short, tasks=["pos"])


@pytest.fixture(scope="module")
def masked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("masked")
    tokenizer, _ = build("bert")
    sizes = {"vocab_size": len(tokenizer), "pad_token_id": 0, "initializer_range": 0.3}
    for part in tokenizer, build_of_type("bert", tf.AutoModelForMaskedLM, **sizes)[0]:
        part.save_pretrained(folder)
    return f"hf:{folder}"


def test_the_command_line_scores_by_both_forms_and_compares_them(run, masked, tmp_path):
    (tmp_path / "p.tsv").write_text("good\tbad\nthe cat sat.\tthe cat sit.\nA dog\ta dog\né\t狗\n")
    code, printed, _ = run("score", masked, "p.tsv", "-o", "out", "--method=within-word,original")
    assert code == 0
    assert "within-word PLL" in printed
    assert "scored as the unknown token" in " ".join(printed.split())
    rows = pd.read_csv("out/pairs.csv")
    alone = probekit.score(masked, "p.tsv").frame()
    np.testing.assert_allclose(rows["good:original"], alone.good, atol=1e-4)
    assert abs(rows.good[0] - alone.good[0]) > 0.01
    assert (rows.good[1], rows.correct[1]) == (rows.bad[1], 0)  # it ignores case
    assert run("info", "out")[1] == printed
    assert "original PLL" in run("compare", "out", "out", "--features-b", "original")[1]
    assert "Choose original or" in run("score", masked, "p.tsv", "-o", "x", "--method=causal")[2]
    assert not (tmp_path / "x").exists()


def test_surprisal_is_stored_and_probed_as_a_column(masked, noisy_treebank, tmp_path):
    states = probekit.extract(masked, noisy_treebank, tmp_path / "s.h5", surprisal=True)
    assert [path.name for path in tmp_path.iterdir()] == ["s.h5"]
    assert states.provenance["labels"]["surprisal"] == [f"{masked} (within-word)"]
    start, stop = states.offsets[3:5]
    text = " ".join(states.column("form")[start:stop])
    expected = probekit.score(masked, [(text, "a")], method="within-word").frame().good[0]
    stored = states.column("surprisal")[start:stop].astype(float)
    assert stored.sum() == pytest.approx(-expected, abs=1e-3)
    results = probekit.probe(states, tasks=["column:surprisal:numeric"], features=["1"])
    assert results.data["tasks"][0]["metric"] == "r2"
    with pytest.raises(InputError, match="gives no surprisal"):
        probekit.extract(
            save_tiny("bert", tmp_path / "bert"), noisy_treebank, tmp_path / "t.h5", surprisal=True
        )


def test_surprisal_resumes_and_replaces_no_column(tmp_path):
    sentences = [["go"] * 100] * 200  # three blocks, of which the first is one sentence
    with pytest.raises(KeyboardInterrupt):
        probekit.extract(Brief(fails_after=1), sentences, tmp_path / "s.h5", surprisal=True)
    model = Brief()
    states = probekit.extract(model, sentences, tmp_path / "s.h5", surprisal=True)
    assert set(states.column("surprisal")) == {"52"}
    assert model.sentences < 50
    own = probekit.Sentence(("go",), word_columns={"surprisal": ["1"]})
    with pytest.raises(InputError, match="has a column surprisal already"):
        probekit.extract(model, [own], tmp_path / "t.h5", surprisal=True)


def test_a_plug_ins_twin_scores_and_is_named_as_one():
    model = Brief()
    twin = Brief(-1)
    twin.info = EncoderInfo(name="brief", layers=["word"])
    model.twin = lambda seed: twin
    scores = probekit.score(model, PAIRS, untrained=True)
    assert scores.accuracy == 0.25
    assert "brief, untrained" in repr(scores)


class Orderly:
    """It has no head. Its sentence vector may know if the first two words are in order.

    If not, it has so many dimensions that a probe could learn the pairs by heart.
    """

    def __init__(self, knows):
        self.info = EncoderInfo(name="orderly", layers=["word"])
        self.knows = knows

    def encode(self, sentences):
        vectors = np.array(
            [vector(sentence.text, 4 if self.knows else 60) for sentence in sentences]
        )
        vectors[:, 0] += [9 * self.knows * (s.words[0] < s.words[1]) for s in sentences]
        words = np.array([vector(word) for s in sentences for word in s.words])
        return Encoding(layers={"word": words}, sentences=vectors)


SWAPS = [(f"{a} {b} end", f"{b} {a} end") for a, b in product("abcdefgh", "stuvwxyz")]


def test_an_encoder_without_a_head_gets_a_probe_that_is_marked_as_one(tmp_path):
    scores = probekit.score(Orderly(knows=True), SWAPS, tmp_path)
    found = scores.frame("accuracies").set_index("method")
    assert found.accuracy["probe"] > 0.95
    assert found.ties["word-probe"] == len(SWAPS)  # the same words, in another order
    assert any("Guessing would win half" in note for note in scores.data["notes"])
    assert json.loads((tmp_path / "results.json").read_text())["probe"] is True
    rows = pd.read_csv(tmp_path / "pairs.csv")
    assert set(rows.method) == {"probe"}
    np.testing.assert_allclose(np.exp(rows.good) + np.exp(rows.bad), 1)
    assert "a probe on orderly" in repr(scores)
    assert "A: a probe on" in repr(probekit.compare(scores, probekit.score(Brief(), SWAPS)))


def test_the_probe_gains_nothing_by_heart_even_if_pairs_repeat():
    assert 0.3 < probekit.score(Orderly(knows=False), SWAPS * 3).accuracy < 0.7


def test_pairs_that_share_a_sentence_stay_together_in_any_order():
    given = [("a", "b"), ("c", "d"), ("B", "c"), ("e", "f")]
    pairs = read_minimal_pairs(given, PairSettings(), 0)
    groups = probe.group_pairs(pairs, seed=0)
    assert groups[0] == groups[1] == groups[2] != groups[3]
    assert probe.group_pairs(pairs[::-1], seed=0).tolist() == groups[::-1].tolist()


def test_a_probe_is_refused_too_few_pairs_and_a_language_models_method():
    with pytest.raises(InputError, match="needs 20 that share no sentence, and there are 5"):
        probekit.score(Orderly(knows=True), SWAPS[:5] * 9)
    with pytest.raises(InputError, match="cannot score by the method 'causal'"):
        probekit.score(Orderly(knows=True), SWAPS, method="causal")


def test_a_trained_network_is_probed(toy_nli, tmp_path):
    probekit.train_nli("lstm", **toy_nli, epochs=1, output=tmp_path)
    given = product(FILLERS, FILLERS, ANIMALS)
    pairs = [(f"{a} {b} {noun} grow", f"{a} {b} grow {noun}") for a, b, noun in given]
    scores = probekit.score(tmp_path, pairs)
    assert (scores.data["probe"], scores.accuracy > 0.9) == (True, True)
