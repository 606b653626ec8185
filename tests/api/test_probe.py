from dataclasses import replace

import h5py
import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import probekit
from probekit import Examples, InputError
from probekit.analysis.settings import ProbeRequest, ProbeSettings
from probekit.probes.solver import stopping
from probekit.study.demo.grammar import generate
from probekit.text.readers.conllu import read_conllu
from support import ONE_SETTING, PlantedEncoder, quick_probe, vector, write_conllu

BASELINES = ["word", "word+prev", "word+prev+next"]


def by_features(results):
    return {probe["features"]: probe for probe in results.data["probes"]}


def notes(results):
    return " ".join(note["text"] for note in results.data["notes"])


def extract(path, sentences, **info):
    return probekit.extract(PlantedEncoder(**info), write_conllu(path, sentences), f"{path}.h5")


def test_planted_knowledge_is_found_and_noise_is_not(results):
    probes = by_features(results)
    assert list(probes) == ["most-frequent-tag", *BASELINES, "oracle", "noise"]
    assert probes["noise"]["accuracy"] < 0.3 < 0.7 < probes["word"]["accuracy"] < 0.9
    assert probes["oracle"]["accuracy"] == 1
    assert results.data["tasks"][0]["headline"] == "oracle"


def test_every_score_follows_from_the_predictions(results):
    def errors(features, tag):
        rows = [row for row in results.predictions if tag in (None, row["gold"])]
        return sum(row[f"predicted:{features}"] != row["gold"] for row in rows)

    for features, probe in by_features(results).items():
        assert probe["accuracy"] == pytest.approx(
            1 - errors(features, None) / len(results.predictions)
        )
        assert all(s["errors"] == errors(features, tag) for tag, s in probe["per_tag"].items())
    assert len(results.data["comparisons"]) == 2 * 4 * (1 + len(probe["per_tag"]))
    for c in results.data["comparisons"]:
        before, after = errors(c["baseline"], c["tag"]), errors(c["features"], c["tag"])
        assert c["rer"] == (pytest.approx(100 * (1 - after / before)) if before else None)


def test_predictions_point_at_their_words(results, treebank):
    sentences = list(read_conllu(treebank))
    assert len({row["sentence"] for row in results.predictions}) == 30
    for row in results.predictions:
        s, i = sentences[int(row["sentence"])], int(row["position"]) - 1
        assert (row["sentence_id"], row["form"], row["gold"]) == (s.id, s.words[i], s.pos[i])


def test_predictions_equal_a_scikit_learn_pipelines(planted, tmp_path):
    test = extract(tmp_path / "t.conllu", generate(60, seed=2))
    results = quick_probe(planted, test, tasks=["tag"], features=["word+noise"])
    C = by_features(results)["word+noise"]["best_params"]["C"]
    model = OneVsRestClassifier(LogisticRegression(solver="newton-cholesky", C=C, tol=1e-8))
    x, x_test = (np.hstack([s.layer("word"), s.layer("noise")]) for s in (planted, test))
    expected = make_pipeline(StandardScaler(), model).fit(x, planted.column("tag")).predict(x_test)
    assert np.mean(expected == [row["predicted:word+noise"] for row in results.predictions]) > 0.995


def test_test_labels_choose_nothing_and_an_unseen_tag_is_an_error(planted, tmp_path):
    sentences = list(generate(20, seed=1))  # the first 20 of the training file
    renamed = [replace(s, pos=["NEW" if p == "ADJ" else p for p in s.pos]) for s in sentences]
    plain, odd = (
        quick_probe(planted, extract(tmp_path / f"{i}.conllu", corpus), tasks=["pos"])
        for i, corpus in enumerate([sentences, renamed])
    )
    assert [p.get("grid") for p in plain.data["probes"]] == [
        p.get("grid") for p in odd.data["probes"]
    ]
    count = sum(s.pos.count("NEW") for s in renamed)
    assert by_features(odd)["oracle"]["per_tag"]["NEW"]["errors"] == count > 0
    assert f"count as errors: NEW ({count})" in notes(odd)
    assert "20 of the 20 test sentences also occur in training" in str(odd)


def test_unlabelled_words_and_mixed_labels_are_reported(planted, tmp_path):
    sentences = [
        replace(s, pos=[None, *s.pos[1:]], tagger="a tagger", tagged=("pos",))
        for s in generate(20, seed=3)
    ]
    test = extract(tmp_path / "t.conllu", sentences)
    results = quick_probe(planted, test, tasks=["pos"], features=["oracle"])
    assert len(results.predictions) == test.offsets[-1] - 20
    assert "0 training words and 20 test words" in notes(results)
    assert "mixed sources (training: input; test: a tagger)" in notes(results)


