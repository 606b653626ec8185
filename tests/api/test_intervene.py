import csv
import json
import re
from itertools import chain

import numpy as np
import pytest
import torch

import planted_model
import probekit
from planted_model import PlantedModel
from probekit import InputError, Interventions
from probekit.analysis.interventions import sweep
from probekit.analysis.interventions.measures import PairAccuracy
from probekit.probes.fitter import Fitter
from probekit.results.interventions import MeasureRecord
from probekit.runtime.journal import digest
from support import HOSTILE, PlantedEncoder, toy_pairs, write_jsonl

TREEBANK = planted_model.treebank()
PAIRS = planted_model.pairs()
NUMBER = {"tasks": "feats:Number", "other_task": "feats:Gender", "layers": ["lower"]}


def intervene(model=None, corpus=TREEBANK, **arguments):
    measure = {} if {"text", "nli"} & set(arguments) else {"pairs": PAIRS}
    return probekit.intervene(model or PlantedModel(), corpus, **{**NUMBER, **measure, **arguments})


def only(results):
    (record,) = results.data["interventions"]
    return record


@pytest.fixture(scope="module", autouse=True)
def each_probe_is_fitted_once():
    """Most of the time goes to probes, and most tests ask for the very same ones."""
    fit = Fitter.fit
    fitted = {}

    def fit_once(fitter, matrix, labels, folds):
        key = digest(fitter.grid, *matrix.blocks(), labels, *chain(*folds))
        if key not in fitted:
            fitted[key] = fit(fitter, matrix, labels, folds)
        return fitted[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Fitter, "fit", fit_once)
        yield


@pytest.fixture(scope="module")
def swept():
    tasks = ["feats:Number", "feats:Gender", "feats:Case"]
    return intervene(tasks=tasks, other_task=None, layers=None)


def test_a_used_a_readable_and_an_absent_feature_are_told_apart(swept):
    records = {(r["task"], r["layer"]): r for r in swept.data["interventions"]}
    assert [key for key, record in records.items() if record["used"]] == [
        ("feats:Number", "lower"),
        ("feats:Number", "upper"),
    ]
    used, readable, absent = (records[f"feats:{k}", "lower"] for k in ("Number", "Gender", "Case"))
    assert min(used["intact"], used["control"], readable["edited"], absent["edited"]) > 0.95
    assert used["edited"] == pytest.approx(0.5, abs=0.1)
    assert used["low"] < used["effect"] < used["high"] < -0.3
    assert min(used["recovery"][0]["intact"], readable["recovery"][0]["intact"]) > 0.95
    assert absent["recovery"][0]["intact"] < 0.7
    assert readable["other"]["score"] == used["edited"]  # its control is the edit of the number


def test_a_probe_finds_again_only_what_a_later_layer_restores(swept):
    found = swept.frame("recovery").set_index(["task", "edited_layer", "layer"])["edited"]
    assert found["feats:Gender", "lower", "upper"] > 0.95
    assert found["feats:Gender", "lower", "lower"] < 0.7
    assert found["feats:Number", "lower", "upper"] < 0.7


def test_every_draw_moves_the_states_as_far_as_the_edit(swept):
    for record in swept.data["interventions"]:
        assert [d["moved"] for d in record["draws"]] == pytest.approx([record["moved"]] * 5)
        assert record["control"] == pytest.approx(np.mean([d["score"] for d in record["draws"]]))


def test_a_layers_result_does_not_depend_on_the_rest_of_the_sweep(swept):
    alone, among_others = only(intervene(layers=["upper"])), swept.data["interventions"][1]
    for key in "edited", "control", "low", "draws", "recovery", "p":
        assert alone[key] == among_others[key]


def test_a_flip_turns_the_preference_round_but_only_at_the_chosen_words():
    flipped = intervene(edit="flip")
    assert sorted(flipped.data["tasks"][0]["tags"]) == ["Plur", "Sing"]
    assert only(flipped)["edited"] < 0.05 < 0.85 < only(flipped)["control"]
    assert only(flipped)["recovery"][1]["edited"] < 0.05
    elsewhere = only(intervene(edit="flip", text=TREEBANK, where="pos=DET,VERB"))
    assert elsewhere["edited"] == elsewhere["control"] == pytest.approx(elsewhere["intact"])


def test_the_loss_rises_for_the_words_that_need_the_feature():
    text = planted_model.treebank(100, seed=3)
    record = only(intervene(text=text, where="feats:Number=Sing,Plur"))
    assert record["intact"] == pytest.approx(-PlantedModel().log_probabilities(text, {}).mean())
    effects = {each["subset"]: each["effect"] for each in record["subsets"]}
    assert effects == pytest.approx({"DET": 0, "NOUN": 0, "VERB": 0.65}, abs=0.15)
    assert record["used"]


