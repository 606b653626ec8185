"""Reading the released word tables, which are Python 2 pickles, without running any of them."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from probekit.runtime.errors import InputError


def _empty_array(*_: object) -> NDArray[Any]:
    return np.empty(0)  # the pickle goes on to set its shape, type and content


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        match module.replace("._core.", ".core."), name:
            case ("numpy.core.multiarray", "_reconstruct") | ("numpy", "ndarray"):
                return _empty_array
            case "numpy", "dtype":
                return np.dtype
            case "_codecs", "encode":  # how Python 3 writes bytes in Python 2's protocol
                return lambda text, _: text.encode("latin-1")
        raise pickle.UnpicklingError(f"it calls for {module}.{name}, which was not run")


def read_table(path: Path) -> NDArray[np.float32]:
    """Return (words, dim), from a plain matrix or from an object array of rows."""
    try:
        with path.open("rb") as file:
            first_version = npy.read_magic(file) == (1, 0)
            read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
            if read_header(file)[2].hasobject:
                rows = _ArrayUnpickler(file, encoding="latin1").load()
            else:
                rows = np.load(path, mmap_mode="r")
        table = np.empty((len(rows), rows[0].size), dtype=np.float32)
        for index, row in enumerate(rows):  # the released rows mix the shapes (d,) and (1, d)
            table[index] = row.reshape(table.shape[1])
    except (AttributeError, EOFError, LookupError, TypeError, ValueError, pickle.PickleError) as e:
        raise InputError(f"{path} is not a table of word vectors: {e}. Fetch it again.") from e
    return table
