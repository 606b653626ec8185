import json
import shutil

import h5py
import numpy as np
import pytest

from probekit import InputError, States
from probekit.states.file import layer_rows


def test_the_layout_of_format_1(planted):
    with h5py.File(planted.path) as file:
        assert (file.attrs["format"], file.attrs["format_version"]) == ("probekit-states", 1)
        provenance, offsets = json.loads(file.attrs["provenance"]), file["sentences/offsets"]
        assert (offsets.dtype, offsets.shape) == (np.int64, (151,))
        assert set(file["words"]) == {"form", "pos", "tag", "head", "dep"}
        assert h5py.check_string_dtype(file["words/form"].dtype).encoding == "utf-8"
        assert list(file["layers"]) == ["word", "oracle", "noise"]
        assert (file["layers/word"].shape, file["layers/word"].dtype) == ((offsets[-1], 24), "f4")
        assert file["sentences/vector"].shape == (150, 2)
        assert file["sentences/id"][0] == b"synthetic-1"
    assert provenance["encoder"]["name"] == "planted"
    assert provenance["labels"]["pos"] == ["input"]
    assert {"python", "probekit-nlp", "torch"} <= set(provenance["versions"])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: f.attrs.pop("format"), "not a finished probekit states file"),
        (lambda f: f.attrs.modify("format_version", 2), "in format 2.*Upgrade"),
        (lambda f: f.attrs.modify("provenance", "{}"), "provenance lacks corpus"),
        (lambda f: f.pop("sentences/offsets"), "is damaged"),
        (lambda f: f["layers/noise"].resize(7, axis=0), "/layers/noise has 7 rows"),
        (lambda f: f["layers/word"].__setitem__(5, np.nan), "NaN or infinity, first in row 5"),
    ],
)
def test_a_damaged_file_is_refused(planted, tmp_path, damage, message):
    with h5py.File(shutil.copy(planted.path, tmp_path / "bad.h5"), "r+") as file:
        damage(file)
    with pytest.raises(InputError, match=f"bad.h5.*{message}"):
        States(tmp_path / "bad.h5").layer("word")


@pytest.mark.parametrize("layout", [{"chunks": (7, 24)}, {"chunks": (7, 5)}, {"compression": 1}])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_chosen_rows_are_those_of_the_whole_layer(planted, tmp_path, layout, dtype):
    whole = planted.layer("noise").astype(dtype)
    with h5py.File(shutil.copy(planted.path, tmp_path / "s.h5"), "r+") as file:
        file.create_dataset("layers/mine", data=whole, fletcher32=True, **layout)
    rows = np.array([len(whole) - 1, 6, 7, 7, 3, 500, 20, 21])
    assert np.array_equal(layer_rows(States(tmp_path / "s.h5"), "mine").read(rows), whole[rows])


def test_cut_and_foreign_files_are_refused(planted, treebank, tmp_path):
    (tmp_path / "cut.h5").write_bytes(planted.path.read_bytes()[:9999])
    with pytest.raises(InputError, match=r"cut\.h5 is damaged"):
        States(tmp_path / "cut.h5")
    with pytest.raises(InputError, match="not an HDF5 file"):
        States(treebank)
