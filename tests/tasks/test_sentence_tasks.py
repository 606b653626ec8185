from collections import Counter
from random import Random

import numpy as np
import pytest

import probekit
from probekit import EncoderInfo, Encoding, InputError
from probekit.analysis.splits import Sample, Split
from probekit.probes.lookup import most_frequent_tags
from probekit.tasks.content import Content
from probekit.tasks.length import Length
from probekit.tasks.order import Order
from support import SHORT_SCHEDULE, quick_probe, sentence, vector, write_conllu

LETTERS = "abcdefghijkl"


class Positions:
    """The sentence vector holds each word's position, or 0. ``word`` is one-hot."""

    info = EncoderInfo(name="positions", layers=["word", "noise"])

    def encode(self, sentences):
        words = [np.eye(12)[[LETTERS.index(word) for word in s.words]] for s in sentences]
        noise = [vector(f"{s.id} {n}", 12) for s in sentences for n in range(len(s))]
        vectors = [np.append(np.arange(5, 5 + len(rows)) @ rows, len(rows)) for rows in words]
        return Encoding(
            layers={"word": np.vstack(words), "noise": noise}, sentences=np.array(vectors)
        )


@pytest.fixture(scope="module")
def states(tmp_path_factory):
    random, folder = Random(0), tmp_path_factory.mktemp("adi")
    texts = [random.sample(LETTERS, random.randint(3, 6)) for _ in range(2500)]
    sentences = [sentence(" ".join(t), pos=t, dep=t, id=str(n)) for n, t in enumerate(texts)]
    return probekit.extract(
        Positions(), write_conllu(folder / "a.conllu", sentences), folder / "a.h5"
    )


@pytest.mark.parametrize(("task", "from_a_bag"), [("content", 1), ("order", 0.5)])
def test_content_and_order_are_found_where_they_are(states, task, from_a_bag):
    results = quick_probe(
        states, tasks=[task], features=["sentence", "noise"], controls=True, schedule=SHORT_SCHEDULE
    )
    accuracies = [probe["accuracy"] for probe in results.data["probes"]]
    assert accuracies == pytest.approx([0.5, from_a_bag, 1, 0.5], abs=0.06)
    assert "do not apply to this task: selectivity" in str(results)
    assert "test questions" in str(results)


def test_length_is_found_in_the_vector_that_holds_it(states):
    assert set(Length().examples(states).labels) == {"01-04 words", "05-08 words"}
    lookup, *_, found = quick_probe(states, tasks=["length"]).data["probes"]
    assert (found["accuracy"], lookup["accuracy"]) == (1, pytest.approx(0.5, abs=0.06))


def test_the_questions_are_true_and_no_word_gives_its_answer_away(states):
    forms, offsets = states.column("form"), states.offsets
    content, order = Content().examples(states), Order().examples(states)
    asked = forms[content.asked[:, 0]]
    for row, word, label in zip(content.rows, asked, content.labels, strict=True):
        assert (word in forms[offsets[row] : offsets[row + 1]]) == (label == "yes")
    counts = Counter(zip(asked, content.labels, strict=True))
    shares = [counts[w, "yes"] / (counts[w, "yes"] + counts[w, "no"]) for w in LETTERS]
    assert shares == pytest.approx([0.5] * 12, abs=0.08)
    for row, (a, b), label in zip(order.rows, forms[order.asked], order.labels, strict=True):
        words = list(forms[offsets[row] : offsets[row + 1]])
        assert (words.index(a) < words.index(b)) == (label == "before")


def test_on_real_text_a_words_answer_in_training_foretells_nothing(data, tmp_path):
    corpus, vectors = (
        data / "ewt/en_ewt-ud-dev.conllu.gz",
        data / "vectors/glove.840B.300d_top256.txt",
    )
    states = probekit.extract(f"vectors:{vectors}", corpus, tmp_path / "s.h5")
    splits = Split.whole(states).hold_out(0)
    train, test = (Sample.of(Content(), split) for split in splits)
    guesses = most_frequent_tags(train.texts, train.labels.tolist(), test.texts)
    assert np.mean(guesses == test.labels) == pytest.approx(0.5, abs=0.05)


def test_a_senteval_file_keeps_its_labels_and_its_split(tmp_path):
    random, rows = Random(0), []
    for split in ["tr"] * 90 + ["va"] * 20 + ["te"] * 30:
        words = random.sample(LETTERS, 6)
        rows.append(f"{split}\t{'has a' if 'a' in words else 'lacks'}\t3\t{' '.join(words)}\n")
    (path := tmp_path / "task.txt").write_text("".join(rows))
    tagged = probekit.annotate(path, tmp_path / "tagged.conllu")
    results = quick_probe(
        probekit.extract(Positions(), tagged, tmp_path / "s.h5"), tasks=["senteval"]
    )
    assert [row["gold"] for row in results.predictions] == [r.split("\t")[1] for r in rows[110:]]
    assert results.data["train"]["sentences"] == 90
    assert results.data["probes"][-1]["accuracy"] == 1
    assert "not its 20 validation sentences" in str(results)

    path.write_text(rows[0] + "xx\t1\ta b\n")
    with pytest.raises(InputError, match=r"task\.txt:2: a SentEval row"):
        probekit.extract(Positions(), path, tmp_path / "t.h5")