@pytest.mark.parametrize("preset", ["standard", "broere2018"])
def test_cross_validation_equals_scikit_learns_on_sentence_folds(tmp_path, preset):
    three_tags = [
        replace(s, pos=[pos if pos in ("NOUN", "VERB") else "X" for pos in s.pos])
        for s in generate(150, seed=1)
    ]
    planted = extract(tmp_path / "train.conllu", three_tags)
    test = extract(tmp_path / "t.conllu", generate(5, seed=2))
    results = quick_probe(planted, test, tasks=["pos"], features=["noise"], preset=preset, seed=4)
    probe, x, y = by_features(results)["noise"], planted.layer("noise"), planted.column("pos")
    groups = np.repeat(np.arange(150), np.diff(planted.offsets))
    folds = list(GroupKFold(3, shuffle=True, random_state=4).split(x, y, groups))
    x = StandardScaler().fit_transform(x) if preset == "standard" else x
    for point in probe["grid"]:
        binary = LogisticRegression(
            solver="newton-cholesky" if preset == "standard" else "liblinear",
            C=point["C"],
            l1_ratio=int(point["penalty"] == "l1"),
            class_weight=point["class_weight"],
            tol=1e-7,
        )
        scores = cross_val_score(OneVsRestClassifier(binary), x, y, cv=folds)
        expected = pytest.approx([scores.mean(), scores.std()], abs=1e-3)
        assert [point["cv_mean"], point["cv_std"]] == expected
    best = max(probe["grid"], key=lambda point: round(point["cv_mean"], 12))
    assert best == {**probe["best_params"], "cv_mean": probe["cv_mean"], "cv_std": probe["cv_std"]}


def test_the_broere2018_preset_has_sixteen_settings_and_leaves_the_scale_alone(tmp_path, treebank):
    class Faint(PlantedEncoder):
        def encode(self, sentences):
            encoding = super().encode(sentences)
            return replace(encoding, layers={k: v / 1e4 for k, v in encoding.layers.items()})

    states = probekit.extract(Faint(), treebank, tmp_path / "s.h5")
    scaled, raw = (
        by_features(quick_probe(states, tasks=["pos"], features=["oracle"], preset=preset))
        for preset in ("standard", "broere2018")
    )
    assert scaled["oracle"]["accuracy"] == 1
    assert {(p["penalty"], p["C"], p["class_weight"]) for p in raw["word"]["grid"]} == {
        (p, C, w) for p in ("l1", "l2") for C in (0.8, 1, 1.2, 2) for w in (None, "balanced")
    }
    assert max(p["cv_mean"] for p in raw["oracle"]["grid"] if not p["class_weight"]) < 0.3


def test_the_headline_is_chosen_in_cross_validation_and_not_on_the_test_words(planted, tmp_path):
    test = extract(tmp_path / "t.conllu", generate(20, seed=2))
    with h5py.File(test.path, "r+") as file:
        file["layers/oracle"][:] = -file["layers/oracle"][:]
    results = quick_probe(planted, test, tasks=["pos"])
    assert by_features(results)["oracle"]["accuracy"] < by_features(results)["noise"]["accuracy"]
    assert results.data["tasks"][0]["headline"] == "oracle"


def test_repeating_the_test_sentences_does_not_narrow_the_intervals(planted, tmp_path):
    once, thrice = (
        quick_probe(
            planted,
            extract(tmp_path / f"{n}.conllu", list(generate(30, seed=2)) * n),
            tasks=["pos"],
            features=["noise"],
            grid=ONE_SETTING,
        )
        for n in (1, 3)
    )
    assert once.data["comparisons"][0]["low"] < once.data["comparisons"][0]["high"]
    for key in "rer", "low", "high":
        expected = [c[key] for c in once.data["comparisons"]]
        assert [c[key] for c in thrice.data["comparisons"]] == pytest.approx(expected)


def test_a_doubt_about_the_format_reaches_the_tables(tmp_path):
    (tmp_path / "a.txt").write_text("".join(f"{s.text}\n" for s in generate(20, seed=2)))
    states = probekit.extract(PlantedEncoder(), tmp_path / "a.txt", tmp_path / "a.h5")
    assert "a.txt was read as one raw sentence a line" in notes(
        quick_probe(states, tasks="pos", grid=ONE_SETTING)
    )


def test_the_same_seed_gives_the_same_results(planted):
    first, second = (quick_probe(planted, tasks=["pos"]) for _ in range(2))
    assert first.data == second.data


