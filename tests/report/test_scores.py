"""Tasks whose headline is span F1, R² or AUROC."""

import csv
import re
from collections import defaultdict

import numpy as np
import pytest
from scipy.stats import bootstrap, permutation_test, spearmanr
from seqeval.metrics import classification_report, f1_score
from seqeval.metrics.sequence_labeling import get_entities
from sklearn.metrics import r2_score

import probekit
from layered import NAMED, touch_all, write_study
from probekit import InputError, Report, Results
from probekit.api.results import findings_of
from probekit.probes.settings import Grid
from probekit.results.error_analysis import ErrorAnalysis
from probekit.results.scores import swap_test
from support import PlantedEncoder, main_probes, quick_probe

pytestmark = pytest.mark.usefixtures("blank_tag_figures")


@pytest.fixture(scope="module")
def report(scored):
    return Report(scored)


@pytest.fixture(scope="module")
def real(data, tmp_path_factory):
    """Entities in English web text, from a random vector for each word."""
    path = tmp_path_factory.mktemp("real") / "ner.h5"
    corpus = data / "ner/en_ewt-ud-dev.iob2.gz"
    states = probekit.extract(PlantedEncoder(), corpus, path, words=5000)
    return quick_probe(
        states, tasks=["ner=entities:ner"], features=["word+prev"], grid=Grid(Cs=[1])
    )


def column(results, task, name):
    """Return a column of the predictions, as a list for each test sentence."""
    sentences = defaultdict(list)
    for row in results.predictions:
        if row["task"] == task:
            sentences[int(row["sentence"])].append(row[name])
    return sentences


def span_counts(results, task, features):
    """Count seqeval's right, and guessed or gold, spans of each distinct sentence."""
    texts = findings_of(results).sentences
    guesses = column(results, task, f"predicted:{features}")
    counts = defaultdict(lambda: np.zeros(2))
    for number, gold in column(results, task, "gold").items():
        wanted, guessed = set(get_entities(gold)), set(get_entities(guesses[number]))
        counts[tuple(texts[number])] += len(wanted & guessed), len(wanted) + len(guessed)
    return np.array(list(counts.values()))


def assert_difference_is_scipys(row, a, b):
    both = np.concatenate([a, b])

    def gain(first, second, axis=-1):
        totals = (both[rows.astype(int)].sum(-2) for rows in (first, second))
        ours, theirs = (2 * total[..., 0] / total[..., 1] for total in totals)
        return ours - theirs

    rows = np.arange(len(a)), len(a) + np.arange(len(a))
    options = {"n_resamples": 3000, "random_state": 0}
    found = bootstrap(rows, gain, paired=True, method="percentile", **options)
    test = permutation_test(rows, gain, permutation_type="samples", **options)
    assert row["difference"] == pytest.approx(gain(*rows))
    interval = row["difference_low"], row["difference_high"]
    assert interval == pytest.approx(found.confidence_interval, abs=found.standard_error / 3)
    assert row["difference_p"] == pytest.approx(test.pvalue, abs=0.04)


def test_a_difference_in_span_f1_is_seqevals_and_scipys(scored, report):
    row = probekit.compare(*scored, tasks=NAMED).frame().loc[0]
    assert_difference_is_scipys(row, *(span_counts(results, NAMED, "2") for results in scored))
    layers = report.frame("layers").set_index(["task", "encoder", "layer"])
    tested = layers.loc[NAMED, "hazy", "2"]
    assert -tested["points"] / 100 == pytest.approx(row["difference"])
    assert tested["p"] == pytest.approx(row["difference_p"], abs=0.01)  # from other flips


