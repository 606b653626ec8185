import gzip
import io
import re
from itertools import combinations
from random import Random

import numpy as np
import pytest
from nltk import Tree
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler
from udapi.block.read.conllu import Conllu
from udapi.core.document import Document

from probekit import Examples, InputError, extract
from probekit.analysis.splits import Sample, Split
from probekit.plugins import load_task
from probekit.probes.settings import Grid
from probekit.tasks.coref import read_mentions
from support import PlantedEncoder, main_probes, quick_probe, sentence


def blocks_of(path, count):
    return gzip.decompress(path.read_bytes()).decode().split("\n\n")[:count]


def found_by(task, states):
    examples = load_task(task).examples(states)
    rows = map(tuple, examples.rows.reshape(len(examples.rows), -1).tolist())
    return list(zip(rows, examples.labels, strict=True))


class Given:
    name = "given"

    def __init__(self, unit, rows, labels=("a",), **options):
        self._examples = {"unit": unit, "rows": rows, "labels": labels, **options}

    def examples(self, states):
        return Examples(**self._examples)


def test_constituents_are_those_that_nltk_reads(data, first_sentences, glove_states):
    expected = {}

    def visit(tree, start):
        stop = start + len(tree.leaves())
        if tree.height() > 2:
            if tree.label() != "ROOT":
                expected.setdefault((start, stop), {})[re.split("[-=]", tree.label())[0]] = None
            for child in tree:
                start = visit(child, start)
        return stop

    start = 0
    for text in blocks_of(data / "gum/gum-test.ptb.gz", 100):
        start = visit(Tree.fromstring(text), start)
    found = found_by("constituent", glove_states(first_sentences("gum/gum-test.ptb.gz", 100)))
    assert found == [(span, "+".join(chain)) for span, chain in expected.items()]
    assert "S+VP" in dict(found).values()


def test_roles_are_those_in_each_predicates_column(data, first_sentences, glove_states):
    name = "srl/en_ewt-up-dev.conllu.gz"
    expected = []
    start = 0
    for block in blocks_of(data / name, 100):
        rows = [line.split("\t") for line in block.split("\n") if re.match(r"\d+\t", line)]
        predicates = [n for n, row in enumerate(rows, start) if row[10:11] not in ([], ["_"], [""])]
        for column, predicate in enumerate(predicates, 11):
            for word, row in enumerate(rows, start):
                if row[column] not in ("_", "V", "C-V"):
                    expected.append(((predicate, predicate + 1, word, word + 1), row[column]))
        start += len(rows)
    assert found_by("srl", glove_states(first_sentences(name, 100))) == expected
    assert len(expected) > 500


@pytest.fixture(scope="module")
def gum(first_sentences, glove_states):
    return glove_states(first_sentences("gum/gum-test.conllu.gz", 120))


def test_mentions_are_those_that_udapi_reads(data, gum):
    document = Document()
    text = "\n\n".join(blocks_of(data / "gum/gum-test.conllu.gz", 120)) + "\n\n"
    Conllu(filehandle=io.StringIO(text)).apply_on_document(document)
    rows = {node: row for row, node in enumerate(document.nodes)}
    by_sentence = {}
    for mention in document.coref_mentions:
        words = [rows[word] for word in mention.words if not word.is_empty()]
        own = by_sentence.setdefault(mention.words[0].root, set())
        own.add((words[0], words[-1] + 1, mention.entity.eid))
    expected = [
        ((*a[:2], *b[:2]), "same" if a[2] == b[2] else "different")
        for mentions in by_sentence.values()
        for a, b in combinations(sorted(mentions), 2)
    ]
    assert sorted(found_by("coref", gum)) == sorted(expected)
    assert len(expected) > 2000