def test_a_fit_that_did_not_converge_is_flagged(planted, monkeypatch):
    monkeypatch.setattr(stopping, "MAX_ITERATIONS", 2)
    results = quick_probe(planted, tasks=["pos"], features=["oracle"])
    assert by_features(results)["oracle"]["converged"] is False
    assert "NOT CONVERGED" in str(results)


class FirstPosOfPair:
    name = "pair"

    def examples(self, states):
        rows = np.column_stack([states.offsets[:-1] + 1, states.offsets[:-1]])
        return Examples(unit="pair", rows=rows, labels=states.column("pos")[rows[:, 1]])


class IsLong:
    name = "long"

    def examples(self, states):
        lengths = np.diff(states.offsets)
        labels = ["long" if length > 12 else "short" for length in lengths]
        return Examples(unit="sentence", rows=np.arange(len(lengths)), labels=labels)


@pytest.mark.parametrize(
    ("task", "features"), [(FirstPosOfPair(), "oracle"), (IsLong(), "sentence")]
)
def test_tasks_on_pairs_and_on_sentences(planted, tmp_path, task, features):
    results = quick_probe(planted, tasks=[task], output=tmp_path)
    assert len(results.predictions) == 30
    assert results.data["tasks"][0]["headline"] == features
    assert by_features(results)[features]["accuracy"] > 0.9


@pytest.mark.parametrize(
    ("info", "cause"),
    [({"name": "other"}, "weights"), ({"settings": {"pooling": "last"}}, "pooling")],
)
def test_files_from_different_encoders_are_refused(planted, tmp_path, info, cause):
    test = extract(tmp_path / "t.conllu", generate(5, seed=2), **info)
    with pytest.raises(InputError, match=f"different encoders: they differ in {cause}"):
        probekit.probe(planted, test)


def test_too_small_a_corpus_is_refused(tmp_path):
    with pytest.raises(InputError, match="2 distinct training sentences"):
        probekit.probe(extract(tmp_path / "t.conllu", generate(3, seed=2)))


class Given:
    """A task of a user's own, whose examples are made by a function of the states."""

    name = "given"

    def __init__(self, examples):
        self.examples = examples


def test_a_pair_across_two_sentences_is_refused(planted):
    def neighbours(states):
        rows = np.arange(states.offsets[-1] - 1)
        pairs = np.column_stack([rows, rows + 1])
        return Examples(unit="pair", rows=pairs, labels=states.column("pos")[rows])

    end = planted.offsets[1]
    message = rf"two sentences \(149 in all\), such as rows {end - 1} and {end}"
    with pytest.raises(InputError, match=message):
        probekit.probe(planted, tasks=[Given(neighbours)], features=["oracle"])


@pytest.mark.parametrize("missing", ["", None, float("nan"), "\0", ["a", "b"]])
def test_an_example_without_a_label_is_refused(planted, tmp_path, missing):
    def with_gaps(states):
        labels = [missing if tag == "ADJ" else tag for tag in states.column("pos")]
        return Examples(unit="word", rows=np.arange(len(labels)), labels=labels)

    first = list(planted.column("pos")).index("ADJ")
    with pytest.raises(InputError, match=f"task 'given' gave example {first} the label"):
        probekit.probe(planted, tasks=[Given(with_gaps)], features=["oracle"], output=tmp_path)


@pytest.mark.parametrize("labels", [(0, 1), (False, True), ("None", "nan"), ("\xa0", " ")])
def test_numbers_and_odd_text_are_labels(planted, tmp_path, labels):
    def is_noun(states):
        found = [labels[tag == "NOUN"] for tag in states.column("pos")]
        return Examples(unit="word", rows=np.arange(len(found)), labels=found)

    results = quick_probe(
        planted, tasks=[Given(is_noun)], features=["word"], output=tmp_path, grid=ONE_SETTING
    )
    assert probekit.Results.load(tmp_path).predictions == results.predictions
    assert {row["gold"] for row in results.predictions} == set(map(str, labels))
    assert "given" in str(results)


