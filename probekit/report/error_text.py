"""The error analysis as it is printed, and its examples in their sentences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rich.text import Text

from probekit.report.terminal import columns, printable
from probekit.results.error_analysis import AMBIGUITIES, Contrast, ErrorAnalysis
from probekit.results.view import display_name

_CONTEXT = 12  # words shown on each side


class Excerpt(NamedTuple):
    words: list[tuple[str, bool]]  # each with whether it is marked
    verdict: str


def error_text(analysis: ErrorAnalysis, *, baseline: str, tag: str | None, limit: int) -> Text:
    """Return what ``probekit errors`` prints, with at most ``limit`` lines in each list."""
    contrasts = analysis.contrasts(baseline, tag)
    blocks = []
    if tag is None:
        blocks += [_accuracies(analysis), _confusions(analysis, limit)]
    for right, wrong in (analysis.features, baseline), (baseline, analysis.features):
        found = [contrast for contrast in contrasts if contrast.right == right]
        title = f"{tag or 'All tags'}: {len(found):,} that {display_name(right)} gets right and "
        title += f"{display_name(wrong)} wrong"
        if len(found) > limit:
            title += f"; {limit} of them, evenly spaced"
        examples = map(_in_context, evenly_spaced(found, limit))
        blocks.append(Text("\n").join([_title(title), *examples]))
    return Text("\n\n").join(blocks)


def evenly_spaced(contrasts: Sequence[Contrast], limit: int) -> list[Contrast]:
    count = min(limit, len(contrasts))
    return [contrasts[number * len(contrasts) // count] for number in range(count)]


def excerpt(contrast: Contrast) -> Excerpt:
    """Cut a sentence down to the words around the example."""
    words = contrast.words
    marked = contrast.positions
    first = max(1, min(marked, default=1) - _CONTEXT)
    last = min(len(words), max(marked, default=len(words)) + _CONTEXT)
    shown = [(printable(words[place - 1]), place in marked) for place in range(first, last + 1)]
    if first > 1:
        shown.insert(0, ("...", False))
    if last < len(words):
        shown.append(("...", False))
    return Excerpt(shown, printable(f"({contrast.gold}, not {contrast.mistaken_for})"))


def _accuracies(analysis: ErrorAnalysis) -> Text:
    view = analysis.view
    scores = {(score.features, score.ambiguity): score for score in analysis.by_ambiguity()}
    supports = [scores[analysis.features, ambiguity].support for ambiguity in AMBIGUITIES]
    rows = [[f"test {view.summary.unit}s", *(f"{n:,}" for n in (sum(supports), *supports))]]
    for name, probe in view.probes.items():
        shares = [probe.accuracy, *(scores[name, ambiguity].accuracy for ambiguity in AMBIGUITIES)]
        rows.append([display_name(name), *("n/a" if s is None else f"{s:.4f}" for s in shares)])
    title = f"{view.name}: accuracy, by whether a form had several tags in training, one, or none"
    return Text("\n").join([_title(title), columns(["features", "all", *AMBIGUITIES], rows)])


def _confusions(analysis: ErrorAnalysis, limit: int) -> Text:
    confusion = analysis.confusion()
    tags = confusion.tags
    counts = confusion.counts
    mistakes = [(gold, guess) for gold, guess in np.argwhere(counts) if gold != guess]
    mistakes.sort(key=lambda cell: -counts[cell])
    rows = []
    for gold, guess in mistakes[:limit]:
        count = counts[gold, guess]
        rows.append([tags[gold], tags[guess], f"{count:,}", f"{count / counts[gold].sum():.1%}"])
    title = _title(f"The commonest confusions of {display_name(analysis.features)}")
    return Text("\n").join([title, columns(["gold", "predicted", "count", "of the tag"], rows)])


def _in_context(contrast: Contrast) -> Text:
    words, verdict = excerpt(contrast)
    shown = [Text(f"[[{word}]]", style="bold") if marked else Text(word) for word, marked in words]
    return Text("  ") + Text(" ").join([*shown, Text(f" {verdict}", style="dim")])


def _title(text: str) -> Text:
    return Text(printable(text), style="bold underline")


def confusion_title(analysis: ErrorAnalysis) -> str:
    """Name the task, the features and the encoder, for the figure of one run's confusions."""
    view = analysis.view
    return f"{view.name}: {display_name(analysis.features)}\n{view.record.encoder.name}"