def test_span_scores_on_real_text_are_seqevals(real):
    lookup = "most-frequent-tag"
    row = probekit.compare(real, real, features_a=lookup).frame().loc[0]
    counts = (span_counts(real, "ner", features) for features in (lookup, "word+prev"))
    assert_difference_is_scipys(row, *counts)

    gold, guesses = (list(column(real, "ner", c).values()) for c in ("gold", f"predicted:{lookup}"))
    expected = classification_report(gold, guesses, output_dict=True, zero_division=0)
    assert 0 < row["score_a"] == pytest.approx(f1_score(gold, guesses))
    for score in ErrorAnalysis(findings_of(real), "ner").by_span_type(lookup):
        theirs = expected[score.type or "micro avg"]
        ours = [score.precision or 0, score.recall, score.f1, score.support]
        assert ours == pytest.approx(list(theirs.values()))


def test_the_swap_test_is_scipys_exact_test():
    random = np.random.default_rng(0)
    gold = random.integers(1, 4, 10)
    right = random.binomial(gold, [[0.9], [0.4]])
    counts = np.stack([right, right + random.integers(0, 3, right.shape), [gold, gold]], axis=-1)
    both = np.concatenate(counts)

    def gain(first, second, axis):
        a, b = (both[rows.astype(int)].sum(-2) for rows in (first, second))
        return 2 * a[..., 0] / a[..., 1:].sum(-1) - 2 * b[..., 0] / b[..., 1:].sum(-1)

    exact = permutation_test([range(10), range(10, 20)], gain, permutation_type="samples").pvalue
    assert 0.01 < exact < 0.5
    counts = counts.transpose(1, 0, 2).astype(float)
    assert swap_test(counts, [(0, 1), (0, 0)], seed=0) == pytest.approx([exact, 1], abs=0.01)


def test_r2_and_spearman_are_scikit_learns_and_scipys(scored, report):
    rows = report.frame().query("task == 'share'").to_dict("records")
    for results, row in zip(scored, rows, strict=True):
        predictions = results.frame("predictions").query("task == 'share'")
        guesses = predictions[f"predicted:{row['features'].removeprefix('layer ')}"].astype(float)
        gold = predictions["gold"].astype(float)
        assert row["r2"] == row["score"] == pytest.approx(r2_score(gold, guesses))
        assert row["spearman"] == pytest.approx(spearmanr(gold, guesses).statistic)
    compared = probekit.compare(*scored, tasks="share")
    (row,) = compared.frame().to_dict("records")
    assert row["difference"] == pytest.approx(rows[0]["r2"] - rows[1]["r2"])
    assert row["difference_low"] < row["difference"] < row["difference_high"]
    assert "A minus B: R²" in str(compared)


@pytest.mark.parametrize(
    ("task", "metric", "title"),
    [(NAMED, "span_f1", "span F1"), ("share", "r2", "R²"), ("coref", "auroc", "AUROC")],
)
def test_the_headline_leads_with_the_stored_interval(scored, report, task, metric, title):
    results = scored[0]
    row = report.frame().set_index(["task", "encoder"]).loc[task, "clear"]
    stored = main_probes(results, task)[row["features"].removeprefix("layer ")]["metrics"]
    keys = [metric, f"{metric}_low", f"{metric}_high"]
    assert list(row[keys]) == pytest.approx([stored[key] for key in keys])

    score, low, high = (re.escape(f"{100 * stored[key]:.1f}") for key in keys)
    assert re.search(rf"{row['features']} +{score} +\[{low}, {high}\]", str(report))
    for shown in results, report:
        assert re.search(rf"features +{title}", str(shown))
        assert not re.search("features +accuracy", str(shown))
    assert f"{row['features']}: {title} {stored[metric]:.4f}" in str(probekit.compare(*scored))
    assert report.plot_layers(task).get_ylabel() == f"test {title} (%)"
    assert report.plot_overview(task).lines[0].get_xdata()[0] == 100 * stored[metric]


