"""Reading a study file. Whatever can be checked is checked here, before any work is done."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import PositiveInt

from probekit.api.probe import check_options, load_tasks, probe
from probekit.plugins import task_entry
from probekit.results.constants import LOOKUP
from probekit.runtime.errors import InputError, check_choice
from probekit.runtime.paths import PathLike, as_path
from probekit.runtime.seeds import check_seed
from probekit.runtime.textfiles import read_lines
from probekit.study.encoders import Encoder, Values, read_encoder, read_nli
from probekit.study.inputs import Input, Inputs
from probekit.study.sections import checked, listed, option_types, within
from probekit.text.documents import text_files
from probekit.text.readers.formats import READERS, choose_format
from probekit.text.spacy_models import DEFAULT_MODEL

_TOP = {
    "title": str,
    "seeds": list[int],
    "tasks": list[str],
    "baseline": str,
    **dict.fromkeys(["probe", "corpora", "nli", "encoders"], dict[str, Any]),
}
_CORPUS = {
    **dict.fromkeys(["train", "test"], str | list[str]),
    **dict.fromkeys(["words", "test_words"], PositiveInt),
    **dict.fromkeys(["format", "spacy"], str),
    "trees": bool,
}
_PROBE = option_types(probe, without=("test", "tasks", "features", "cache", "model", "pairs"))


@dataclass(frozen=True, kw_only=True)
class Study:
    title: str
    seeds: list[int]
    tasks: dict[str, Input]
    baseline: str | None
    probe: Values
    corpora: dict[str, dict[str, Values]]  # by name, and then by "train" and "test"
    encoders: dict[str, Encoder]


def read_study(study: PathLike | Mapping[str, Any]) -> Study:
    if isinstance(study, Mapping):
        return _parse(study, "The study", Inputs(Path()), "Study")
    path = as_path(study)
    text = "\n".join(line for _, line in read_lines(path))
    try:
        content = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. Mend that line.") from error
    return _parse(content, str(path), Inputs(path.parent), path.stem)


def _parse(content: Mapping[str, Any], place: str, inputs: Inputs, title: str) -> Study:
    with within(place):
        top = checked(content, _TOP, required=("encoders",))
        seeds = top.get("seeds", [0])
        if not seeds or len(set(seeds)) < len(seeds):
            raise InputError(f"the seeds are {seeds}. Name at least one, and each only once.")
        for seed in seeds:
            check_seed(seed)
        specs = top.get("tasks", ["pos", "dep"])
        tasks = [inputs.task(spec, task_entry(spec.partition(":")[0])) for spec in specs]
        names = [task.name for task in load_tasks([task.value for task in tasks])]
        if not top["encoders"] or not (top.get("corpora") or "nli" in top):
            raise InputError("there is nothing to do. Add [encoders.NAME] and [corpora.NAME].")
        if top.get("baseline", LOOKUP) != LOOKUP:
            encoder = top["baseline"].rpartition(":")[0]
            check_choice("encoder in baseline = ENCODER:FEATURES", encoder, top["encoders"])
    with within(f"{place}, [probe]"):
        check_options(**(options := checked(top.get("probe", {}), _PROBE)))
    with within(f"{place}, [nli]"):
        nli = read_nli(top["nli"], inputs) if "nli" in top else None
    corpora, encoders = {}, {}
    for name, table in top.get("corpora", {}).items():
        with within(f"{place}, [corpora.{name}]"):
            corpora[name] = _corpus(table, inputs)
    for name, table in top["encoders"].items():
        with within(f"{place}, [encoders.{name}]"):
            encoders[name] = read_encoder(table, nli, inputs)
    return Study(
        title=top.get("title", title),
        seeds=seeds,
        tasks=dict(zip(names, tasks, strict=True)),
        baseline=top.get("baseline"),
        probe=options,
        corpora=corpora,
        encoders=encoders,
    )


def _corpus(table: Any, inputs: Inputs) -> dict[str, Values]:
    values = checked(table, _CORPUS, required=("train",))
    if "format" in values:
        check_choice("format", values["format"], READERS)
    if "test_words" in values and "test" not in values:
        raise InputError("test_words needs `test`. Without it, a fifth of `words` is held out.")
    sides = {}
    for side, words in ("train", "words"), ("test", "test_words"):
        if side in values:
            paths = [Path(inputs.file(name).value) for name in listed(values[side])]
            files = [file for path in paths for file in text_files(path)]
            for file in files:
                if doubt := choose_format(file, values.get("format"))[1]:
                    raise InputError(f"{doubt} Say which it is, with the key format.")
            sides[side] = {
                "inputs": [inputs.file(str(file)) for file in files],
                "format": values.get("format"),
                "spacy": inputs.spacy(values.get("spacy", DEFAULT_MODEL)),
                "trees": values.get("trees", False),
                "words": values.get(words),
            }
    return sides
