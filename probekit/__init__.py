"""probekit shows what a sentence encoder knows about syntax.

The names in ``__all__`` are the public interface, and every submodule is private. They load on
first use, so that importing probekit does not import torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from probekit.analysis.task import Examples, Task
    from probekit.api.annotate import annotate
    from probekit.api.compare import Comparison, compare
    from probekit.api.convert_skipthoughts import convert_skipthoughts
    from probekit.api.evaluate import evaluate
    from probekit.api.export_states import export_states
    from probekit.api.extract import extract
    from probekit.api.import_states import import_states
    from probekit.api.intervene import intervene
    from probekit.api.interventions import Interventions
    from probekit.api.predict import predict
    from probekit.api.probe import probe
    from probekit.api.report import Report
    from probekit.api.results import Results
    from probekit.api.score import score
    from probekit.api.scores import Scores
    from probekit.api.store_states import store_states
    from probekit.api.train_nli import train_nli
    from probekit.api.train_skipthoughts import train_skipthoughts
    from probekit.models.encoder import Encoder, EncoderInfo, Encoding
    from probekit.probes.logistic import LogisticProbeCV
    from probekit.runtime.datasets import download
    from probekit.runtime.errors import InputError
    from probekit.states.file import States
    from probekit.study.running import run_study
    from probekit.study.scan.running import scan
    from probekit.text.sentence import Sentence

__version__ = "0.2.0"

__all__ = [
    "Comparison",
    "Encoder",
    "EncoderInfo",
    "Encoding",
    "Examples",
    "InputError",
    "Interventions",
    "LogisticProbeCV",
    "Report",
    "Results",
    "Scores",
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
    "intervene",
    "predict",
    "probe",
    "run_study",
    "scan",
    "score",
    "store_states",
    "train_nli",
    "train_skipthoughts",
]

_MODULES = {
    "Comparison": "api.compare",
    "Encoder": "models.encoder",
    "EncoderInfo": "models.encoder",
    "Encoding": "models.encoder",
    "Examples": "analysis.task",
    "InputError": "runtime.errors",
    "Interventions": "api.interventions",
    "LogisticProbeCV": "probes.logistic",
    "Report": "api.report",
    "Results": "api.results",
    "Scores": "api.scores",
    "Sentence": "text.sentence",
    "States": "states.file",
    "Task": "analysis.task",
    "annotate": "api.annotate",
    "compare": "api.compare",
    "convert_skipthoughts": "api.convert_skipthoughts",
    "download": "runtime.datasets",
    "evaluate": "api.evaluate",
    "export_states": "api.export_states",
    "extract": "api.extract",
    "import_states": "api.import_states",
    "intervene": "api.intervene",
    "predict": "api.predict",
    "probe": "api.probe",
    "run_study": "study.running",
    "scan": "study.scan.running",
    "score": "api.score",
    "store_states": "api.store_states",
    "train_nli": "api.train_nli",
    "train_skipthoughts": "api.train_skipthoughts",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'probekit' has no attribute {name!r}")
    return getattr(import_module(f"probekit.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
