"""``scan``: write a suite's study file, say how long it will take, and run it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tomli_w
import torch

from probekit.api.report import Report
from probekit.models.spec import EncoderSpec
from probekit.report.terminal import printable
from probekit.runtime import defaults
from probekit.runtime.devices import choose_device
from probekit.runtime.errors import InputError, argument, check_choice
from probekit.runtime.outputs import atomic_file, check_output
from probekit.runtime.paths import PathLike, as_path, file_name
from probekit.runtime.progress import report as announce
from probekit.study.config import read_study
from probekit.study.plan import Plan
from probekit.study.running import run_study
from probekit.study.scan.corpus import fetch, read_own, sample_of_ewt
from probekit.study.scan.encoders import layers_to_edit, name_encoders
from probekit.study.scan.estimate import TRIAL_WORDS, Work, describe_duration, expected_seconds
from probekit.study.scan.suite import DEFAULT_SIZE, SUITES, Suite, study_of
from probekit.text.settings import InputSettings
from probekit.text.spacy_models import DEFAULT_MODEL

STUDY_FILE = "study.toml"
_HEAD = """\
# `probekit scan` wrote this study: {suite}. To change it, edit it, and then
# run `probekit run study.toml -o .` in this folder. Only the new steps are taken.

"""

Encoders = PathLike | Sequence[PathLike]


def scan(
    encoders: Encoders,
    output: PathLike | None = None,
    *,
    size: str = DEFAULT_SIZE,
    corpus: PathLike | None = None,
    format: str | None = None,
    spacy: str = DEFAULT_MODEL,
    device: str = defaults.DEVICE,
    force: bool = False,
) -> Report:
    """Run a fixed suite of probes on one encoder or several, and return the report.

    An encoder is a Hugging Face name, a folder or any ENCODER. ``size`` is "quick", "standard" or
    "full". ``corpus`` takes the place of the English Web Treebank, and is read in ``format``.
    The pipeline ``spacy`` labels it if it has no labels.
    ``output`` gets ``report.html`` and ``study.toml``, and a stopped scan resumes there.
    """
    check_choice("size", str(size), SUITES)
    suite = SUITES[size]
    named = name_encoders(encoders)
    folder = folder_for(encoders) if output is None else as_path(output)
    _check_folder(folder, named, corpus)
    machine = choose_device(device)
    if corpus is None:
        if format is not None or spacy != DEFAULT_MODEL:
            option = argument("spacy" if format is None else "format")
            raise InputError(f"{option} is for {argument('corpus')}. Give that too.")
        for name in ["ewt", "blimp"] if suite.scored_pairs else ["ewt"]:
            fetch(name)
        own = None
        sentences = sample_of_ewt(TRIAL_WORDS)
        words = suite.words, suite.test_words
        edited = _edited_layers(named, machine) if suite.edited_pairs else {}
    else:
        if suite.scored_pairs:
            announce("Behaviour and edits are left out, as their pairs go with the default corpus.")
        own, sentences = read_own(corpus, InputSettings(format=format, spacy=spacy), suite)
        total = sum(map(len, sentences))
        words = total - total // 5, total // 5
        edited = {}

    study = study_of(suite, named, own, edited)
    text = _HEAD.format(suite=suite.name) + tomli_w.dumps(study)
    file = folder / STUDY_FILE
    is_written = file.is_file() and file.read_bytes() == text.encode()
    if not is_written:
        _check_study_file(file, force=force)

    seconds = 0.0
    for label, share in _shares_left(study, folder, device).items():
        work = Work(suite, *words, "scores" in study, len(edited.get(label, ())))
        seconds += share * expected_seconds(named[label], work, sentences, machine)
    _announce_start(suite, seconds)
    if not is_written:
        with atomic_file(file) as partial:
            partial.write_bytes(text.encode())
    return run_study(file, folder, device=device, force=force)


def folder_for(encoders: Encoders) -> Path:
    """Name the folder that a scan works in by default."""
    return Path(f"{file_name('+'.join(name_encoders(encoders)))}-scan")


def _check_folder(folder: Path, encoders: Mapping[str, str], corpus: PathLike | None) -> None:
    """Refuse a folder that would change an input, or be taken for a model the next time."""
    sources = [EncoderSpec.parse(encoder).source for encoder in encoders.values()]
    for source in filter(None, [*sources, corpus]):
        if folder.resolve().is_relative_to(as_path(source).resolve()):
            raise InputError(
                f"The scan would write into {folder}, and so into {source}, which it reads. "
                f"Choose another {argument('output')}."
            )


def _edited_layers(encoders: Mapping[str, str], device: torch.device) -> dict[str, list[str]]:
    edited = {}
    for label, encoder in encoders.items():
        if layers := layers_to_edit(encoder, device):
            edited[label] = layers
        else:
            announce(printable(f"{label} is no language model that can be edited, so it is not."))
    return edited


def _check_study_file(file: Path, *, force: bool) -> None:
    if file.is_file() and not force:
        raise InputError(
            f"{file} is another study, or has been edited. Run it as it is with `probekit run`, "
            f"choose another {argument('output')}, or replace it with {argument('force', True)}. "
            "Finished steps are kept in any case."
        )
    check_output(file, force=force)


def _shares_left(study: Mapping[str, Any], folder: Path, device: str) -> dict[str, float]:
    """Return the share of each encoder's steps that is still due, unless that is none."""
    due: dict[str, list[bool]] = {}
    for encoder in Plan(read_study(study), folder, device).encoders:
        steps = [each.step for each in encoder.probes]
        steps += [each.step for each in (*encoder.scores, *encoder.interventions)]
        due.setdefault(encoder.label, []).extend(not step.done() for step in steps)
    return {label: sum(own) / len(own) for label, own in due.items() if any(own)}


def _announce_start(suite: Suite, seconds: float) -> None:
    if not seconds:
        announce(f"Every step of {suite.name}, is done already.")
        return
    announce(
        f"Running {suite.name}. It should take {describe_duration(seconds)} on this machine. "
        "If it is stopped, the same command resumes it."
    )