def test_an_absent_feature_is_not_used_though_a_long_text_shows_the_harm_of_its_edit():
    record = only(intervene(tasks="feats:Case", text=planted_model.treebank(500, seed=3)))
    assert record["p_corrected"] < 0.05
    assert record["edited"] > max(draw["score"] for draw in record["draws"])
    assert not record["used"]


def test_an_edit_that_the_model_ignores_is_refused():
    class Deaf(PlantedModel):
        def log_probabilities(self, sentences, edits):
            return super().log_probabilities(sentences, {})

    with pytest.raises(InputError, match="the edit at lower reached no word"):
        intervene(Deaf())


def test_work_is_not_resumed_for_other_paradigms_or_another_head():
    class Sharper(PlantedModel):
        def log_probabilities(self, sentences, edits):
            return 2 * super().log_probabilities(sentences, edits)

    def fingerprint(model, paradigm):
        record = MeasureRecord(kind="pairs", name="pairs", items=1, by=["paradigm"])
        return PairAccuracy(model, TREEBANK[:2], [paradigm], record).fingerprint

    usual = fingerprint(PlantedModel(), "a")
    assert usual == fingerprint(PlantedModel(), "a")
    assert usual not in (fingerprint(PlantedModel(), "b"), fingerprint(Sharper(), "a"))


def test_erasing_one_tag_takes_one_direction():
    arguments = {"tasks": "pos", "layers": ["upper"], "pairs": PAIRS[:10]}
    whole, one = (only(intervene(**arguments, tags=tags)) for tags in (None, "DET"))
    assert (whole["rank"], one["rank"]) == (2, 1)


def test_the_folder_opens_again_and_keeps_text_as_text(tmp_path):
    pairs = [{"good": g, "bad": b, "paradigm": HOSTILE * (n % 2)} for n, (g, b) in enumerate(PAIRS)]
    results = intervene(pairs=pairs, output=tmp_path / "out")
    names = ["interventions.csv", "layers.png", "recovery.csv", "results.json", "subsets.csv"]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == names
    assert Interventions.load(tmp_path / "out").data == results.data
    with (tmp_path / "out/subsets.csv").open(encoding="utf-8") as file:
        assert [row["subset"] for row in csv.DictReader(file)] == ["", f"'{HOSTILE}"]
    assert HOSTILE in repr(results)
    assert "<img" not in results._repr_html_()
    with pytest.raises(InputError, match="already exists"):
        intervene(output=tmp_path / "out")
    index = tmp_path / "out/results.json"
    index.write_text(json.dumps({**results.data, "interventions": []}))
    with pytest.raises(InputError, match="is damaged"):
        Interventions.load(index)


