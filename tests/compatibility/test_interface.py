"""``interface.txt`` lists what programs and scripts may rely on."""

import inspect
import re
from dataclasses import asdict, fields, is_dataclass
from importlib.metadata import distribution
from pathlib import Path

from typer.main import get_command

import probekit
from probekit.cli.commands import app
from probekit.training.nli.settings import NLISettings

# Arguments whose default is None, which stands for the value in the default preset.
FROM_PRESET = {"train_nli": asdict(NLISettings().hyperparameters)}


def parameters(name, function):
    yield name
    for place, p in enumerate(inspect.signature(function).parameters.values()):
        if p.name != "self" and not p.name.startswith("_"):
            way = f" at {place}" if p.kind is p.POSITIONAL_OR_KEYWORD else ""
            default = FROM_PRESET.get(name, {}).get(p.name) if p.default is None else p.default
            yield f"{name}({p.name}{'' if default is p.empty else f'={default!r}'}{way})"


def python_names():
    for name in probekit.__all__:
        found = getattr(probekit, name)
        if not inspect.isclass(found):
            yield from parameters(name, found)
            continue
        if is_dataclass(found):
            yield from (f"{name}.{f.name}" for f in fields(found) if not f.name.startswith("_"))
        made = "__init__" in vars(found) and name not in ("Encoder", "Task")
        yield from parameters(name, found) if made else [name]
        for key, member in vars(found).items():
            if isinstance(member, property) and not key.startswith("_"):
                yield f"{name}.{key}"
            elif inspect.isroutine(member) and not key.startswith("_"):
                yield from parameters(f"{name}.{key}", getattr(found, key))


def flags(name, command):
    for p in command.params:
        names = [*p.opts, *p.secondary_opts] if p.opts[0].startswith("-") else [p.name.upper()]
        yield from (f"{name} {flag}{' (required)' * p.required}" for flag in names)
    for word, inner in getattr(command, "commands", {}).items():
        yield from flags(f"{name} {word}", inner)


def interface():
    plug_ins = (
        f"{entry.group}: {entry.name}" for entry in distribution("probekit-nlp").entry_points
    )
    return sorted({*python_names(), *flags("probekit", get_command(app)), *plug_ins})


def test_nothing_public_is_gone_changed_or_unlisted():
    listed = set(Path(__file__).with_name("interface.txt").read_text().splitlines())
    # An argument that was required may have gained a default.
    as_if_required = {re.sub(r"=.*?( at \d+)?\)$", r"\1)", line) for line in interface()}
    as_if_required |= {f"{line} (required)" for line in interface()}
    assert listed - set(interface()) - as_if_required == set(), "this breaks programs that use it"
    assert set(interface()) - listed == set(), "list it, or make it private"
