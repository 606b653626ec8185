"""The error analysis as it is printed, and its examples in their sentences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rich.text import Text

from probekit.report.terminal import columns, printable
from probekit.results.caveats import NOT_AUROC
from probekit.results.error_analysis import AMBIGUITIES, Contrast, ErrorAnalysis
from probekit.results.layers import in_run_order
from probekit.results.view import display_name

_CONTEXT = 12  # words shown on each side


class MarkedWord(NamedTuple):
    form: str
    opens: int = 0  # how many marks start at it
    closes: Sequence[str] = ()  # the number of each mark that ends at it; empty for an only span


class Excerpt(NamedTuple):
    words: list[MarkedWord]
    verdict: str


def error_text(analysis: ErrorAnalysis, *, baseline: str, tag: str | None, limit: int) -> Text:
    """Return what ``probekit errors`` prints, with at most ``limit`` lines in each list."""
    contrasts = analysis.contrasts(baseline, tag)
    blocks = [Text(NOT_AUROC)] if analysis.view.by_auroc else []
    if tag is None and analysis.view.summary.metric == "span_f1":
        blocks.append(_span_scores(analysis, baseline))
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
    """Cut a sentence down to the words around the example. The spans of a pair are numbered."""
    words = contrast.words
    marked = contrast.positions
    first = max(1, min(marked, default=1) - _CONTEXT)
    last = min(len(words), max(marked, default=len(words)) + _CONTEXT)
    spans = contrast.spans or [(position, position) for position in marked]
    numbers = ["1", "2"] if len(contrast.spans) == 2 else [""] * len(spans)
    innermost_first = sorted(zip(spans, numbers, strict=True), key=lambda span: -span[0][0])
    shown = [
        MarkedWord(
            printable(words[place - 1]),
            opens=sum(start == place for start, _ in spans),
            closes=[number for (_, end), number in innermost_first if end == place],
        )
        for place in range(first, last + 1)
    ]
    if first > 1:
        shown.insert(0, MarkedWord("..."))
    if last < len(words):
        shown.append(MarkedWord("..."))
    return Excerpt(shown, printable(f"({contrast.gold}, not {contrast.mistaken_for})"))


def _span_scores(analysis: ErrorAnalysis, baseline: str) -> Text:
    names = analysis.features, baseline
    rows = []
    for own, other in zip(*map(analysis.by_span_type, names), strict=True):
        shares = [share for s in (own, other) for share in (s.f1, s.precision, s.recall)]
        rows.append([own.type or "all types", f"{own.support:,}", *map(_share, shares)])
    header = ["type", "spans", *["F1", "precision", "recall"] * 2]
    titles = {2: printable(display_name(names[0])), 5: printable(display_name(names[1]))}
    title = _title(f"{analysis.view.name}: the spans whose ends and type are right")
    return Text("\n").join([title, columns(header, rows, titles=titles)])


def _share(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.4f}"


def _accuracies(analysis: ErrorAnalysis) -> Text:
    view = analysis.view
    scores = {(score.features, score.ambiguity): score for score in analysis.by_ambiguity()}
    supports = [scores[analysis.features, ambiguity].support for ambiguity in AMBIGUITIES]
    rows = [[f"test {view.summary.unit}s", *(f"{n:,}" for n in (sum(supports), *supports))]]
    for name in in_run_order(view.probes):
        probe = view.probes[name]
        shares = [probe.accuracy, *(scores[name, ambiguity].accuracy for ambiguity in AMBIGUITIES)]
        rows.append([display_name(name), *map(_share, shares)])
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
    shown = []
    depth = 0  # the marks that are open
    for word in words:
        depth += word.opens
        closing = "".join(f"]]{number}" for number in word.closes)
        shown.append(Text("[[" * word.opens + word.form + closing, style="bold" if depth else ""))
        depth -= len(word.closes)
    return Text("  ") + Text(" ").join([*shown, Text(f" {verdict}", style="dim")])


def _title(text: str) -> Text:
    return Text(printable(text), style="bold underline")


def confusion_title(analysis: ErrorAnalysis) -> str:
    """Name the task, the features and the encoder, for the figure of one run's confusions."""
    view = analysis.view
    lines = f"{view.name}: {display_name(analysis.features)}", view.record.encoder.name
    return "\n".join(map(printable, lines))
