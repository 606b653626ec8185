import json
import shutil
import statistics

import pytest

import probekit
from probekit import InputError
from probekit.runtime.outputs import exclusive
from support import main_probes

pytestmark = pytest.mark.usefixtures("cheap_study")
LSTM = {"LSTM": {"train": "lstm", "twin": False, "features": ["hidden"]}}
FILE = """\
tasks = ["pos"]
[corpora.toy]
train = "toy.conllu"
words = 150
[encoders.words]
load = "vectors:v.txt"
"""


def stamps(folder):
    files = (p for p in folder.rglob("*") if p.is_file() and "lock" not in p.name)
    return {path: path.stat().st_mtime_ns for path in files}


@pytest.fixture
def files(tmp_path, noisy_treebank, toy_nli):
    shutil.copy(noisy_treebank, tmp_path / "toy.conllu")
    shutil.copy(toy_nli["vectors"], tmp_path / "v.txt")
    (tmp_path / "s.toml").write_text(FILE)


def test_seeds_give_a_mean_and_a_spread_and_an_added_encoder_costs_only_its_own_work(
    toy_study, toy_nli, tmp_path
):
    (row,) = probekit.run_study(toy_study(LSTM, seeds=[0, 1]), tmp_path).frame().to_dict("records")
    results = map(probekit.Results.load, (tmp_path / "results").iterdir())
    probes = [main_probes(own, "pos")["hidden"] for own in results]
    models = [json.loads(p.read_text()) for p in tmp_path.glob("models/*/metrics.json")]
    assert row["seeds"] == len(probes) == len(models) == 2
    assert row["accuracy"] == pytest.approx(statistics.mean(p["accuracy"] for p in probes))
    assert row["accuracy_sd"] == pytest.approx(statistics.stdev(p["accuracy"] for p in probes))
    assert row["nli_accuracy"] == pytest.approx(statistics.mean(m["test_accuracy"] for m in models))

    before = stamps(tmp_path)
    more = {"renamed": LSTM["LSTM"], "words": {"load": f"vectors:{toy_nli['vectors']}"}}
    report = probekit.run_study(toy_study(more, seeds=[0, 1]), tmp_path)
    after = stamps(tmp_path)
    assert {p.name for p in before if before[p] != after[p]} == {"study.json", "report.html"}
    assert list(report.frame()["seeds"]) == [2, 1]


def test_steps_are_cached_by_content(run, files, tmp_path):
    assert "3 of 3 steps would run" in run("run", "s.toml", "--dry-run")[1]
    assert not (tmp_path / "s-study").exists()
    code, table, _ = run("run", "s.toml")
    assert code == 0
    before = stamps(tmp_path / "s-study")
    (tmp_path / "v.txt").touch()
    assert run("run", "s.toml")[1] == run("info", "s-study")[1] == table
    assert stamps(tmp_path / "s-study") == before

    shutil.rmtree(tmp_path / "s-study/states")
    assert "0 of 3 steps" in run("run", "s.toml", "--dry-run")[1]
    (tmp_path / "v.txt").write_text((tmp_path / "v.txt").read_text().replace("1", "2"))
    assert "2 of 3 steps" in run("run", "s.toml", "--dry-run")[1]


