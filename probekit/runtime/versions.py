"""The versions that go into provenance."""

import platform
from importlib.metadata import distributions

_PACKAGES = ("probekit-nlp", "torch", "numpy", "scikit-learn", "spacy", "transformers", "h5py")


def versions() -> dict[str, str]:
    installed = {name: found.version for name in _PACKAGES for found in distributions(name=name)}
    return {"python": platform.python_version(), **installed}
