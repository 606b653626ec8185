"""The error analysis, as it is printed."""

from collections.abc import Mapping, Sequence

import numpy as np
from rich.text import Text

from probekit.report.terminal import columns, printable
from probekit.results.constants import AMBIGUITIES
from probekit.results.error_analysis import Analysis, evenly_spaced, excerpt
from probekit.results.view import Record, display_name


def render_analysis(
    analysis: Analysis,
    sentences: Mapping[int, Sequence[str]],
    *,
    baseline: str,
    tag: str | None,
    limit: int,
) -> Text:
    contrasts, blocks = analysis.contrasts(baseline, tag, sentences), []
    if tag is None:
        blocks += [_accuracies(analysis), _confusions(analysis, limit)]
    for right, wrong in (analysis.features, baseline), (baseline, analysis.features):
        found = [contrast for contrast in contrasts if contrast["right"] == right]
        title = f"{tag or 'All tags'}: {len(found):,} that {display_name(right)} gets right and "
        title += f"{display_name(wrong)} wrong"
        if len(found) > limit:
            title += f"; {limit} of them, evenly spaced"
        blocks.append(
            Text("\n").join([_title(title), *map(_in_context, evenly_spaced(found, limit))])
        )
    return Text("\n\n").join(blocks)


def _accuracies(analysis: Analysis) -> Text:
    view, records = (
        analysis.view,
        {(r["features"], r["ambiguity"]): r for r in analysis.by_ambiguity()},
    )
    supports = [records[analysis.features, ambiguity]["support"] for ambiguity in AMBIGUITIES]
    rows = [[f"test {view.summary['unit']}s", *(f"{n:,}" for n in (sum(supports), *supports))]]
    for name, probe in view.probes.items():
        shares = [probe["accuracy"], *(records[name, a]["accuracy"] for a in AMBIGUITIES)]
        rows.append([display_name(name), *("n/a" if s is None else f"{s:.4f}" for s in shares)])
    title = f"{view.name}: accuracy, by whether a form had several tags in training, one, or none"
    return Text("\n").join([_title(title), columns(["features", "all", *AMBIGUITIES], rows)])


def _confusions(analysis: Analysis, limit: int) -> Text:
    tags, counts = analysis.confusion()
    cells = [(n, g, p) for (g, p), n in np.ndenumerate(counts) if n and g != p]
    rows = [
        [tags[gold], tags[guess], f"{count:,}", f"{count / counts[gold].sum():.1%}"]
        for count, gold, guess in sorted(cells, key=lambda cell: -cell[0])[:limit]
    ]
    title = _title(f"The commonest confusions of {display_name(analysis.features)}")
    return Text("\n").join([title, columns(["gold", "predicted", "count", "of the tag"], rows)])


def _in_context(contrast: Record) -> Text:
    words, verdict = excerpt(contrast)
    shown = [Text(f"[[{word}]]", style="bold") if marked else Text(word) for word, marked in words]
    return Text("  ") + Text(" ").join([*shown, Text(f" {verdict}", style="dim")])


def _title(text: str) -> Text:
    return Text(printable(text), style="bold underline")
