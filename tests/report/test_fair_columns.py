"""What the states and training add, seeds from loose folders, and the correlation with NLI."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import bootstrap, spearmanr
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import probekit
from probekit import EncoderInfo, Encoding, InputError
from probekit.results.inference import spearman_interval
from support import ONE_SETTING, features, main_probes, quick_probe, vector

pytestmark = pytest.mark.usefixtures("blank_pictures", "blank_tag_figures")


class Narrow:
    """Its few states tell of the tag before, and nothing of the word. Its twin's are noise."""

    def __init__(self, seed=0, *, untrained=False, noise=1.0, **info):
        self.key = f"{seed} {untrained} {noise}"
        self.signal = 0 if untrained else 1 / noise
        settings = {"untrained": untrained, **info.pop("settings", {})}
        name = f"{'untrained ' * untrained}narrow {seed}"
        self.info = EncoderInfo(
            name=name, layers=["word", "state"], settings=settings, weights_hash=self.key, **info
        )

    def encode(self, sentences):
        words = [vector(word.lower()) for s in sentences for word in s.words]
        states = [
            3 * self.signal * vector(before, 6) + vector(f"{self.key} {s.id} {place}", 6)
            for s in sentences
            for place, before in enumerate(["start", *s.pos[:-1]])
        ]
        layers = {"word": np.array(words), "state": np.array(states)}
        return Encoding(layers=layers, sentences=np.ones((len(sentences), 1)))


@pytest.fixture(scope="module")
def probed(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fair")

    samples = {split: folder / f"{split}.conllu" for split in ("dev", "test")}
    for split, sample in samples.items():
        probekit.annotate(data / f"ewt/en_ewt-ud-{split}.conllu.gz", sample, words=1500)

    def probe(name, encoder):
        train, test = (
            probekit.extract(encoder, sample, folder / f"{name}-{split}.h5")
            for split, sample in samples.items()
        )
        options = {"tasks": ["pos"], "grid": replace(ONE_SETTING, widenings=0), "with_word": True}
        return quick_probe(train, test, output=folder / name, **options), train, test

    probe.folder = folder
    return probe


@pytest.fixture(scope="module")
def pair(probed):
    return probed("own", Narrow()), probed("twin", Narrow(untrained=True))


def right(train, test, feature_set):
    probe = make_pipeline(
        StandardScaler(), OneVsRestClassifier(LogisticRegression(C=0.1, tol=1e-6))
    )
    probe.fit(features(train, feature_set), train.column("pos"))
    return probe.predict(features(test, feature_set)) == test.column("pos")


def test_the_fair_columns_are_scikit_learns_with_scipys_paired_interval(pair):
    (own, *states), (twin, *twin_states) = pair
    report = probekit.Report(own, twin)
    row, twins_row = (row for _, row in report.frame().iterrows())
    assert (row.features, row.width) == ("state", 6)
    assert row.accuracy < main_probes(own, "pos")["word"]["accuracy"]  # and yet they add to it
    lengths = np.diff(states[1].offsets)
    sentences = np.repeat(np.arange(len(lengths)), lengths)
    for column, first, second in (
        ("states_add", right(*states, "word+state"), right(*states, "word")),
        ("training_adds", right(*states, "state"), right(*twin_states, "state")),
    ):
        gains = np.bincount(sentences, 100.0 * first - 100.0 * second), np.bincount(sentences)
        interval = bootstrap(
            gains,
            lambda gain, words, axis: gain.sum(axis) / words.sum(axis),
            paired=True,
            method="percentile",
            rng=0,
        ).confidence_interval
        assert row[column] == pytest.approx(gains[0].sum() / len(first), abs=0.15)
        assert (row[f"{column}_low"], row[f"{column}_high"]) == pytest.approx(interval, abs=0.35)
        assert interval.low > 0
    assert twins_row.states_add_low < 0.1
    assert np.isnan(twins_row.training_adds)
    assert "What is added, for pos" in str(report)


@pytest.mark.usefixtures("pair")
def test_the_word_with_the_states_is_never_the_best_layer(probed):
    stored = probekit.Results.load(probed.folder / "own")
    probes = main_probes(stored, "pos")
    assert probes["word+state"]["cv_mean"] > probes["state"]["cv_mean"]
    assert stored.data["tasks"][0]["headline"] == "state"
    assert set(probekit.Report(stored).frame("layers").layer) <= {"state"}


def test_declared_seeds_are_one_row_with_their_mean(probed, pair, run):
    (own, *_), (twin, *_) = pair
    second, *_ = probed("second", Narrow(1))
    apart = probekit.Report(own, second).frame()
    together = probekit.Report(own, seeds={"N": [own, second, twin]}).frame()
    assert (list(together.encoder), list(together.seeds)) == (["N", "N"], [2, 1])
    assert together.accuracy[0] == pytest.approx(apart.accuracy.mean())
    assert together.accuracy_sd[0] == pytest.approx(apart.accuracy.std())
    assert together.states_add[0] == pytest.approx(apart.states_add.mean())
    folders = ",".join(str(probed.folder / name) for name in ("own", "second"))
    code, output, _ = run("report", "--seeds", f"N={folders}")
    assert code == 0
    assert f"{100 * apart.accuracy.mean():.1f} \N{PLUS-MINUS SIGN}" in output

    with pytest.raises(InputError, match="pos twice for the same weights"):
        probekit.Report(seeds={"N": [own, probed.folder / "own"]})
    other, *_ = probed("other", Narrow(2, settings={"dim": 7}))
    with pytest.raises(InputError, match="The seeds of N differ in dim"):
        probekit.Report(seeds={"N": [own, other]})
    assert "lacks a name or its folders" in run("report", "--seeds", "N")[2]


def test_the_correlation_is_scipys(probed):
    accuracies = [0.7, 0.8, 0.6, 0.65, 0.5]
    results = [
        probed(f"noisy{n}", Narrow(n, noise=2.0**n, nli_accuracy=accuracy))[0]
        for n, accuracy in enumerate(accuracies)
    ]
    report = probekit.Report(results)
    (row,) = report.frame("correlations").itertuples()
    assert row.spearman == pytest.approx(spearmanr(accuracies, report.frame().rer).statistic)
    assert -1 < row.low < 0 < row.spearman < row.high < 1


@pytest.mark.parametrize("pearson", [0, 0.5, 0.8])
def test_the_correlations_interval_covers_the_truth(pearson):
    truth = 6 / np.pi * np.arcsin(pearson / 2)
    covariance = [[1, pearson], [pearson, 1]]
    draws = np.random.default_rng(0).multivariate_normal([0, 0], covariance, (2000, 12))
    ranks = draws.argsort(1).argsort(1) - 5.5
    found = ranks.prod(2).sum(1) / (ranks[..., 0] ** 2).sum(1)
    intervals = [spearman_interval(spearman, 12) for spearman in found]
    covered = [low is not None and low < truth < high for low, high in intervals]
    assert 0.93 < np.mean(covered) < 0.98
