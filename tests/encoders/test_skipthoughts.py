import io
import pickle
import struct
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest
import torch

import probekit
from probekit import InputError
from probekit.encoders.skipthoughts import load
from support import sentence

# Line i names row i. "dog" comes twice, and two words hold line breaks other than \n.
LINES = ["<eos>", "UNK", "the", "dog", "a\x85b", "", "c\rd", "The", "dog\u00a0", "café"]
ROWS = {"the": 2, "The": 7, "dog": 8, "café": 9, "a\x85b": 4}
DIM, HIDDEN = 5, {"uni": 6, "bi": 3}
SENTENCES = [sentence(s) for s in ["The dog", "café", "the Dog a\x85b dog the", "dog the café"]]


class Python2Pickler(pickle._Pickler):
    """Writes bytes as Python 2 wrote its strings, which only latin1 can read back."""

    def save_bytes(self, data):
        self.write(pickle.BINSTRING + struct.pack("<i", len(data)) + data)

    dispatch: ClassVar = {**pickle._Pickler.dispatch, bytes: save_bytes}


def write_pickled_npy(path, rows):
    content = io.BytesIO()
    Python2Pickler(content, protocol=2).dump(rows)
    with path.open("wb") as file:
        header = {"descr": "|O", "fortran_order": False, "shape": (len(rows),)}
        np.lib.format.write_array_header_1_0(file, header)
        file.write(content.getvalue().replace(b"numpy._core.", b"numpy.core."))


@pytest.fixture
def released(tmp_path):
    """Write a small model in the released format, and return its arrays."""
    random, arrays = np.random.default_rng(0), {}
    (tmp_path / "dictionary.txt").write_bytes("".join(f"{w}\n" for w in LINES).encode())
    for part, h in HIDDEN.items():
        table = random.normal(size=(len(LINES), DIM)).astype(np.float32)
        rows = np.empty(len(table), dtype=object)
        for index, row in enumerate(table):
            rows[index] = row[None] if index % 2 else row
        write_pickled_npy(tmp_path / f"{part[0]}table.npy", rows)
        shapes = {
            "W": (DIM, 2 * h),
            "U": (h, 2 * h),
            "b": 2 * h,
            "Wx": (DIM, h),
            "Ux": (h, h),
            "bx": h,
        }
        weights = {
            f"{prefix}_{key}": random.normal(size=shape).astype(np.float32)
            for prefix in (["encoder", "encoder_r"] if part == "bi" else ["encoder"])
            for key, shape in shapes.items()
        }
        np.savez(tmp_path / f"{part}_skip.npz", **weights, decoder_f_W=np.zeros(3))
        arrays[part] = table, weights
    return arrays


def gru(inputs, weights, prefix):
    W, U, b, Wx, Ux, bx = (weights[f"{prefix}_{k}"] for k in ["W", "U", "b", "Wx", "Ux", "bx"])
    h, states = np.zeros(len(bx)), []
    for x in inputs:
        r, u = np.split(1 / (1 + np.exp(-(x @ W + b + h @ U))), 2)
        n = np.tanh(x @ Wx + bx + r * (h @ Ux))
        h = u * h + (1 - u) * n
        states.append(h)
    return np.array(states)


def unit(x):
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


def by_the_equations(arrays, words):
    rows = [ROWS.get(word, 1) for word in words]
    (utable, uni_weights), (btable, bi_weights) = arrays["uni"], arrays["bi"]
    uni = gru(utable[rows], uni_weights, "encoder")
    forward = gru(btable[rows], bi_weights, "encoder")
    backward = gru(btable[rows][::-1], bi_weights, "encoder_r")[::-1]
    return {
        "word": utable[rows],
        "uni": unit(uni),
        "bi": unit(np.hstack([forward, backward])),
        "sentence": np.hstack([unit(uni[-1]), unit(np.hstack([forward[-1], backward[0]]))])[None],
    }


def open_model(folder, seed=0, **options):
    return load(str(folder), device=torch.device("cpu"), seed=seed, **options)


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [3, 0, 2, 1], [2], [1]])
def test_states_follow_the_equations_in_any_batch(tmp_path, released, order):
    batch = [SENTENCES[index] for index in order]
    encoding = open_model(tmp_path).encode(batch)
    for name, actual in {**encoding.layers, "sentence": encoding.sentences}.items():
        expected = np.vstack([by_the_equations(released, s.words)[name] for s in batch])
        np.testing.assert_allclose(actual, expected, atol=1e-5)
    assert encoding.unknown_words == order.count(2)


def test_with_eos_the_sentence_is_read_one_word_further(tmp_path, released, monkeypatch):
    monkeypatch.setitem(ROWS, "<eos>", 0)
    encoding = open_model(tmp_path, eos=True).encode(SENTENCES)
    expected = [by_the_equations(released, [*s.words, "<eos>"]) for s in SENTENCES]
    for name, actual in encoding.layers.items():
        np.testing.assert_allclose(actual, np.vstack([e[name][:-1] for e in expected]), atol=1e-5)
    vectors = np.vstack([e["sentence"] for e in expected])
    np.testing.assert_allclose(encoding.sentences, vectors, atol=1e-5)


