"""The per-tag reduction that counts false alarms as well as misses."""

from pathlib import Path

import numpy as np
import pytest
from scipy.stats import bootstrap
from sklearn.metrics import multilabel_confusion_matrix

import probekit
from probekit import Report, Results
from probekit.api.results import findings_of
from probekit.results.statistics import count_false_alarms
from support import PlantedEncoder, quick_probe, sentence, write_conllu

LOOKUP = "most-frequent-tag"
(RELEASED,) = Path(__file__).parents[1].glob("compatibility/format-1/study/results/*")


def confusions(results, features, tags):
    """Return scikit-learn's misses and false alarms, for each tag."""
    gold = [row["gold"] for row in results.predictions]
    guesses = [row[f"predicted:{features}"] for row in results.predictions]
    matrices = multilabel_confusion_matrix(gold, guesses, labels=list(tags))
    return matrices[:, 1, 0], matrices[:, 0, 1]


def assert_counts_are_scikit_learns(frame, results, features, baseline):
    misses, alarms = confusions(results, features, frame["tag"])
    old_misses, old_alarms = confusions(results, baseline, frame["tag"])
    assert old_alarms.any()
    assert list(frame["errors"]) == list(misses)
    assert list(frame["false_alarms"]) == list(alarms)
    assert list(frame["baseline_errors"]) == list(old_misses)
    assert list(frame["baseline_false_alarms"]) == list(old_alarms)
    for column, after, before in [
        ("rer", misses, old_misses),
        ("detection_rer", misses + alarms, old_misses + old_alarms),
    ]:
        expected = 100 * (1 - after / np.where(before, before, np.nan))
        np.testing.assert_allclose(frame[column].astype(float), expected)


@pytest.mark.parametrize("source", ["today", "released"])
def test_the_counts_are_scikit_learns(study, source):
    folder = RELEASED if source == "released" else study / "tuned"
    results = Results.load(folder)
    best = results.data["tasks"][0]["headline"]
    assert_counts_are_scikit_learns(Report.load(folder).frame("tags"), results, best, LOOKUP)
    compared = probekit.compare(folder, folder, features_b="word").frame()
    assert_counts_are_scikit_learns(compared[1:], results, best, "word")
    assert compared["detection_rer"][0] == compared["rer"][0]  # an error counts once in the total


def test_over_all_tags_the_two_reductions_have_one_p(study):
    overall = probekit.compare(study / "base", study / "tuned").frame().loc[0]
    assert 0.05 < overall["p"] == overall["detection_p"] < 1


def test_broeres_reduction_is_the_one_that_the_release_stored():
    results = Results.load(RELEASED)
    stored = results.frame("comparisons").dropna(subset="tag")
    best = results.data["tasks"][0]["headline"]
    stored = stored[(stored["features"] == best) & (stored["baseline"] == LOOKUP)]
    columns = ["rer", "low", "high"]
    ours = Report.load(RELEASED).frame("tags").set_index("tag").loc[stored["tag"], columns]
    np.testing.assert_array_equal(ours.astype(float), stored[columns].astype(float))


def test_the_interval_is_scipys(study):
    results = Results.load(study / "tuned")
    rows = results.frame("predictions")
    sentences = findings_of(results).sentences
    texts = [" ".join(sentences[int(number)]) for number in rows["sentence"]]
    errors = [
        ((rows[f"predicted:{layer}"] == "NOUN") != (rows["gold"] == "NOUN")).groupby(texts).sum()
        for layer in "12"
    ]
    theirs = bootstrap(
        errors,
        lambda after, before, axis: 100 * (1 - after.sum(axis) / before.sum(axis)),
        paired=True,
        method="percentile",
        random_state=0,
    )
    ours = probekit.compare(results, results, features_b=2).frame().set_index("tag").loc["NOUN"]
    interval = ours["detection_low"], ours["detection_high"]
    assert interval == pytest.approx(theirs.confidence_interval, abs=1.5)


def test_a_guess_that_is_no_gold_tag_is_no_other_tags_false_alarm():
    gold = np.array(["b", "d", "d", "d"])
    wrong = np.array([True, True, True, False])
    counts = count_false_alarms(gold, wrong, np.array(["c", "b", "z"]), np.array([0, 0, 5, 5]))
    assert counts.tolist() == [[2, 1, 0], [1, 0, 0]]


def test_guessing_noun_for_every_new_word_does_not_beat_a_good_probe(tmp_path, blank_tag_figures):
    """Of 60 nouns the probe misses five, and the baseline one. It also takes 30 verbs for nouns."""
    tags = ("NOUN", "NOUN", "VERB", "ADJ")
    files = []
    for side in "ab":
        texts = [sentence(f"{side}{n} {side}n{n} {side}v{n} run", pos=tags) for n in range(30)]
        corpus = write_conllu(tmp_path / f"{side}.conllu", texts)
        files.append(probekit.extract(PlantedEncoder(), corpus, tmp_path / f"{side}.h5"))
    results = quick_probe(*files, tasks=["pos"], features=["oracle"], min_support=0)
    nouns = [row for row in results.predictions if row["gold"] == "NOUN"]
    nouns[0][f"predicted:{LOOKUP}"] = "ADJ"
    for row in nouns[:5]:
        row["predicted:oracle"] = "ADJ"
    results.save(tmp_path / "r")

    report = Report.load(tmp_path / "r")
    noun = report.frame("tags").set_index("tag").loc["NOUN"]
    assert noun["rer"] == -400
    assert noun["detection_rer"] == pytest.approx(100 * (1 - 5 / 31))
    assert [text.get_text() for text in report.plot_tags("pos").texts][1] == "84"
    page = report.save(tmp_path / "page.html").read_text()
    assert page.index(">84<") < page.index("Broere") < page.rindex(">(\N{MINUS SIGN}400)<")