def test_coreference_scores_as_scikit_learn_does_on_features_made_by_hand(gum):
    results = quick_probe(gum, tasks=["coref"], features=["word"], grid=Grid(Cs=[0.01]))
    words = gum.layer("word")

    def by_hand(sample):
        means = np.array([[words[a:b].mean(0) for a, b in pair] for pair in sample.rows])
        return np.hstack([means[:, 0], means[:, 1], abs(means[:, 0] - means[:, 1])])

    train, test = (Sample.of(load_task("coref"), split) for split in Split.whole(gum).hold_out(0))
    scaler = StandardScaler().fit(by_hand(train))
    matrix = scaler.transform(by_hand(train))

    def auroc(fitted, held, gold):
        model = LogisticRegression(C=0.01, solver="newton-cholesky", tol=1e-7)
        model.fit(matrix[fitted], train.labels[fitted])
        return roc_auc_score(gold, model.decision_function(held))

    probe = main_probes(results, "coref")["word"]
    on_test = auroc(slice(None), scaler.transform(by_hand(test)), test.labels)
    on_folds = [auroc(rows, matrix[held], train.labels[held]) for rows, held in train.folds(3, 0)]
    assert probe["metrics"]["auroc"] == pytest.approx(on_test, abs=0.002)
    assert probe["cv_mean"] == pytest.approx(np.mean(on_folds), abs=0.005)
    assert results.data["tasks"][0]["metric"] == "auroc"


@pytest.mark.parametrize(
    ("fields", "mentions"),
    [
        (["(1-a(1-b)", "(2-c", "2)1)"], [(0, 1, "1"), (0, 3, "1"), (1, 3, "2")]),
        (["(1-a(1-b", "1)", "1)(2)"], [(0, 2, "1"), (0, 3, "1"), (2, 3, "2")]),
        (["(1-a", "(2-b", "1)", "2)"], [(0, 3, "1"), (1, 4, "2")]),
        (["(e1[1/2]-a", "e1[1/2])", "(e2-b)", "(e1[2/2]-a)"], [(0, 4, "e1"), (2, 3, "e2")]),
        (["(1[1/2])", "(1[2/2])", "(1[1/2])", "(1[2/2])"], [(0, 2, "1"), (2, 4, "1")]),
        (["(1-a", ""], None),
        (["", "1)"], None),
    ],
    ids=["nested", "in itself", "crossing", "in parts", "twice in parts", "open", "unopened"],
)
def test_brackets_become_mentions(fields, mentions):
    assert read_mentions(fields, 0) == mentions


def test_a_sentence_with_a_broken_mention_is_left_out_aloud(store, caplog):
    broken = sentence("a b", misc=["Entity=(1)", "Entity=(2"], id="broken")
    whole = sentence("c d", misc=["NotEntity=(9|Entity=(1)", "Entity=(1)|SpaceAfter=No"])
    assert found_by("coref", store(broken, whole)) == [((2, 3, 3, 4), "same")]
    assert "(1, the first being broken)" in caplog.text


@pytest.fixture
def marked(tmp_path):
    """Sentences with phrases, roles and mentions, of which one does not close."""
    random = Random(0)
    sentences = [
        sentence(
            " ".join(random.choices("abcde", k=4)),
            misc=["Entity=(1)", None, "Entity=(2)" if number else "Entity=(2", "Entity=(1)"],
            word_columns={"roles": ["2:ARG0", None, None, "2:ARG1"]},
            constituents=((0, 4, "S"), (1, 4, "VP"), (2, 4, "NP")),
        )
        for number in range(20)
    ]
    return sentences, extract(PlantedEncoder(), sentences, tmp_path / "marked.h5")


def test_span_tasks_keep_their_pooling_and_their_probes_and_note_what_they_left_out(
    marked, tmp_path
):
    sentences, states = marked
    tasks = ["constituent", "srl", "coref"]
    results = quick_probe(states, states, tasks=tasks, features=["noise"], grid=Grid(Cs=[0.01]))
    assert "constituent pooled by endpoints, srl pooled by mean" in str(results)
    notes = [note["text"] for note in results.data["notes"] if note["task"] == "coref"]
    assert any("annotation: 1 training sentences and 1 test" in note for note in notes)

    own = [[row["task"], row["spans"], row["predicted:noise"]] for row in results.predictions]
    table = results.predict(states)
    assert table[["task", "spans", "predicted"]].to_numpy().tolist() == own
    from_text = results.predict(sentences, encoder=PlantedEncoder())
    assert from_text[["task", "spans"]].equals(table[["task", "spans"]])
    written = results.predict(states, tmp_path / "out.conllu").read_text()
    for guess in r"constituent=1-4:\w", r"srl=2-2/1-1:ARG\d,2-2/4-4:ARG", r"coref=1-1/3-3:\w":
        assert re.search(guess, written)