def test_a_failing_encoder_loses_no_other_result(run, files, tmp_path):
    (tmp_path / "bad.txt").write_text("a 1 2\nb 1 x\n")
    broken = '[encoders.broken]\nload = "vectors:bad.txt"\n[encoders.words]'
    (tmp_path / "s.toml").write_text(FILE.replace("[encoders.words]", broken))
    code, table, _ = run("run", "s.toml")
    assert code == 1
    assert "FAILED to extract broken" in table
    assert "bad.txt:2" in (tmp_path / "s-study/report.html").read_text()
    assert list(probekit.Report.load("s-study").frame()["encoder"]) == ["words"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("tasks", "taks", "s.toml: unknown key 'taks'. Did you mean 'tasks'?"),
        ("train =", "trian =", "[corpora.toy]: unknown key 'trian'. Did you mean 'train'?"),
        ('"pos"', '"poss"', "Did you mean 'pos'?"),
        ('["pos"]', '"pos"', "wrong type"),
        ("toy.conllu", "none.conllu", "none.conllu does not exist"),
        ('load = "vectors:v.txt"', 'train = "lstn"', "Did you mean 'lstm'?"),
        ('load = "vectors:v.txt"', 'train = "lstm"', "Add a table [nli]"),
        ("load =", 'pooling = "mean"\nload =', "[encoders.words]: unknown key 'pooling'"),
        ("load =", "twin = true\nload =", "has no untrained twin"),
        ("[corpora.toy]", "seeds = [1, 1]\n[corpora.toy]", "each only once"),
        ("[corpora.toy]", '[probe]\npreset = "broere"\n[corpora.toy]', "'broere2018'?"),
        ("[corpora.toy]", "[corpora.toy", "not valid TOML"),
        ("toy.conllu", "data:nothing", "data:nothing"),
    ],
)
def test_a_mistake_is_named_before_any_work(run, files, tmp_path, old, new, message):
    (tmp_path / "s.toml").write_text(FILE.replace(old, new))
    code, _, messages = run("run", "s.toml")
    assert code == 2
    assert message in messages
    assert not (tmp_path / "s-study").exists()


def test_two_corpora_are_never_taken_for_two_seeds(files, tmp_path, noisy_treebank):
    text = "\n\n".join(noisy_treebank.read_text().split("\n\n")[:20]) + "\n"
    (tmp_path / "toy.conllu").write_text(text)
    (tmp_path / "labels.conllu").write_text(text.replace("\tVERB\t", "\tNOUN\t"))
    (tmp_path / "others.conllu").write_text(text.replace("\tnsubj\t", "\tobj\t"))
    names = ["toy", "labels", "others"]
    corpora = (f'corpora.{n} = {{ train = "{n}.conllu", test = "toy.conllu" }}\n' for n in names)
    (tmp_path / "s.toml").write_text(
        f'tasks = ["pos"]\n{"".join(corpora)}encoders.v.load = "vectors:v.txt"'
    )
    frame = probekit.run_study(tmp_path / "s.toml", tmp_path / "out").frame()
    assert (list(frame["corpus"]), set(frame["seeds"])) == (names, {1})


def test_the_page_follows_results_that_were_made_again_but_a_newer_study_is_kept(
    run, files, tmp_path
):
    run("run", "s.toml")
    shutil.rmtree(tmp_path / "s-study/results")
    (tmp_path / "s-study/report.html").write_text("stale")
    run("run", "s.toml")
    assert "Side by side" in (tmp_path / "s-study/report.html").read_text()
    (tmp_path / "s-study/study.json").write_text(
        '{"format": "probekit-study", "format_version": 9}'
    )
    assert "is in format 9" in run("run", "s.toml")[2]


def test_a_path_from_the_working_folder_is_refused(run, files, tmp_path):
    (tmp_path / "checkpoint").mkdir()
    (tmp_path / "sub").mkdir()
    text = FILE.replace("toy.", "../toy.").replace("vectors:v.txt", "hf:checkpoint")
    (tmp_path / "sub/s.toml").write_text(text)
    assert "checkpoint is in the working folder" in run("run", "sub/s.toml")[2]


def test_a_folder_in_use_is_refused(files, tmp_path):
    with exclusive(tmp_path / "out"), pytest.raises(InputError, match="Another probekit"):
        probekit.run_study(tmp_path / "s.toml", tmp_path / "out")


def test_another_packages_encoder_and_task_run_in_a_study(manual_package, tmp_path):
    study = {
        "tasks": ["head-side"],
        "corpora": {"toy": {"train": "corpus.conllu"}},
        "encoders": {"mine": {"load": "letters"}},
    }
    (row,) = probekit.run_study(study, tmp_path / "out").frame().to_dict("records")
    direct = probekit.probe("letters.h5", tasks=["head-side"]).data["probes"][-1]
    assert (row["task"], row["accuracy"]) == ("head-side", direct["accuracy"])
