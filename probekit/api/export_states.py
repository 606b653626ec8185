"""``export_states``: from a states file to one dataset for each sentence."""

import json
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import h5py
import numpy as np

from probekit.runtime.errors import InputError, check_choice
from probekit.runtime.outputs import atomic_file, check_output
from probekit.runtime.paths import PathLike, as_path
from probekit.runtime.progress import progress_bar
from probekit.states.encoding import blocks
from probekit.states.file import States
from probekit.states.hdf5 import create
from probekit.states.interchange import INDEX, LAYER_NAMES, IndexKeys


def export_states(
    states: States | PathLike,
    output: PathLike,
    *,
    layers: Sequence[str | int] | None = None,
    index: bool = True,
    force: bool = False,
) -> Path:
    """Write the layout of NeuroX, ELMo and structural-probes, and return the file's path.

    Each sentence is float32 (layers, words, dim). By default, the layers are all but ``word``.
    """
    states, path = states if isinstance(states, States) else States(states), as_path(output)
    check_output(path, force=force, inputs=[states.path])
    names = _choose_layers(states, layers)
    texts = _index(states) if index else None
    stored, spans = [states._rows(f"layers/{n}") for n in names], list(pairwise(states.offsets))
    with (
        atomic_file(path) as partial,
        create(partial) as file,
        progress_bar("Exporting", unit="sentences", total=len(spans)) as bar,
    ):
        for block in blocks(enumerate(spans), lambda item: int(item[1][1] - item[1][0])):
            rows = np.arange(block[0][1][0], block[-1][1][1])
            values = np.stack([layer.read(rows) for layer in stored], dtype=np.float32)
            for number, (start, stop) in block:
                file[str(number)] = values[:, start - rows[0] : stop - rows[0]]
            bar.update(len(block))
        if texts is not None:
            file.create_dataset(INDEX, data=[json.dumps(texts)], dtype=h5py.string_dtype())
        file.attrs[LAYER_NAMES] = json.dumps(names)
    return path


def _choose_layers(states: States, layers: Sequence[str | int] | None) -> list[str]:
    wanted = [layers] if isinstance(layers, str | int) else layers or []
    names = list(dict.fromkeys(map(str, wanted))) or [n for n in states.layers if n != "word"]
    for name in (names := names or ["word"]):
        check_choice("layer", name, states.layers, place=str(states.path))
    if len({states.layers[name] for name in names}) > 1:
        sizes = ", ".join(f"{name} ({states.layers[name]})" for name in names)
        raise InputError(
            f"{states.path}: this layout holds layers of one size, which {sizes} are not. "
            "Choose some with --layers."
        )
    return names


def _index(states: States) -> dict[str, str]:
    forms, keys, index = states.column("form"), IndexKeys(), dict[str, str]()
    for number, (start, stop) in enumerate(pairwise(states.offsets)):
        key = keys.next(text := " ".join(forms[start:stop]))
        if len(text.split()) != stop - start or key in index:
            raise InputError(
                f"{states.path}: the index joins words with spaces, so other tools would misread "
                f"sentence {states.sentence_ids()[number]} ({text[:50]!r}). Use --no-index."
            )
        index[key] = str(number)
    return index
