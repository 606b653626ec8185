"""probekit shows what a sentence encoder knows about syntax.

The names in ``__all__`` are the public interface, and every submodule is private. They load on
first use, so that importing probekit does not import torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from probekit.annotation import annotate
    from probekit.datasets import download
    from probekit.encoder import Encoder, EncoderInfo, Encoding
    from probekit.errors import InputError
    from probekit.extraction import extract
    from probekit.interchange.arrays import store_states
    from probekit.interchange.exporting import export_states
    from probekit.interchange.importing import import_states
    from probekit.nli.evaluation import evaluate
    from probekit.nli.training import train_nli
    from probekit.probes.logistic import LogisticProbeCV
    from probekit.probing import probe
    from probekit.reporting.report import Report
    from probekit.results.comparison import Comparison, compare
    from probekit.results.results import Results
    from probekit.sentence import Sentence
    from probekit.skipthoughts.conversion import convert_skipthoughts
    from probekit.skipthoughts.training import train_skipthoughts
    from probekit.store.states import States
    from probekit.study.running import run_study
    from probekit.task import Examples, Task

__version__ = "0.2.0"

__all__ = [
    "Comparison",
    "Encoder",
    "EncoderInfo",
    "Encoding",
    "Examples",
    "InputError",
    "LogisticProbeCV",
    "Report",
    "Results",
    "Sentence",
    "States",
    "Task",
    "annotate",
    "compare",
    "convert_skipthoughts",
    "download",
    "evaluate",
    "export_states",
    "extract",
    "import_states",
    "probe",
    "run_study",
    "store_states",
    "train_nli",
    "train_skipthoughts",
]

_MODULES = {
    "Comparison": "results.comparison",
    "Encoder": "encoder",
    "EncoderInfo": "encoder",
    "Encoding": "encoder",
    "Examples": "task",
    "InputError": "errors",
    "LogisticProbeCV": "probes.logistic",
    "Report": "reporting.report",
    "Results": "results.results",
    "Sentence": "sentence",
    "States": "store.states",
    "Task": "task",
    "annotate": "annotation",
    "compare": "results.comparison",
    "convert_skipthoughts": "skipthoughts.conversion",
    "download": "datasets",
    "evaluate": "nli.evaluation",
    "export_states": "interchange.exporting",
    "extract": "extraction",
    "import_states": "interchange.importing",
    "probe": "probing",
    "run_study": "study.running",
    "store_states": "interchange.arrays",
    "train_nli": "nli.training",
    "train_skipthoughts": "skipthoughts.training",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'probekit' has no attribute {name!r}")
    return getattr(import_module(f"probekit.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
