"""An encoder's ``revisions`` or ``checkpoints``: one model, at several steps of its training."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from pydantic import NonNegativeInt

from probekit.models.spec import HF, EncoderSpec
from probekit.runtime.errors import InputError
from probekit.study.sections import TableValues, check_section, omit, pick

_SERIES = list[str] | dict[str, NonNegativeInt]  # names, or each name's step
_SCHEMA = {"revisions": _SERIES, "checkpoints": _SERIES}
# As Pythia and the Trainer of transformers write it. In a name like step_20k or v2, it is unsure.
_STEP_IN_NAME = re.compile(r"(?:(?:global_)?step|checkpoint|ckpt|iter)[-_]?([0-9]{1,15})")


def lists_checkpoints(section: Mapping[str, Any]) -> bool:
    return any(key in section for key in _SCHEMA)


def checkpoint_label(series: str, step: int) -> str:
    return f"{series}, step {step}"


def checkpoint_sections(section: Mapping[str, Any]) -> dict[int, TableValues]:
    """Return, for each step in order, the section that would load only that checkpoint."""
    series = check_section(pick(section, _SCHEMA), _SCHEMA)
    shared = omit(section, _SCHEMA)
    if "checkpoints" in series:
        if "revisions" in series or "load" in shared or "train" in shared:
            raise InputError(
                "`checkpoints` lists whole ENCODERs. Leave out `load`, `train` and `revisions`."
            )
        encoders = _by_step("checkpoints", series["checkpoints"])
    else:
        model = _hub_model(shared.get("load"))
        revisions = _by_step("revisions", series["revisions"])
        encoders = {step: str(replace(model, revision=name)) for step, name in revisions.items()}
    return {step: {**shared, "load": encoders[step]} for step in sorted(encoders)}


def _hub_model(load: object) -> EncoderSpec:
    spec = EncoderSpec.parse(load) if isinstance(load, str) else None
    if spec is None or spec.kind != HF or "@" in str(spec):
        raise InputError(
            '`revisions` needs load = "hf:NAME", with no @REVISION. To list folders, write '
            "`checkpoints` in place of both."
        )
    return spec


def _by_step(key: str, given: list[str] | dict[str, int]) -> dict[int, str]:
    if not given:
        raise InputError(f"`{key}` is empty. Name at least one.")
    names: dict[int, str] = {}
    for name in given:
        step = given[name] if isinstance(given, dict) else _step_in(key, name)
        if step in names:
            raise InputError(f"{names[step]} and {name} are both step {step}. Leave out one.")
        names[step] = name
    return names


def _step_in(key: str, name: str) -> int:
    last_part = re.split("[:@]", PurePath(name).name)[-1]
    match = _STEP_IN_NAME.fullmatch(last_part)
    if match is None:
        raise InputError(
            f"{name} does not end like step1000 or checkpoint-1000, so its step is unknown. "
            f'Give each name its step, as in {key} = {{ "{name}" = 1000 }}.'
        )
    return int(match[1])
