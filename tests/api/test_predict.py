import csv
import gzip
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import probekit
from probekit import Examples, InputError, Results, Sentence
from probekit.probes.settings import Schedule
from probekit.study.demo.grammar import generate
from probekit.text.readers.conllu import read_conllu
from support import (
    HOSTILE,
    ONE_SETTING,
    PlantedEncoder,
    mislabelled,
    quick_probe,
    write_conllu,
    write_vectors,
)

BRIEF = {"grid": ONE_SETTING, "schedule": Schedule(rate=1e-2, most_epochs=3, most_steps=1)}
TASKS = [
    "pos",
    "dep",
    "arc",
    "head",
    "depth",
    "distance",
    "feats:Size",
    "column:letters:numeric",
    "names=entities:ner",
    "span:ner",
    "sentence:mood",
    "order",
]


def annotated(count, seed):
    for each in mislabelled(generate(count, seed=seed)):
        kinds = {"NOUN": "B-THING", "VERB": "B-ACT"}
        yield replace(
            each,
            feats=[f"Aa=b|Size={'Long' if len(w) > 3 else 'Short'}|Zz=y" for w in each.words],
            word_columns={
                "ner": [kinds.get(pos, "O") for pos in each.pos],
                "letters": [str(len(word)) for word in each.words],
            },
            sentence_columns={"mood": HOSTILE if len(each) % 2 else "calm"},
        )


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """A folder with word vectors, and a training and a test corpus with their states."""
    folder = tmp_path_factory.mktemp("predict")
    corpora = {"train": list(annotated(40, 1)), "test": list(annotated(12, 2))}
    write_vectors(folder / "v.txt", [w for c in corpora.values() for s in c for w in s.words])
    for name, sentences in corpora.items():
        corpus = write_conllu(folder / f"{name}.conllu", sentences)
        probekit.extract(f"vectors:{folder / 'v.txt'}", corpus, folder / f"{name}.h5")
    return folder


@pytest.fixture(scope="module")
def fitted(work):
    files = work / "train.h5", work / "test.h5"
    return quick_probe(*files, tasks=TASKS, features=["word+prev"], **BRIEF)


@pytest.fixture(scope="module")
def folder(work):
    quick_probe(work / "train.h5", work / "test.h5", output=work / "results", tasks="pos", **BRIEF)
    return work / "results"


def own_guesses(results, task):
    """Return the run's own guesses, by sentence and position."""
    (summary,) = (each for each in results.data["tasks"] if each["task"] == task)
    rows = (row for row in results.predictions if row["task"] == task)
    column = f"predicted:{summary['headline']}"
    return {(int(row["sentence"]), row["position"]): row[column] for row in rows}


def by_place(table):
    return dict(zip(zip(table.sentence, table.position, strict=True), table.predicted, strict=True))


def bare(work):
    return [list(sentence.words) for sentence in read_conllu(work / "test.conllu")]


@pytest.mark.parametrize("source", ["test.conllu", "test.h5"])
def test_the_test_corpus_gets_the_runs_own_predictions(fitted, work, source):
    table = fitted.predict(work / source)
    for task in (
        "pos",
        "dep",
        "arc",
        "head",
        "feats:Size",
        "names",
        "span:ner",
        "sentence:mood",
        "order",
    ):
        assert by_place(table[table.task == task]) == own_guesses(fitted, task), task
    numbers = by_place(table[table.task == "column:letters:numeric"])
    own = own_guesses(fitted, "column:letters:numeric")
    assert numbers == pytest.approx({place: float(value) for place, value in own.items()})


