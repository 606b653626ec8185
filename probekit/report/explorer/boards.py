"""Each task's scores, as the page's charts take them. Scores and reductions are in %."""

from collections.abc import Iterable, Sequence
from typing import Any

from probekit.report.explorer.sentences import HeldSentences
from probekit.report.figure_parts import flagged
from probekit.report.glossary import (
    TWIN_MEANING,
    baseline_meaning,
    tag_meaning,
    task_meaning,
    task_title,
)
from probekit.report.score_columns import SQUARED_ERRORS, score_label
from probekit.report.tag_tables import explain_measure
from probekit.results.boards import Board, Line
from probekit.results.claims import TWIN, leading_board
from probekit.results.layers import in_layer_order
from probekit.results.paired import layers_of
from probekit.results.references import references_for
from probekit.results.statistics import FEW_ERRORS, Reduction
from probekit.results.tag_maps import tag_maps
from probekit.results.view import display_name

Json = dict[str, Any]

_TWIN_IN_THE_MAP = f"{TWIN_MEANING}. The map and the sentences take it at the same layer"
_GUESSES = 6_000_000  # that a page holds, which keeps it small and quick to open


def explorer_data(boards: Sequence[Board]) -> Json:
    several_corpora = len({board.corpus for board in boards}) > 1
    leading = leading_board(boards)
    return {
        "tasks": [_task(board, _GUESSES // len(boards), several_corpora) for board in boards],
        "firstTask": boards.index(leading) if leading else 0,
        "fewErrors": FEW_ERRORS,
        "twin": TWIN,
    }


def _task(board: Board, guesses: int, several_corpora: bool) -> Json:
    held = None if board.view.summary.numeric else HeldSentences.of(board, guesses)
    total = board.view.summary.test.examples
    tags = [{"name": None, "meaning": "", "count": total}]
    tags += [
        {"name": tag, "meaning": tag_meaning(board.task, tag), "count": board.supports[tag]}
        for tag in board.shown_tags
    ]
    layers = in_layer_order(dict.fromkeys(name for x in board.lines for name in layers_of(x)))
    title = task_title(board.task)
    return {
        "name": board.title,
        "title": f"{title}, on {board.corpus}" if several_corpora else title,
        "meaning": task_meaning(board.task),
        "scoreLabel": score_label(board.view.summary),
        "unit": board.view.summary.unit,
        "guessesTags": board.view.guesses_tags,
        "measure": SQUARED_ERRORS if board.view.summary.numeric else explain_measure(board),
        "hiddenTags": len(board.supports) - len(board.shown_tags),
        "leastCount": board.view.min_support,
        "tags": tags,
        "layers": [{"name": name, "title": display_name(name)} for name in layers],
        "held": held.data() if held else None,
        "encoders": [_encoder(board, line, held) for line in board.lines],
        "references": [
            {"name": each.encoder, **_point(each.score, each.low, each.high)}
            for each in references_for(board)
        ],
    }


def _encoder(board: Board, line: Line, held: HeldSentences | None) -> Json:
    twin = board.twin(line)
    data = {
        "name": flagged(line),
        "twin": board.lines.index(twin) if twin else None,
        "seeds": len(line.runs),
        "best": {"layer": line.view.features, "title": line.features, **_score(board, line, None)},
        "layers": [{"name": name, **_score(board, line, name)} for name in _layers(line)],
        **(held.answers(line) if held else {}),
    }
    if line not in board.subjects:
        return data
    maps = tag_maps(board, line)
    tags = [None, *board.shown_tags]
    baselines = []
    for name, by_layer in maps.by_baseline.items():
        score = twin.score() if twin and name == TWIN else line.score(name)
        baselines.append(
            {
                "name": name,
                "meaning": _TWIN_IN_THE_MAP if name == TWIN else baseline_meaning(name),
                "score": _percent(score.mean) if score else None,
                "cells": [_cells(layer[tag] for tag in tags) for layer in by_layer],
            }
        )
    caveats = [*board.caveats, *board.caveats_on(line)]
    return {
        **data,
        "baselines": baselines,
        "caveats": caveats,
        "confusion": _confusion(board, line),
    }


def _layers(line: Line) -> list[str]:
    return in_layer_order(layers_of(line))


def _score(board: Board, line: Line, features: str | None) -> Json:
    score = line.score(features)
    return _point(score.mean if score else None, *board.interval(line, features))


def _point(score: float | None, low: float | None, high: float | None) -> Json:
    return {"score": _percent(score), "low": _percent(low), "high": _percent(high)}


def _cells(reductions: Iterable[Reduction]) -> Json:
    """One layer's column of the map. Lists of like numbers pack far smaller than records do."""
    column = list(reductions)
    return {
        "reduction": [_rounded(each.rer) for each in column],
        "low": [_rounded(each.low) for each in column],
        "high": [_rounded(each.high) for each in column],
        "errors": [round(each.errors, 1) for each in column],
        "baselineErrors": [round(each.baseline_errors, 1) for each in column],
    }


def _confusion(board: Board, line: Line) -> list[list[int]] | None:
    """Count the guesses for each shown tag. The last column is for any tag that is not shown."""
    if not board.view.guesses_tags:
        return None
    run = line.runs[0]
    return run.mistakes.confusion(run.view.features, board.shown_tags).tolist()  # type: ignore[no-any-return]


def _percent(share: float | None) -> float | None:
    return None if share is None else round(100 * share, 3)


def _rounded(number: float | None) -> int | None:
    return None if number is None else round(number)