@pytest.mark.parametrize(
    ("task", "message"),
    [("constituent", "no constituents"), ("srl", "no semantic roles"), ("coref", "no coreference")],
)
def test_states_without_the_annotation_are_refused(planted, task, message):
    with pytest.raises(InputError, match=message):
        load_task(task).examples(planted)


def test_a_role_for_no_word_of_the_sentence_is_refused(store):
    with pytest.raises(InputError, match="word 2 has the role '3:ARG0'"):
        found_by("srl", store(sentence("a b", word_columns={"roles": [None, "3:ARG0"]})))


@pytest.mark.parametrize(
    ("unit", "rows", "message"),
    [
        ("span", [[1, 1]], r"no word.*word 1 alone is \(1, 2\)"),
        ("span", [[1, 3]], "spans whose words lie in two sentences.*rows 1 and 2"),
        ("span", [[2, 5]], "rows outside 0 to 3"),
        ("span pair", [[[0, 1], [2, 4]]], "span pairs whose words lie in two sentences"),
        ("span pair", [[0, 1]], r"need rows of shape \(1, 2, 2\), not \(1, 2\)"),
        ("span pair", [[[0, 1], [1]]], "all of them whole numbers"),
    ],
)
def test_a_users_bad_spans_are_refused(store, unit, rows, message):
    split = Split.whole(store(sentence("a b"), sentence("c d")))
    with pytest.raises(InputError, match=message):
        Sample.of(Given(unit, rows), split)


@pytest.fixture
def letters(store):
    random = Random(0)
    return store(*(sentence(" ".join(random.choices("abc", k=6))) for _ in range(200)))


def test_only_with_sameness_can_a_linear_probe_tell_that_two_spans_are_alike(letters):
    starts = letters.offsets[:-1]
    forms = letters.column("form")
    rows = [[(start, start + 1), (start + 3, start + 4)] for start in starts]
    labels = np.where(forms[starts] == forms[starts + 3], "same", "different")
    accuracies = []
    for sameness in False, True:
        task = Given("span pair", rows, labels, sameness=sameness)
        results = quick_probe(letters, tasks=[task], features=["word"], grid=Grid(Cs=[1]))
        accuracies.append(main_probes(results, "given")["word"]["accuracy"])
    assert accuracies[0] < 0.85
    assert accuracies[1] == 1
    row = results.predictions[0]
    assert (row["position"], row["spans"]) == ("1 4", "1-1 4-4")
    assert re.fullmatch(r"[abc] \| [abc]", row["form"])


def test_spans_have_the_baselines_and_controls_of_words_and_record_their_pooling(letters):
    starts = letters.offsets[:-1]
    task = Given("span", starts[:, None] + [1, 4], letters.column("form")[starts + 3])
    small = {"tasks": [task], "features": ["noise"], "grid": Grid(Cs=[1])}
    results = quick_probe(
        letters,
        **small,
        span_pooling="endpoints",
        baselines=None,
        controls=["selectivity", "conditional"],
        erase=True,
    )
    (summary,) = results.data["tasks"]
    assert (summary["span_pooling"], summary["skipped"]) == ("endpoints", [])
    assert summary["baselines"] == ["word", "word+prev", "word+prev+next"]
    word = main_probes(results, "given")["word"]
    assert word["accuracy"] == word["metrics"]["control_accuracy"] == 1
    (erasure,) = results.data["erasure"]
    assert erasure["erased"]["accuracy"] == erasure["majority"]
    # A mean does not say which of the words is the last.
    assert main_probes(quick_probe(letters, **small), "given")["word"]["accuracy"] < 0.85