def test_depths_and_distances_follow_from_the_weights(fitted, work):
    states = probekit.States(work / "test.h5")
    words = states.layer("word")[: states.offsets[1]]
    for task in "depth", "distance":
        weights = fitted.weights(task, "word")
        points = (words - weights["mean"]) / weights["scale"] @ weights["project.weight"].T
        if task == "distance":
            earlier, later = np.triu_indices(len(words), 1)
            points = points[earlier] - points[later]
        table = fitted.predict(states, tasks=task, features="word")
        found = table.predicted[table.sentence == 0].to_numpy()
        np.testing.assert_allclose(found, np.square(points).sum(1), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(
    ("probe", "task"), [("ovr", "pos"), ("softmax", "pos"), ("ovr", "feats:Size")]
)
def test_probabilities_equal_scikit_learns(work, probe, task):
    train, test = (probekit.States(work / name) for name in ("train.h5", "test.h5"))
    results = quick_probe(train, test, tasks=task, features="word", probe=probe, **BRIEF)
    model = LogisticRegression(C=0.1, solver="newton-cholesky", tol=1e-8)
    peer = make_pipeline(StandardScaler(), OneVsRestClassifier(model) if probe == "ovr" else model)
    peer.fit(train.layer("word"), train.column(task.partition(":")[0]))
    expected = peer.predict_proba(test.layer("word"))
    table = results.predict(test)
    np.testing.assert_allclose(table.filter(like="probability:"), expected, atol=5e-3)
    np.testing.assert_allclose(table.probability, expected.max(1), atol=5e-3)


def test_guesses_go_into_their_own_fields_and_the_rest_is_copied(fitted, work, tmp_path, caplog):
    given = list(read_conllu(work / "test.conllu"))
    tagged = list(read_conllu(fitted.predict(work / "test.conllu", tmp_path / "out.conllu.gz")))
    assert "no place for the guesses of distance, order" in caplog.text
    assert "the guessed heads make no tree" in caplog.text
    assert [(s.id, s.words, s.lemma) for s in tagged] == [(s.id, s.words, s.lemma) for s in given]

    def written(column):
        values = (enumerate(column(s), 1) for s in tagged)
        return {(n, str(i)): str(v) for n, own in enumerate(values) for i, v in own}

    assert written(lambda s: s.pos) == own_guesses(fitted, "pos")
    assert written(lambda s: s.dep) == own_guesses(fitted, "dep")
    assert written(lambda s: s.head) == own_guesses(fitted, "head")
    assert written(lambda s: s.word_columns["ner"]) == own_guesses(fitted, "names")
    sizes = own_guesses(fitted, "feats:Size")
    assert written(lambda s: s.feats) == {k: f"Aa=b|Size={v}|Zz=y" for k, v in sizes.items()}
    moods = [sentence.sentence_columns["sentence_mood"] for sentence in tagged]
    assert moods == list(own_guesses(fitted, "sentence:mood").values())
    for (number, position), label in own_guesses(fitted, "span:ner").items():
        cell = tagged[number].word_columns["span_ner"][int(position) - 1]
        assert cell == f"{position}-{position}:{label}"
    for (number, positions), label in own_guesses(fitted, "arc").items():  # `dep` has DEPREL
        assert tagged[number].word_columns["arc"][int(positions.split()[0]) - 1] == label


def test_written_guesses_are_not_taken_for_the_inputs_own_labels(fitted, work, tmp_path):
    output = fitted.predict(work / "test.h5", tmp_path / "out.conllu", tasks="pos")
    sources = probekit.extract(f"vectors:{work / 'v.txt'}", output, tmp_path / "s.h5")
    assert sources.provenance["labels"]["pos"][0].startswith("probes of vectors:")
    assert sources.provenance["labels"]["dep"] == ["input"]


def test_bare_words_need_no_labels_and_no_spacy(fitted, work):
    tasks = ["pos", "head", "names", "sentence:mood"]
    table = fitted.predict(bare(work), tasks=tasks, spacy="no_such_model")
    for task in tasks:
        assert by_place(table[table.task == task]) == own_guesses(fitted, task)


def test_arcs_need_only_heads_and_spans_need_their_marks(fitted, work):
    headed = [Sentence(s.words, head=s.head) for s in read_conllu(work / "test.conllu")]
    table = fitted.predict(headed, tasks="arc", spacy="no_such_model")
    assert by_place(table) == own_guesses(fitted, "arc")
    with pytest.raises(InputError, match=r"^The input has no labels .* 'ner'"):
        fitted.predict(bare(work), tasks="span:ner")


def test_users_text_stays_text_in_the_table(fitted, tmp_path):
    sentences = [[HOSTILE, "-x"], ["@a"]]
    path = fitted.predict(sentences, tmp_path / "out.csv", tasks=["pos", "sentence:mood"])
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))
    assert not any(cell.startswith(("=", "+", "-", "@")) for row in rows for cell in row)
    forms = [row[rows[0].index("form")] for row in rows[1:4]]
    assert forms == [f"'{HOSTILE}", "'-x", "'@a"]
    assert f"probability:{HOSTILE}" in rows[0]


def test_a_sample_is_the_same_of_a_corpus_and_of_its_states(fitted, work):
    corpus, states = (
        fitted.predict(work / name, tasks=["pos", "head"], words=25).drop(columns="sentence")
        for name in ("test.conllu", "test.h5")
    )
    assert 25 <= sum(corpus.task == "pos") < probekit.States(work / "test.h5").offsets[-1]
    assert corpus[["sentence_id", "predicted"]].equals(states[["sentence_id", "predicted"]])


def test_another_encoder_is_refused_without_transfer(fitted, work, tmp_path, caplog):
    write_vectors(tmp_path / "other.txt", [word for words in bare(work) for word in words])
    other = f"vectors:{tmp_path / 'other.txt'}"
    states = probekit.extract(other, work / "test.conllu", tmp_path / "other.h5")
    for inputs, encoder in (states, None), (bare(work), other):
        with pytest.raises(InputError, match=r"differ in weights.*transfer=True"):
            fitted.predict(inputs, tasks="pos", encoder=encoder)
        table = fitted.predict(inputs, tasks="pos", encoder=encoder, transfer=True)
        assert by_place(table) == own_guesses(fitted, "pos")  # those words have the same vectors
    assert "and are applied to those of vectors:" in caplog.text
    (tmp_path / "narrow.txt").write_text("the 1 2\nold 3 4\n")
    narrow = f"vectors:{tmp_path / 'narrow.txt'}"
    with pytest.raises(InputError, match=r"4 dimensions.*reads 48"):
        fitted.predict(bare(work), tasks="pos", encoder=narrow, transfer=True)