def test_the_default_min_support_follows_each_tasks_test_set(planted, tmp_path):
    test = extract(tmp_path / "t.conllu", generate(200, seed=2))
    results = quick_probe(
        planted, test, tasks=["pos", IsLong()], features=["word"], grid=ONE_SETTING
    )
    supports = [summary["min_support"] for summary in results.data["tasks"]]
    assert supports == [test.offsets[-1] // 100, 10]
    assert 10 < supports[0] < 100
    assert results.data["settings"]["min_support"] == 10


@pytest.mark.parametrize(("given", "used"), [(None, 100), (0, 0), (300, 300)])
def test_the_default_min_support_stops_at_100_and_a_given_one_holds(planted, given, used):
    def repeated(states):
        rows = np.tile(states.offsets[:-1], 400)
        return Examples(unit="word", rows=rows, labels=states.column("pos")[rows])

    data = quick_probe(
        planted, tasks=[Given(repeated)], features=["word"], min_support=given, grid=ONE_SETTING
    ).data
    assert data["tasks"][0]["test"]["examples"] == 12_000
    assert data["tasks"][0]["min_support"] == data["settings"]["min_support"] == used


@pytest.mark.parametrize(
    ("option", "value"),
    [("memory", "lots"), ("min_support", -1), ("min_support", "many"), ("min_support", 2.5)],
)
def test_a_bad_option_is_refused_without_any_states(option, value):
    with pytest.raises(InputError, match=f"^{option}=.*{value}"):
        ProbeSettings.of(**{option: value})


def test_one_value_stands_for_a_list_of_it():
    request = ProbeRequest.of(tasks="pos", features=3, controls="mlp", top_k=5)
    assert (request.chosen_tasks, request.feature_sets) == (["pos"], ["3"])
    assert request.chosen_analyses == ["mlp", "top-k"]


@pytest.mark.parametrize(("weights_hash", "warned"), [(None, True), ("abc", False)])
def test_files_that_agree_only_by_name_get_a_warning(tmp_path, caplog, weights_hash, warned):
    train, test = (
        extract(tmp_path / f"{seed}.conllu", generate(10, seed=seed), weights_hash=weights_hash)
        for seed in (1, 2)
    )
    results = quick_probe(train, test, tasks=["pos"], features=["word"], grid=ONE_SETTING)
    warning = "agree only by its name, 'planted'"
    assert (warning in caplog.text, warning in notes(results)) == (warned, warned)
    assert warning not in notes(
        quick_probe(train, tasks=["pos"], features=["word"], grid=ONE_SETTING)
    )


def test_a_twins_results_say_that_it_keeps_the_word_vectors(tmp_path, results):
    twin = extract(tmp_path / "t.conllu", generate(10, seed=1), settings={"untrained": True})
    note = "keeps the trained word vectors"
    assert note in notes(quick_probe(twin, tasks=["pos"], features=["word"], grid=ONE_SETTING))
    assert note not in notes(results)


@pytest.mark.parametrize("role", ["train", "test", "labels"])
@pytest.mark.parametrize("name", ["results.json", "predictions.csv"])
def test_force_never_replaces_an_input(planted, tmp_path, role, name):
    path = tmp_path / name
    arguments = {"train": planted, "tasks": ["pos"], "features": ["word"]}
    if role == "labels":
        path.write_text("".join(f"{' '.join(s.pos)}\n" for s in generate(150, seed=1)))
        arguments["tasks"] = [f"labels:{path}"]
    else:
        path.write_bytes(planted.path.read_bytes())
        arguments[role] = path
    before = path.read_bytes()
    with pytest.raises(InputError, match="both an input and the output"):
        probekit.probe(**arguments, output=tmp_path, force=True)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"train": np.zeros((3, 2))}, "`train` cannot be of type ndarray"),
        ({"test": [{"text": "a"}]}, "`test` cannot be of type dict"),
        ({"train": "hf:gpt2"}, "names an encoder.*`probekit extract hf:gpt2 CORPUS"),
        ({"tasks": [PlantedEncoder]}, r"Give an object of it: PlantedEncoder\(\)"),
        ({"tasks": [len]}, "tasks cannot hold"),
        ({"features": [["word", "oracle"]]}, "features cannot hold"),
        ({"words": "many"}, "not a number of words"),
        ({"seed": "one"}, "not a whole number"),
        ({"erase": "no"}, "True or False"),
        ({"span_pooling": "sum"}, "unknown span pooling"),
    ],
)
def test_a_wrong_kind_of_argument_is_refused(planted, arguments, message):
    with pytest.raises(InputError, match=message):
        probekit.probe(**{"train": planted, **arguments})


def test_a_corpus_in_place_of_states_gets_the_command_to_run(treebank):
    with pytest.raises(InputError, match=r"`probekit extract ENCODER \S+toy.conllu -o states.h5`"):
        probekit.probe(treebank)


def test_plot_layers_draws_on_the_given_axes(tmp_path):
    sentences = list(generate(12, seed=2))
    arrays = [np.array([vector(word, 3) for word in s.words]) for s in sentences]
    layers = dict.fromkeys(["word", 1, 2], arrays)
    states = probekit.store_states(sentences, layers, tmp_path / "s.h5", name="flat")
    results = quick_probe(states, tasks="pos", grid=ONE_SETTING)
    axes = Figure().subplots()
    assert results.plot_layers("pos", ax=axes) is axes
    assert axes.has_data()
