"""One fit on several test sets, matrices of corpora, and one encoder's probes on another's."""

import re
import shutil

import pytest

import probekit
from layered import LayeredEncoder, write_study
from probekit import InputError, Report
from support import ONE_SETTING, main_probes, quick_probe

pytestmark = pytest.mark.usefixtures("blank_tag_figures")


def accuracy(results, test, features):
    scored = results.other_tests.get(test, results)
    return main_probes(scored, "pos")[features]["accuracy"]


@pytest.fixture
def indexed(across, tmp_path):
    """The same results, as a study lists them."""
    for name, results in across.items():
        results.save(tmp_path / name)
    cells = [("aa", "bb", "bb-test"), ("aa", "news", "news"), ("bb", "aa", "aa-test")]
    keys = {
        "results": [{"corpus": name, "folder": name} for name in across],
        "transfers": [
            {"corpus": train, "test": test, "folder": f"{train}/other-tests/{folder}"}
            for train, test, folder in cells
        ],
    }
    write_study(tmp_path, [("polyglot", False, [], keys)], matrix=["aa", "bb"])
    return tmp_path


def test_printed_results_have_every_test_set(across):
    lines = str(across["aa"]).splitlines()
    start = lines.index("The same probes on 3 test sets")
    assert lines[start + 3].split() == ["features", "aa-test", "bb-test", "news"]
    row = next(line for line in lines[start:] if line.startswith("word "))
    expected = [accuracy(across["aa"], test, "word") for test in ("aa-test", "bb-test", "news")]
    assert row.split()[1:] == [f"{score:.4f}" for score in expected]


def test_each_cell_of_a_studys_matrix_is_its_own_runs(across, indexed):
    report = Report.load(indexed)
    pairs = [(train, test) for train in across for test in across]
    cells = {
        name: [100 * accuracy(across[train], f"{test}-test", name) for train, test in pairs]
        for name in ("1", "word")
    }
    assert cells["word"][1] < cells["word"][0] - 30  # no word carries over, and layer 1 does
    assert cells["1"][1] > cells["word"][1] + 30

    frame = report.frame("transfer").set_index(["train", "test"])
    assert len(frame) == 5
    assert list(100 * frame.loc[pairs, "score"]) == cells["1"]
    assert list(100 * frame.loc[pairs, "word_score"]) == cells["word"]
    assert ((frame["score_low"] < frame["score"]) & (frame["score"] < frame["score_high"])).all()

    panels = report.plot_transfer("pos").figure.axes
    assert [axes.images[0].get_array().ravel().tolist() for axes in panels] == list(cells.values())
    assert [label.get_text() for label in panels[0].get_xticklabels()] == ["aa", "bb"]

    table = str(report).split("pos across corpora: polyglot")[1].split("Test accuracy")[0]
    shown = re.findall(r"\*?\d+\.\d", table)
    scores = zip([*cells["1"], *cells["word"]], ["*", "", "", "*"] * 2, strict=True)
    assert shown == [f"{star}{score:.1f}" for score, star in scores]


def test_transfers_get_no_boards_and_a_further_set_gets_a_table(across, indexed):
    report = Report.load(indexed)
    assert list(report.frame()["corpus"]) == ["aa", "bb"]
    assert list(report.frame()["seeds"]) == [1, 1]
    table = str(report).split("pos, trained on aa")[1]
    assert re.search(r"encoder +features +aa.* news", table)
    assert f"{100 * accuracy(across['aa'], 'news', '1'):.1f}" in table


def test_results_make_the_matrix_saved_or_not(across, indexed):
    unsaved = Report(*across.values())
    assert "pos across corpora" in str(unsaved)
    saved = Report(indexed / "aa", indexed / "bb").frame("transfer")
    assert saved.equals(unsaved.frame("transfer"))
    assert sorted(saved["score"]) == sorted(Report(indexed).frame("transfer")["score"])


def test_a_missing_test_set_is_reported_and_the_rest_is_shown(indexed, caplog):
    shutil.rmtree(indexed / "aa/other-tests/news")
    assert len(Report(indexed / "aa").frame("transfer")) == 2
    assert "the report lacks that test set" in caplog.text


def test_compare_takes_a_further_test_set(across, indexed):
    results = across["aa"]
    expected = accuracy(results, "news", "1") - accuracy(results, "news", "word")
    for sides, options in [
        ([results] * 2, {}),
        ([indexed / "aa"] * 2, {}),
        (["polyglot"] * 2, {"study": indexed, "corpus": "aa"}),
    ]:
        compared = probekit.compare(*sides, test="news", features_b="word", **options)
        assert compared.frame()["difference"][0] == pytest.approx(expected)
    with pytest.raises(InputError, match="Did you mean 'news'"):
        probekit.compare(results, results, test="new")


def test_another_encoders_probes_say_so_and_keep_a_row_of_their_own(noisy_treebank, tmp_path):
    before, after = (
        probekit.extract(encoder, noisy_treebank, tmp_path / f"{encoder.info.name}.h5")
        for encoder in (
            LayeredEncoder("before", [1], commit="a" * 40, precision="float32"),
            LayeredEncoder("after", [3], seed=1, commit="b" * 40, precision="bfloat16"),
        )
    )
    own = [quick_probe(states, tasks=["pos"], grid=ONE_SETTING) for states in (before, after)]
    moved = quick_probe(before, after, tasks=["pos", "dep"], transfer=True, grid=ONE_SETTING)
    report = Report(*own, moved)
    frame = report.frame().query("task == 'pos'")
    assert list(frame["seeds"]) == [1, 1, 1]
    assert frame["encoder"].is_unique
    assert ["TRANSFER" in caveats for caveats in frame["caveats"]] == [False, False, True]
    assert set(report.frame().query("task == 'dep'")["encoder"]) == {frame["encoder"].iloc[2]}
    for shown in moved, report, probekit.compare(moved, own[1]):
        assert re.search("TRANSFER: .*states of before", str(shown))

    page = report.save(tmp_path / "page.html").read_text()
    assert "TRANSFER" in page.partition('<section id="explore">')[0]  # among the findings
    assert f"<td>{'b' * 12}</td>" in page
    assert "<td>fitted on float32; applied to bfloat16</td>" in page
