"""Write the manual's lists of options, signatures and study keys from the code. Run `make docs`.

A page marks the place of each list with the two comments of ``BLOCK``. The text between them is
replaced, and the rest of the page is written by hand.
"""

import inspect
import json
import re
import textwrap
from collections.abc import Sequence
from dataclasses import MISSING, asdict, fields
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from typer.main import get_command

import probekit
from probekit.analysis.settings import ProbeSettings
from probekit.cli.commands import app
from probekit.encoders.architecture import NETWORKS
from probekit.encoders.hf.options import TransformerOptions
from probekit.encoders.skipthoughts.encoder import SkipThoughtsOptions
from probekit.study import actions, sections
from probekit.training.nli import settings as nli
from probekit.training.skipthoughts import settings as skipthoughts

DOCS = Path(__file__).parent
BLOCK = "<!-- make docs: {name} -->\n\n{text}\n\n<!-- end -->"
ANY_BLOCK = re.compile(r"<!-- make docs: ([^\n]+) -->.*?<!-- end -->", re.DOTALL)

PRESETS = {"train nli": nli.PRESETS, "train skipthoughts": skipthoughts.PRESETS}
# Users receive, implement or catch these, so their constructors are not shown.
NOT_CONSTRUCTED = [
    "Comparison",
    "Encoder",
    "InputError",
    "Interventions",
    "Results",
    "Scores",
    "Task",
]
TOML_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", Any: "any value"}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def wrap(text, indent=""):
    hanging = " " * len(indent)
    return textwrap.fill(
        text, 120, initial_indent=indent, subsequent_indent=hanging, break_on_hyphens=False
    )


# The commands


def commands_of(group, prefix=""):
    """Return each command by the words that call it, such as "train nli"."""
    commands = {}
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            commands |= commands_of(command, f"{prefix}{name} ")
        else:
            commands[f"{prefix}{name}"] = command
    return commands


def is_option(parameter):
    return parameter.opts[0].startswith("-")


def metavar(parameter):
    return parameter.metavar or parameter.name.upper()


def usage(name, command):
    words = ["probekit", name]
    for parameter in command.params:
        if not is_option(parameter):
            words.append(metavar(parameter) if parameter.required else f"[{metavar(parameter)}]")
        elif parameter.required:
            words.append(f"{parameter.opts[0]} {metavar(parameter)}")
    if any(is_option(parameter) and not parameter.required for parameter in command.params):
        words.append("[OPTIONS]")
    return " ".join(words)


def parameter_row(parameter):
    if is_option(parameter):
        name = ", ".join(f"`{flag}`" for flag in [*parameter.opts, *parameter.secondary_opts])
    else:
        name = f"`{metavar(parameter)}`"
    if parameter.multiple:
        name += " …"

    if parameter.required:
        default = "required"
    elif isinstance(parameter.default, bool):
        default = "on" if parameter.default else "off"
    elif parameter.default is None:
        default = ""
    else:
        default = f"`{parameter.default}`"

    meaning = (parameter.help or "").replace("|", r"\|").replace("<", r"\<")
    return [name, default, meaning]


def preset_table(presets):
    by_name = {name: asdict(preset) for name, preset in presets.items()}
    keys = list(next(iter(by_name.values())))
    rows = [[f"`{name}`", *map(str, values.values())] for name, values in by_name.items()]
    return table(["preset", *(key.replace("_", "-") for key in keys)], rows)


def describe_command(name, command):
    parts = [
        wrap(" ".join(command.help.split())),
        f"```text\n{usage(name, command)}\n```",
        table(["argument or option", "default", "meaning"], map(parameter_row, command.params)),
    ]
    if name in PRESETS:
        parts.append(preset_table(PRESETS[name]))
    return "\n\n".join(parts)


def command_blocks():
    commands = commands_of(get_command(app))
    links = [f"[{name}](#{name.replace(' ', '-')})" for name in sorted(commands)]
    blocks = {name: describe_command(name, command) for name, command in commands.items()}
    return {"index": wrap(", ".join(links) + "."), **blocks}


def add_new_commands(page, blocks):
    """Give a new command a section above the others. It may then be moved by hand."""
    marked = ANY_BLOCK.findall(page)
    for name in blocks:
        if name not in marked:
            section = f"\n## {name}\n\n{BLOCK.format(name=name, text='')}\n"
            page = page.replace("\n## ", f"{section}\n## ", 1)
    return page


# The Python interface


def signature(name, function):
    """Show a call, without its types and its private arguments."""
    found = inspect.signature(function)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in found.parameters.values()
        if parameter.name != "self" and not parameter.name.startswith("_")
    ]
    arguments = str(inspect.Signature(parameters)).replace("<factory>", "...")
    returned = getattr(found.return_annotation, "__name__", None)
    if returned in probekit.__all__:
        return f"`{name}{arguments}` → `{returned}`"
    return f"`{name}{arguments}`"


