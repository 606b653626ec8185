"""Tables as HTML, Markdown and LaTeX. In each of them, text stays text."""

import re
from collections.abc import Iterable
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from probekit.report.blocks import Block, Cell, Table
from probekit.report.terminal import printable

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|$&~#!@]|:(?=[\w/])|(?<=www)\.")
_LATEX = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "#$%&_{}"},
        **{sign: f"{{{sign}}}" for sign in "[]*"},  # which a line break would take as its own
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "\N{PLUS-MINUS SIGN}": r"$\pm$",
        "\N{SUPERSCRIPT TWO}": "$^2$",
    }
)
_FIT = (
    r"\providecommand{\fittable}[1]{\ifdefined\resizebox"
    r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{#1}\else#1\fi}"
)
_MINUS = re.compile(r"(?<![^\s\[({}])-(?=\d)")


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("probekit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["shown"] = printable
    environment.filters["signed"] = lambda text: _MINUS.sub("\N{MINUS SIGN}", printable(text))
    environment.tests["a"] = lambda block, name: type(block).__name__ == name
    return environment


def to_html(blocks: Iterable[Block]) -> str:
    """Return a fragment with its own style, for a notebook."""
    return render("fragment.html", blocks=blocks)


def render(template: str, **values: object) -> str:
    return _templates().get_template(template).render(**values)


def to_markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", printable(text))

    def write(cell: Cell) -> str:
        text = (
            "&emsp;" if cell.indent else ""
        ) + f"{escaped(cell.text)} {cell.interval or ''}".strip()
        return text + (f"<sup>{cell.marks}</sup>" if cell.marks else "")

    header, *rows = ([write(cell) for cell in row] for row in table.cells)
    above = [write(cell) for cell, width in table.spans for _ in range(width)] or [""] * len(header)
    header = [f"{group} {name}".strip() for group, name in zip(above, header, strict=True)]
    rule = ["---" if table.prose or not index else "--:" for index in range(len(header))]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
    return "\n\n".join([f"**{escaped(table.title)}**", grid, *map(escaped, table.notes)]) + "\n"


def to_latex(table: Table, label: str) -> str:
    """It needs the package booktabs. With graphicx too, a wide table shrinks to fit the line."""

    def escaped(text: str) -> str:
        return re.sub("-(?=-)", "-{}", printable(text).translate(_LATEX))

    def write(cell: Cell) -> str:
        text = (r"\quad " if cell.indent else "") + escaped(cell.text)
        if cell.interval:
            text += rf" {{\scriptsize {cell.interval}}}"
        marks = rf"\textsuperscript{{{cell.marks}}}" if cell.marks else ""
        return _MINUS.sub("$-$", text) + marks

    header, *rows = (" & ".join(map(write, row)) + r" \\" for row in table.cells)
    spans = [rf"\multicolumn{{{width}}}{{c}}{{{write(cell)}}}" for cell, width in table.spans]
    alignment = "l" + ("l" if table.prose else "r") * (len(table.header) - 1)
    caption = escaped(" ".join([f"{table.title}.", *table.notes]))
    lines = [r"\begin{table}", r"\centering\small", _FIT, r"\fittable{%"]
    lines += [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule"]
    if spans:
        lines.append(" & ".join(spans) + r" \\")
    if table.rule_before is not None:
        rows.insert(table.rule_before, r"\midrule")
    lines += [header, r"\midrule"]
    lines += [*rows, r"\bottomrule", r"\end{tabular}}", rf"\caption{{{caption}}}"]
    lines += [rf"\label{{tab:{label}}}", r"\end{table}"]
    return "\n".join(lines) + "\n"
