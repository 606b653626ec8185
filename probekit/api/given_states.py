"""An argument that is to be a states file, and what to say when it is something else."""

import os
import shlex

import h5py

from probekit.api.arguments import check_kind
from probekit.models.spec import EncoderSpec
from probekit.runtime.errors import InputError
from probekit.runtime.paths import PathLike, input_path
from probekit.states.file import States

GivenStates = States | PathLike

_SUFFIXES = (".h5", ".hdf5")


def names_states(given: PathLike) -> bool:
    """Tell whether a path is meant as a states file, by its name or by its content."""
    path = input_path(given)
    return path.suffix.lower() in _SUFFIXES or (path.is_file() and h5py.is_hdf5(path))


def open_states(name: str, given: GivenStates) -> States:
    """Open the argument ``name`` anew, so that nothing remembered stands in for the file."""
    if isinstance(given, States):
        return States(given.path)
    wanted = "a states file, or the States that `extract` or `store_states` returns"
    check_kind(name, given, str | os.PathLike, wanted)
    spelt = os.fspath(given)
    path = input_path(given)
    if names_states(path):
        return States(path)
    if path.is_file():
        raise InputError(
            f"{spelt} is not an HDF5 file of states. If it is a corpus, first run `probekit "
            f"extract ENCODER {shlex.quote(spelt)} -o states.h5`, and then probe states.h5."
        )
    if (path / "config.json").is_file() or EncoderSpec.parse(spelt).kind is not None:
        raise InputError(
            f"{spelt} names an encoder, and not its states. Run `probekit scan "
            f"{shlex.quote(spelt)}` for a fixed suite of probes. Or first run `probekit extract "
            f"{shlex.quote(spelt)} CORPUS -o states.h5`, and then probe states.h5."
        )
    return States(path)