@pytest.mark.parametrize(("weights_hash", "again"), [("planted", []), (None, ["lower"])])
def test_a_stopped_sweep_resumes_if_its_encoder_is_known(
    tmp_path, monkeypatch, swept, weights_hash, again
):
    def stop(line):
        if "upper" in line:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(sweep, "report", stop)
        intervene(PlantedModel(weights_hash), layers=None, output=tmp_path)
    monkeypatch.setattr("probekit.report.picture.Picture.save", lambda *_: None)
    model = PlantedModel(weights_hash)
    resumed = intervene(model, layers=None, output=tmp_path)
    assert sorted(set(model.edited_layers)) == [*again, "upper"]
    expected = [record["draws"] for record in swept.data["interventions"][:2]]
    assert [record["draws"] for record in resumed.data["interventions"]] == expected
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"pairs": None}, "Give one thing to measure"),
        ({"text": TREEBANK, "pairs": PAIRS}, "Give one thing to measure"),
        ({"text": TREEBANK, "sample": 5}, "sample goes with pairs, and not with text"),
        ({"edit": "flop"}, "Did you mean 'flip'"),
        ({"edit": "flip", "tags": "Sing"}, "A flip swaps two tags"),
        ({"tags": "Dual"}, "unknown tag of feats:Number 'Dual'"),
        ({"layers": ["word"]}, "unknown layer to edit 'word'"),
        ({"tasks": "length"}, "does not give words their tags"),
        ({"other_task": "feats:Number"}, "Name one with other_task"),
        ({"other_task": "feats:Mood"}, "The corpus: unknown key in feats 'Mood'"),
        ({"text": TREEBANK, "where": "NOUN"}, "Write it as in where='pos=NOUN,PROPN'"),
        ({"text": TREEBANK, "where": "pos=noun"}, "no word has pos=noun"),
        ({"text": TREEBANK, "by": "ner"}, "no word has a value of ner"),
        ({"draws": 1}, "at least 3"),
        ({"corpus": TREEBANK[:30]}, "its probes need 12"),
        ({"model": PlantedEncoder()}, "no language-model head"),
        ({"nli": [{}]}, "needs a classifier"),
    ],
)
def test_a_bad_request_is_refused_before_any_edit_and_leaves_nothing(tmp_path, arguments, message):
    with pytest.raises(InputError, match=re.escape(message)):
        intervene(**arguments, output=tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("network", ["bilstm-max", "depspinn"])
def test_a_networks_intact_score_is_its_own_and_its_carried_control_is_matched(
    network, toy_nli, treebank, tmp_path, depspinn_folder
):
    folder = depspinn_folder
    if network != "depspinn":
        folder = tmp_path / "model"
        probekit.train_nli(network, **{**toy_nli, "dim": 24}, epochs=2, output=folder)
    two_way = {"entailment": "entailment"}
    hans = [
        {**pair, "gold_label": two_way.get(pair["gold_label"], "non-entailment"), "heuristic": "h"}
        for pair in toy_pairs(80, 5)
    ]
    file = write_jsonl(tmp_path / "hans.jsonl", hans)
    results = probekit.intervene(folder, treebank, tags="NOUN", nli=file, draws=3)
    own = probekit.evaluate(folder, file)
    assert len(results.data["interventions"]) == 2
    for record in results.data["interventions"]:
        assert record["intact"] == own["accuracy"]
        assert {each["subset"]: each["intact"] for each in record["subsets"]} == {
            ", ".join(group["values"].values()): group["accuracy"] for group in own["groups"]
        }
        assert [d["moved"] for d in record["draws"]] == pytest.approx([record["moved"]] * 3, 0.05)


def test_a_classifier_over_an_encoder_of_ones_own(tmp_path):
    def claims(count, seed):
        for noun in planted_model.nouns(count, seed):
            label = "entailment" if noun[0] == "s" else "contradiction"
            yield {"premise": f"the {noun}", "hypothesis": "one", "label": label}

    files = {"train": list(claims(300, 4)), "dev": list(claims(100, 5))}
    recipe = {"epochs": 10, "lr": 0.01, "hidden": 16, "spacy": "blank:en"}
    probekit.train_nli(PlantedModel(), **files, **recipe, freeze=True, output=tmp_path / "m")
    results = probekit.intervene(
        PlantedModel(), TREEBANK, **NUMBER, edit="flip", nli=files["dev"], model=tmp_path / "m"
    )
    assert only(results)["edited"] < 0.2 < 0.8 < only(results)["intact"]


def test_the_command_equals_plain_hooks_and_concept_erasure_on_real_text(run, data, tmp_path):
    import transformers as tf
    from concept_erasure import LeaceEraser

    from probekit.analysis.splits import Split
    from probekit.tasks.feats import Feats
    from probekit.text.readers.minimal_pairs import PairSettings, read_minimal_pairs

    name = "EleutherAI/pythia-70m"
    corpus = data / "ewt/en_ewt-ud-dev.conllu.gz"
    blimp = data / "blimp/BLiMP.zip"
    paradigm = "regular_plural_subject_verb_agreement_1"
    code, out, err = run(
        *("intervene", f"hf:{name}", corpus, "--words", 2500, "--task", "feats:Number"),
        *("--layers", 5, "--pairs", blimp, "--paradigms", paradigm, "--sample", 20),
        *("--draws", 3, "-o", "out"),
    )
    assert code == 0, err
    assert "Erasing feats:Number" in out
    record = only(Interventions.load("out"))
    assert run("info", "out")[1] == out

    states = probekit.extract(
        f"hf:{name}", corpus, "s.h5", words=2500, layers=[5], sentence_vector="none"
    )
    examples = Feats("Number").examples(states)
    fitted = np.repeat(Split.whole(states).hold_out(0)[0].chosen, np.diff(states.offsets))
    kept = fitted[examples.rows]
    labels = np.array(examples.labels)[kept]
    x = torch.from_numpy(states.layer("5")[examples.rows[kept]]).double()
    z = torch.from_numpy(labels[:, None] == np.unique(labels)).double()
    eraser = LeaceEraser.fit(x, z, shrinkage=False, constrain_cov_trace=False)
    model = tf.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    tokenizer = tf.AutoTokenizer.from_pretrained(name)

    def edit(_, __, output):
        return torch.cat([output[:, :1], eraser(output[:, 1:].double()).float()], dim=1)

    @torch.no_grad()
    def loss(sentence):
        ids = torch.tensor([[tokenizer.bos_token_id, *tokenizer(sentence.written).input_ids]])
        return model(ids, labels=ids).loss * (ids.shape[1] - 1)

    model.gpt_neox.layers[4].register_forward_hook(edit)
    pairs = read_minimal_pairs(blimp, PairSettings(sample=20, paradigms=paradigm), 0)
    assert record["edited"] == np.mean([loss(pair.good) < loss(pair.bad) for pair in pairs])
    assert record["edited"] != record["intact"]
