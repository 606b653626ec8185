"""What must be said beside the numbers: in one run's tables, in a report and in a comparison."""

import copy
from dataclasses import replace

import pytest
from sklearn.metrics import f1_score

import probekit
from probekit import Report, Results
from probekit.study.demo.grammar import generate
from support import PlantedEncoder, quick_probe, write_conllu

pytestmark = pytest.mark.usefixtures("blank_tag_figures")


def displays(results, folder):
    """Return the text of every place that shows these results, each on one line."""
    results.save(folder / "shown")
    report = Report.load(folder / "shown")
    compared = probekit.compare(results, results, features_b="word")
    texts = [str(results), str(report), str(compared)]
    texts += [report.frame(table)["caveats"][0] for table in ("overview", "tags", "layers")]
    texts.append(compared.frame()["caveats"][0])
    return [" ".join(text.split()) for text in texts]


def edited(folder):
    return copy.deepcopy(Results.load(folder))


def test_a_twin_is_said_to_keep_the_trained_word_vectors(study, tmp_path):
    twin = edited(study / "twin-0")
    twin.data["notes"] = []  # as the first release stored it
    for text in displays(twin, tmp_path):
        assert "keeps the trained word vectors" in text
    assert "trained word vectors" not in str(Report.load(study / "base"))


@pytest.mark.parametrize(("unseen", "other"), [(0.084, "source"), (0.748, "language")])
def test_another_test_corpus_is_named_with_its_unseen_words(study, tmp_path, unseen, other):
    """The shares are those of SNLI's captions and of German news, against English web text."""
    results = edited(study / "base")
    results.data["test"]["vocabulary"] = {
        "unseen_share": unseen,
        "held_out_unseen_share": 0.052,
        "shift": 0.5,
        "shuffled_shift_mean": 0.05,
        "shuffled_shift_max": 0.1,
    }
    for text in displays(results, tmp_path):
        assert f"another {other}" in text
        assert f"{unseen:.1%} of its words are unseen" in text


def test_the_share_of_unseen_words_is_shown_even_without_a_note(study):
    results = Results.load(study / "base")
    share = results.data["test"]["vocabulary"]["unseen_share"]
    report = Report.load(study / "base")
    assert report.frame()["unseen_share"][0] == share
    for shown in results, report:
        assert f"{share:.1%}" in str(shown)
        assert "transfer" not in str(shown)


def test_notes_on_variance_and_identity_follow_the_numbers(study, tmp_path):
    results = edited(study / "base")
    results.data["test"]["matched_by_name"] = True
    results.data["variance"][-1].update(outlier_rows=3, outlier_share=0.99)
    for text in displays(results, tmp_path):
        assert "agree only by its name" in text
        assert "nearly all the variance of layer 2" in text


def test_a_skewed_task_gets_macro_f1_and_the_majoritys_share(tmp_path, study):
    sentences = [
        replace(s, pos=[tag if tag in ("NOUN", "VERB") else "X" for tag in s.pos])
        for s in generate(60, seed=1)
    ]
    corpus = write_conllu(tmp_path / "c.conllu", sentences)
    states = probekit.extract(PlantedEncoder(), corpus, tmp_path / "s.h5")
    results = quick_probe(states, tasks=["pos"], features=["noise"])
    rows = results.frame("predictions")
    macro_f1 = f1_score(rows["gold"], rows["predicted:noise"], average="macro")
    share = (rows["gold"] == "X").mean()

    texts = displays(results, tmp_path)
    assert all(f"X, has {share:.1%} of the test words" in text for text in texts)
    alone, report, compared = texts[:3]
    assert f"{macro_f1:.4f}" in alone
    assert f" {100 * macro_f1:.1f} " in report
    assert f"macro-F1 {macro_f1:.4f}" in compared
    row = Report.load(tmp_path / "shown").frame().loc[0]
    assert [row["macro_f1"], row["majority_share"]] == pytest.approx([macro_f1, share])
    assert "macro-F1" not in str(Report.load(study / "base"))


def test_a_tasks_own_min_support_holds_in_every_table(study, tmp_path):
    results = edited(study / "base")
    supports = results.frame("predictions")["gold"].value_counts()
    least = int(supports.iloc[1])
    results.data["tasks"][0]["min_support"] = least
    hidden = (supports < least).sum()
    alone, _, compared, *_ = displays(results, tmp_path)
    assert f"--min-support {least}: {hidden}." in alone
    assert f"under {least} examples: {hidden}." in compared
    rows = Report.load(tmp_path / "shown").plot_tags("pos").get_yticks()
    assert len(rows) == 1 + len(supports) - hidden


def test_results_of_the_first_releases_objective_are_told_from_todays(study, tmp_path):
    old = edited(study / "tuned")
    del old.data["settings"]["penalize_intercept"]
    old.save(tmp_path / "old")
    assert "penalised intercept" in str(old)
    assert "differ in the probe's settings" in str(probekit.compare(study / "base", old))
    assert "different settings" in str(Report.load(study / "base", tmp_path / "old"))
    assert "different settings" not in str(Report.load(study))