def test_errors_never_pass_for_auroc(scored, report):
    results = Results({**scored[0].data}, scored[0].predictions)
    results.data["tasks"] = results.data["tasks"][2:]
    assert "RER over word" not in str(results)
    assert "error reduction" not in str(Report(results))
    compared = probekit.compare(*scored, tasks="coref")
    for shown in results, Report(results), compared:
        assert "Judge this task by AUROC" in str(shown)
    for table in compared.frame(), report.frame(), report.frame("tags"), report.frame("layers"):
        assert list(table.caveats.str.contains("by AUROC")) == list(table.task == "coref")
    assert "judge by AUROC" in results.plot_tags("coref").get_xlabel()


def test_a_number_in_place_of_a_name_is_refused(scored):
    results = scored[0]
    for method in results.confusion, results.figure, results.frame:
        with pytest.raises(InputError, match="cannot be of type int"):
            method(3)
    with pytest.raises(InputError, match="`tag` cannot be of type int"):
        results.contrasts("coref", 1)


def test_auroc_stands_beside_the_accuracy_of_any_two_classes(scored):
    results = Results({**scored[0].data}, scored[0].predictions)
    results.data["tasks"] = [{**results.data["tasks"][2], "metric": "accuracy"}]
    auroc = main_probes(results, "coref")["2"]["metrics"]["auroc"]
    for shown, written in (results, f"{auroc:.4f}"), (Report(results), f" {100 * auroc:.1f} "):
        assert re.search("features +accuracy +macro-F1 +AUROC", str(shown))
        assert written in str(shown)


def test_seeds_are_averaged_and_differences_are_those_of_the_means(scored, tmp_path):
    for name, results in zip("ab", scored, strict=True):
        results.save(tmp_path / name)
    write_study(tmp_path, [("both", False, ["a", "b"]), ("one", False, ["a"])])
    layers = Report.load(tmp_path).frame("layers").set_index(["task", "layer", "encoder"])
    for task in NAMED, "share":
        both, one = (layers.loc[task, "2", name] for name in ("both", "one"))
        assert one["points"] == pytest.approx(100 * (one["score"] - both["score"]))
    assert np.isnan(layers.loc["coref", "2", "both"]["auroc_low"])  # each seed has its own


def test_a_tasks_name_stays_text_and_stays_in_the_folder(report, tmp_path, monkeypatch):
    page = report.save(tmp_path / "page.html").read_text()  # maths in a title would raise
    assert "<i>" not in page
    assert re.search(r"<sub>1</sub></mark>.*<sub>2</sub></mark>", page, re.DOTALL)
    assert "<h3>Trees</h3>" not in page  # whose Spearman is another
    monkeypatch.setattr("probekit.report.picture.Picture.save", touch_all)
    files = report.export(tmp_path / "out")
    assert all(re.fullmatch(r"[\w-]+\.\w+", path.name, re.ASCII) for path in files)
    assert set(files) == set((tmp_path / "out").iterdir())
    overview = next(path for path in files if path.name.startswith("overview"))
    latex = "".join(path.read_text() for path in files if path.match("overview*.tex"))
    assert r"\$\textbackslash{}nope\$\&\_" in latex
    assert "R$^2$" in latex
    with overview.with_suffix(".csv").open(encoding="utf-8") as file:
        assert next(csv.DictReader(file))["task"] == NAMED


def test_errors_starts_with_the_spans_and_numbers_a_pairs(scored, run):
    scored[1].save("r")
    assert "the spans whose ends and type are right" in run("errors", "r")[1].splitlines()[0]
    assert re.search(r"\[\[\w+\]\]1 .*\[\[\w+\]\]2", run("errors", "r", "--task", "coref")[1])
    assert "no tags to confuse" in run("errors", "r", "--task", "share")[2]


def test_one_name_for_two_kinds_of_task_is_never_one_task(scored):
    other = Results({**scored[1].data}, scored[1].predictions)
    other.data["tasks"] = [{**other.data["tasks"][0], "metric": "accuracy"}]
    with pytest.raises(InputError, match="names different tasks"):
        probekit.compare(scored[0], other)
