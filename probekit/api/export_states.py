"""``export_states``: from a states file to one dataset for each sentence."""

from collections.abc import Sequence
from pathlib import Path

from probekit.models.sites import layer_names
from probekit.runtime.errors import InputError, argument, check_choice
from probekit.runtime.outputs import check_output
from probekit.runtime.paths import PathLike, as_path
from probekit.runtime.progress import progress_bar
from probekit.states.file import States
from probekit.states.interchange import write_by_sentence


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
    if not isinstance(states, States):
        states = States(states)
    path = as_path(output)
    check_output(path, force=force, inputs=[states.path])
    names = _choose_layers(states, layer_names(layers))
    with progress_bar("Exporting", unit="sentences", total=len(states.offsets) - 1) as bar:
        write_by_sentence(path, states, names, with_index=index, on_block=bar.update)
    return path


def _choose_layers(states: States, wanted: Sequence[str]) -> list[str]:
    contextual = [name for name in states.layers if name != "word"]
    names = list(dict.fromkeys(wanted)) or contextual or ["word"]
    for name in names:
        check_choice("layer", name, states.layers, place=str(states.path))
    if len({states.layers[name] for name in names}) > 1:
        sizes = ", ".join(f"{name} ({states.layers[name]})" for name in names)
        raise InputError(
            f"{states.path}: this layout holds layers of one size, which {sizes} are not. "
            f"Choose some with {argument('layers')}."
        )
    return names