def list_item(title, documented, bullet="- "):
    """Follow the title with the first sentence of the docstring, if there is one."""
    paragraph = (inspect.getdoc(documented) or "").split("\n\n")[0]
    sentence = re.split(r"(?<=\.) (?=[A-Z`])", " ".join(paragraph.split()))[0]
    sentence = sentence.replace("``", "`")
    return wrap(f"{title}: {sentence}" if sentence else title, bullet)


def describe_class(name, cls):
    items = [list_item(f"`{name}`" if name in NOT_CONSTRUCTED else signature(name, cls), cls)]
    for key, member in vars(cls).items():
        if key.startswith("_"):
            continue
        if isinstance(member, property):
            items.append(list_item(f"`{key}`", member, "  - "))
        elif inspect.isfunction(member) or isinstance(member, classmethod):
            method = getattr(cls, key)
            call = f"{name}.{key}" if isinstance(member, classmethod) else key
            items.append(list_item(signature(call, method), method, "  - "))
    return "\n".join(items)


def python_blocks():
    functions = []
    classes = []
    for name in probekit.__all__:
        public = getattr(probekit, name)
        if inspect.isclass(public):
            classes.append(describe_class(name, public))
        else:
            functions.append(list_item(signature(name, public), public))
    return {"functions": "\n".join(functions), "classes": "\n".join(classes)}


# The keys of a study file


def toml_type(annotation):
    origin = get_origin(annotation)
    parts = get_args(annotation)
    if origin in (Union, UnionType):
        return " or ".join(toml_type(part) for part in parts if part is not NoneType)
    if origin is Literal:
        return ", ".join(f"`{json.dumps(choice)}`" for choice in parts)
    if origin is Annotated:
        return toml_type(parts[0])
    if origin is dict:
        return "table"
    if origin in (list, Sequence):
        return "list" if parts[0] is Any else f"list ({toml_type(parts[0])})"
    return TOML_TYPES[annotation]


def key_row(key, annotation, default):
    if default is MISSING:
        shown = "required"
    elif default in (None, (), [], {}):
        shown = ""
    else:
        shown = f"`{json.dumps(default)}`"
    return [f"`{key}`", toml_type(annotation), shown]


def key_table(*models, without=()):
    """List the fields of dataclasses, as the keys of one table."""
    rows = []
    for model in models:
        for field in fields(model):
            default = field.default if field.default_factory is MISSING else field.default_factory()
            if field.name not in without:
                rows.append(key_row(field.name, field.type, default))
    return table(["key", "type", "default"], rows)


def probe_table():
    """A study has a default of its own wherever its probing step states one."""
    own = inspect.signature(actions.PROBE.function).parameters
    rows = []
    for key, field in ProbeSettings.model_fields.items():
        default = own[key].default if key in own else field.default
        rows.append(key_row(key, field.annotation, default))
    return table(["key", "type", "default"], rows)


def network_table():
    rows = []
    for name, (network, defaults) in NETWORKS.items():
        if network.parses:
            defaults = defaults | asdict(nli.ParsingSettings())
        keys = [f"`{key} = {json.dumps(default)}`" for key, default in defaults.items()]
        rows.append([f"`{name}`", ", ".join(keys)])
    return table(["`train`", "its own keys, with their defaults"], rows)


def study_blocks():
    return {
        "top": key_table(sections.TopSection),
        "corpora": key_table(sections.CorpusSection),
        "matrix": key_table(sections.MatrixSection),
        "probe": probe_table(),
        "nli": key_table(sections.PairsSection, nli.NLISettings, nli.NetworkSettings),
        "nli.other_tests": key_table(sections.OtherPairsSection),
        "encoders": key_table(sections.EncoderSection),
        "hf": key_table(TransformerOptions, without=["untrained"]),
        "skipthoughts": key_table(SkipThoughtsOptions, without=["untrained"]),
        "networks": network_table(),
        "train skipthoughts": key_table(skipthoughts.SkipThoughtsSettings),
        "scores": key_table(sections.ScoresSection),
        "interventions": key_table(sections.InterventionSection),
    }


# The pages


def fill(page, blocks):
    """Put each block between its markers."""
    unmatched = set(ANY_BLOCK.findall(page)) ^ set(blocks)
    if unmatched:
        raise ValueError(
            f"The page and the code do not both have {sorted(unmatched)}. "
            "Add or remove those markers, and run `make docs` again."
        )
    return ANY_BLOCK.sub(lambda found: BLOCK.format(name=found[1], text=blocks[found[1]]), page)


def make_pages(folder=DOCS):
    """Return what each page should hold, by its path."""
    blocks_by_page = {
        "commands.md": command_blocks(),
        "python.md": python_blocks(),
        "study-keys.md": study_blocks(),
    }
    pages = {}
    for name, blocks in blocks_by_page.items():
        page = (folder / name).read_text(encoding="utf-8")
        if name == "commands.md":
            page = add_new_commands(page, blocks)
        pages[folder / name] = fill(page, blocks)
    return pages


if __name__ == "__main__":
    for path, text in make_pages().items():
        path.write_text(text, encoding="utf-8", newline="\n")