@pytest.mark.parametrize("norm", ["unit", "none"])
def test_broeres_backward_states_stay_in_the_order_they_were_made(tmp_path, released, norm):
    (table, weights), expected = released["bi"], []
    for s in SENTENCES:
        x = table[[ROWS.get(word, 1) for word in s.words]]
        expected.extend(np.hstack([gru(x, weights, "encoder"), gru(x[::-1], weights, "encoder_r")]))
    actual = open_model(tmp_path, backward="broere", norm=norm).encode(SENTENCES).layers["bi"]
    np.testing.assert_allclose(actual, unit(expected) if norm == "unit" else expected, atol=1e-5)


def test_a_converted_folder_is_the_same_encoder_and_maps_its_tables(tmp_path, released, run):
    assert run("convert", tmp_path, "-o", "converted")[0] == 0
    before, after = open_model(tmp_path), open_model(tmp_path / "converted")
    assert (before.info.weights_hash, before.info.settings) == (
        after.info.weights_hash,
        after.info.settings,
    )
    np.testing.assert_equal(after.encode(SENTENCES).layers, before.encode(SENTENCES).layers)
    assert isinstance(after._model.tables["uni"].base, np.memmap)


def test_another_table_of_the_same_shape_is_refused(tmp_path, released):
    probekit.convert_skipthoughts(tmp_path, folder := tmp_path / "converted")
    (folder / "bi.npy").replace(folder / "uni.npy")
    np.save(folder / "bi.npy", np.load(folder / "uni.npy"))
    with pytest.raises(InputError, match=r"uni\.npy.*not the table"):
        open_model(folder)


def test_extraction_by_name(tmp_path, released, treebank):
    states = probekit.extract(f"skipthoughts:{tmp_path}", treebank, tmp_path / "s.h5")
    assert states.layers == {"word": 5, "uni": 6, "bi": 6}
    assert states.provenance["encoder"]["headline"] == ["uni+bi"]
    last = slice(states.offsets[-2], None)
    expected = by_the_equations(released, states.column("form")[last])
    np.testing.assert_allclose(states.layer("bi")[last], expected["bi"], atol=1e-5)


@pytest.mark.parametrize(("kept", "gone"), [("uni", "bi"), ("bi", "uni")])
def test_one_half_loads_alone(tmp_path, released, kept, gone):
    whole, chosen = open_model(tmp_path), open_model(tmp_path, variant=kept)
    (tmp_path / f"{gone}_skip.npz").unlink()
    with pytest.raises(InputError, match=f"lacks {gone}_skip.npz"):
        open_model(tmp_path)
    (tmp_path / f"{gone[0]}table.npy").unlink()
    half = open_model(tmp_path)
    assert half.info == chosen.info
    assert (half.info.layers, half.info.headline) == (["word", kept], [kept])
    layers = half.encode(SENTENCES).layers
    np.testing.assert_array_equal(layers[kept], whole.encode(SENTENCES).layers[kept])
    np.testing.assert_array_equal(layers["word"][0], released[kept][0][ROWS["The"]])


def test_the_untrained_twin_keeps_the_words_and_follows_the_seed(tmp_path, released):
    trained = open_model(tmp_path)
    twin, same, other = (open_model(tmp_path, seed, untrained=True) for seed in (1, 1, 2))
    assert trained.info.weights_hash != twin.info.weights_hash != other.info.weights_hash
    assert twin.info.weights_hash == same.info.weights_hash
    a, b = trained.encode(SENTENCES).layers, twin.encode(SENTENCES).layers
    np.testing.assert_array_equal(a["word"], b["word"])
    assert not np.allclose(a["uni"], b["uni"], atol=0.1)


def test_a_table_that_holds_code_is_refused_unrun(tmp_path, released):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    np.save(tmp_path / "utable.npy", np.array([Touch()] * len(LINES)))
    with pytest.raises(InputError, match=r"utable\.npy is not a table.*not run"):
        open_model(tmp_path)
    with pytest.raises(InputError, match="not run"):
        probekit.convert_skipthoughts(tmp_path, tmp_path / "converted")
    assert not (tmp_path / "ran").exists()


def test_files_that_do_not_match_are_named(tmp_path, released):
    np.save(tmp_path / "utable.npy", np.zeros((len(LINES) - 1, DIM)))
    with pytest.raises(InputError, match=r"9 rows, but dictionary\.txt has 10 lines"):
        open_model(tmp_path)
    np.save(tmp_path / "utable.npy", np.zeros((len(LINES), DIM + 1)))
    with pytest.raises(InputError, match=r"encoder_W has the shape \(5, 12\)"):
        open_model(tmp_path)


@pytest.mark.parametrize("name", ["btable.npy", "bi_skip.npz"])
def test_a_cut_file_is_named(tmp_path, released, name):
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:300])
    with pytest.raises(InputError, match=f"{name} is not"):
        open_model(tmp_path)


def test_a_frozen_folder_keeps_the_variant(tmp_path, released, toy_nli, treebank):
    files, folder = {key: toy_nli[key] for key in ("train", "dev", "test")}, tmp_path / "frozen"
    metrics = probekit.train_nli(
        f"skipthoughts:{tmp_path}", freeze=True, variant="bi", **files, epochs=1, output=folder
    )
    states = probekit.extract(folder, treebank, tmp_path / "s.h5")
    assert list(states.layers) == ["word", "bi"]
    assert states.provenance["encoder"]["nli_accuracy"] == metrics["test_accuracy"]
    twin = probekit.extract(folder, treebank, tmp_path / "twin.h5", untrained=True)
    assert list(twin.layers) == ["word", "bi"]
    assert twin.provenance["encoder"]["nli_accuracy"] is None
