"""A GPU against the CPU. Where there is one, all other tests use it too, through ``auto``.

Some CUDA sums have no fixed order, so nothing here asks for equal bits.
"""

import numpy as np
import pytest
import torch
from sklearn.datasets import make_classification

import probekit
from probekit.study.demo.grammar import generate
from support import VARIANTS, main_probes, quick_probe
from tiny_models import save_tiny

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
DEVICES = "cpu", "cuda"


@pytest.fixture(autouse=True)
def _full_float32():
    """By default, cuDNN's LSTMs multiply in TF32, which keeps three decimal digits."""
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


def extract_on_both(encoder, treebank, folder, **options):
    return [
        probekit.extract(encoder, treebank, folder / f"{number}.h5", device=device, **options)
        for number, device in enumerate(DEVICES)
    ]


def assert_same_states(encoder, treebank, folder):
    cpu, cuda = extract_on_both(encoder, treebank, folder)
    assert cuda.provenance["encoder"] == cpu.provenance["encoder"]
    for layer in cpu.layers:
        np.testing.assert_allclose(cuda.layer(layer), cpu.layer(layer), rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(cuda.sentence_vectors(), cpu.sentence_vectors(), 1e-5, 1e-5)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_network_learns_and_gives_the_cpus_states(variant, toy_nli, treebank, tmp_path):
    name, options = VARIANTS[variant]
    trees = {"trees": "file"} if "spinn" in name else {}
    schedule = {"epochs": 12, "lr": 0.01, "lr_decay": 0.3}
    metrics = probekit.train_nli(
        name, **toy_nli, **options, **trees, **schedule, device="cuda", output=tmp_path / "model"
    )
    assert metrics["test_accuracy"] >= 0.95
    assert_same_states(tmp_path / "model", treebank, tmp_path)


def test_skip_thoughts_learn_as_on_the_cpu_and_give_its_states(treebank, tmp_path):
    text = tmp_path / "text.txt"
    text.write_text("".join(f"{s.text}\n" for s in generate(600, 0)))
    options = {"format": "tokens", "dim": 64, "word_dim": 64, "epochs": 2, "dropout": 0}
    cpu, cuda = (
        probekit.train_skipthoughts(text, tmp_path / f"model{number}", **options, device=device)
        for number, device in enumerate(DEVICES)
    )
    assert cuda["perplexity"] == pytest.approx(cpu["perplexity"], rel=1e-3)
    assert_same_states(tmp_path / "model1", treebank, tmp_path)


@pytest.mark.parametrize("family", ["bert", "gpt2", "t5"])
def test_a_transformer_gives_the_cpus_states(family, treebank, tmp_path):
    assert_same_states(save_tiny(family, tmp_path / family), treebank, tmp_path)


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_half_precision_differs_from_the_cpus_by_rounding(precision, treebank, tmp_path):
    encoder = save_tiny("bert", tmp_path / "bert")
    cpu, cuda = extract_on_both(encoder, treebank, tmp_path, precision=precision)
    rounding = 4 * torch.finfo(getattr(torch, precision)).eps
    for layer in cpu.layers:
        difference = np.linalg.norm(cuda.layer(layer) - cpu.layer(layer))
        assert difference <= rounding * np.linalg.norm(cpu.layer(layer))


@pytest.mark.parametrize("probe", ["ovr", "softmax"])
@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_the_solver_finds_the_cpus_weights(penalty, probe):
    x, y = make_classification(
        3000, 40, n_informative=20, n_redundant=0, n_classes=5, random_state=0
    )
    options = {"penalties": [penalty], "Cs": [0.1], "probe": probe}
    cpu, cuda = (
        probekit.LogisticProbeCV(**options, device=d).fit(x.astype(np.float32), y) for d in DEVICES
    )
    assert cuda.converged_
    np.testing.assert_allclose(cuda.coef_, cpu.coef_, atol=5e-3)


@pytest.mark.parametrize(
    ("task", "metric"), [("pos", "accuracy"), ("head", "accuracy"), ("distance", "uuas")]
)
def test_a_probe_scores_as_on_the_cpu(planted, task, metric):
    cpu, cuda = (
        main_probes(quick_probe(planted, tasks=[task], features=["oracle"], device=device), task)
        for device in DEVICES
    )
    for features in "word", "oracle":
        expected = {**cpu[features]["metrics"], "accuracy": cpu[features]["accuracy"]}
        found = {**cuda[features]["metrics"], "accuracy": cuda[features]["accuracy"]}
        assert found[metric] == pytest.approx(expected[metric], abs=0.02)
