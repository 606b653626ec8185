"""A GPU against the CPU. Where there is one, all other tests use it too, through ``auto``."""

import numpy as np
import pytest
import torch
from sklearn.datasets import make_classification

import probekit
from probekit.study.demo.grammar import generate
from support import VARIANTS
from tiny_models import save_tiny

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
DEVICES = "cpu", "cuda"


def assert_same_states(encoder, treebank, folder):
    cpu, cuda = (probekit.extract(encoder, treebank, folder / d, device=d) for d in DEVICES)
    assert cuda.provenance["encoder"] == cpu.provenance["encoder"]
    for layer in cpu.layers:
        np.testing.assert_allclose(cuda.layer(layer), cpu.layer(layer), rtol=1e-5, atol=1e-5)


def assert_same_weights(folder):
    first, second = (path.read_bytes() for path in folder.glob("*/weights.safetensors"))
    assert first == second


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_network_trains_alike_twice_and_gives_the_cpus_states(
    variant, toy_nli, treebank, tmp_path
):
    name, options = VARIANTS[variant]
    options = {**toy_nli, **options, "dim": 64, "epochs": 2, "device": "cuda"}
    for output in "ab":
        probekit.train_nli(name, **options, output=tmp_path / output)
    assert_same_states(tmp_path / "a", treebank, tmp_path)
    assert_same_weights(tmp_path)


def test_skip_thoughts_train_alike_twice_and_give_the_cpus_states(treebank, tmp_path):
    (text := tmp_path / "text.txt").write_text("".join(f"{s.text}\n" for s in generate(600, 0)))
    options = {"format": "tokens", "dim": 64, "word_dim": 64, "epochs": 2, "device": "cuda"}
    for output in "ab":
        probekit.train_skipthoughts(text, tmp_path / output, **options)
    assert_same_states(tmp_path / "a", treebank, tmp_path)
    assert_same_weights(tmp_path)


@pytest.mark.parametrize("family", ["bert", "gpt2", "t5"])
def test_a_transformer_gives_the_cpus_states(family, treebank, tmp_path):
    assert_same_states(save_tiny(family, tmp_path / family), treebank, tmp_path)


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


@pytest.mark.parametrize("task", ["pos", "head", "distance"])
def test_probing_repeats_itself(planted, task):
    options = {"tasks": [task], "features": ["oracle"], "device": "cuda"}
    first, second = (probekit.probe(planted, **options) for _ in range(2))
    assert first.data == second.data