def test_an_encoder_that_has_moved_can_be_named(work, tmp_path):
    shutil.copy(work / "v.txt", tmp_path / "v.txt")
    states = probekit.extract(
        f"vectors:{tmp_path / 'v.txt'}", work / "train.conllu", tmp_path / "s"
    )
    results = quick_probe(states, tasks="pos", features="word", **BRIEF)
    (tmp_path / "v.txt").unlink()
    with pytest.raises(InputError, match=r"cannot be loaded.*Give it as encoder"):
        results.predict(bare(work))
    table = results.predict(work / "train.conllu", encoder=f"vectors:{work / 'v.txt'}")
    assert own_guesses(results, "pos").items() <= by_place(table).items()


def test_python_objects_must_be_given_again(planted, treebank):
    class Neighbours:
        name = "pos"

        def examples(self, states):
            firsts = states.offsets[:-1]
            labels = states.column("pos")[firsts]
            return Examples(unit="pair", rows=np.column_stack([firsts, firsts + 1]), labels=labels)

    results = quick_probe(planted, tasks=Neighbours(), features="oracle", **BRIEF)
    with pytest.raises(InputError, match="was a Python object"):
        results.predict(planted)
    with pytest.raises(InputError, match="their encoder, planted, which cannot be loaded"):
        results.predict(treebank, tasks=Neighbours())
    table = results.predict(treebank, tasks=Neighbours(), encoder=PlantedEncoder())
    assert own_guesses(results, "pos").items() <= by_place(table).items()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"output": "out.txt"}, r"End its name in \.conllu or \.csv"),
        ({"output": "out.conllu", "tasks": "order"}, "no place for the guesses of order"),
        ({"tasks": "poss"}, "Did you mean 'pos'"),
        ({"tasks": [3]}, "tasks cannot hold 3"),
        ({"features": 3}, "unknown feature set '3'"),
        ({"encoder": "hf:gpt2"}, "is a states file"),
        ({"words": 0}, "words must be"),
    ],
)
def test_bad_arguments_are_refused(fitted, work, arguments, message):
    with pytest.raises(InputError, match=message):
        fitted.predict(work / "test.h5", **arguments)


def test_force_replaces_neither_the_input_nor_the_results(folder, work):
    for output in work / "test.conllu", folder / "predictions.csv":
        with pytest.raises(InputError, match="both an input and the output"):
            probekit.predict(folder, work / "test.conllu", output, force=True)
    with pytest.raises(InputError, match="`results` cannot be of type States"):
        probekit.predict(probekit.States(work / "test.h5"), work / "test.conllu")


def test_the_command(run, folder, work):
    arguments = "predict", folder, work / "test.conllu", "-o", "out.conllu"
    assert run(*arguments)[0] == 0
    tags = [pos for sentence in read_conllu(Path("out.conllu")) for pos in sentence.pos]
    assert tags == list(own_guesses(Results.load(folder), "pos").values())
    code, _, message = run(*arguments)
    assert code != 0
    assert "--force" in message


def test_minilm_on_ewt_repeats_its_predictions_in_valid_conllu(data, tmp_path):
    encoder = "hf:sentence-transformers/all-MiniLM-L6-v2"
    options = {"layers": [2], "pooling": "last", "spacing": "words", "dtype": "float16"}
    for name in "dev", "test":
        text = gzip.decompress((data / f"ewt/en_ewt-ud-{name}.conllu.gz").read_bytes()).decode()
        corpus = tmp_path / f"{name}.conllu"
        corpus.write_text("\n\n".join(islice(text.split("\n\n"), 25)) + "\n\n", encoding="utf-8")
        probekit.extract(encoder, corpus, tmp_path / f"{name}.h5", **options)
    tasks = ["pos", "tag", "feats:Number", "length"]
    results = quick_probe(tmp_path / "dev.h5", tmp_path / "test.h5", tasks=tasks, **BRIEF)

    assert by_place(results.predict(corpus, tasks="length")) == own_guesses(results, "length")
    output = results.predict(corpus, tmp_path / "tagged.conllu", tasks=tasks[:3])
    tagged = list(read_conllu(output))
    assert [pos for s in tagged for pos in s.pos] == list(own_guesses(results, "pos").values())
    assert [tag for s in tagged for tag in s.tag] == list(own_guesses(results, "tag").values())
    validator = Path(sys.executable).with_name("udvalidate")
    command = [validator, "--lang", "en", "--level", "2", output]
    verdict = subprocess.run(command, capture_output=True, text=True)
    assert "*** PASSED ***" in verdict.stdout + verdict.stderr
