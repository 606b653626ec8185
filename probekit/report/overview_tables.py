"""The tables of a report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from probekit.report.blocks import Cell, Table, reduction_cell
from probekit.report.colours import shade
from probekit.report.letters import Letters, on_baselines, on_nli
from probekit.results.boards import Board, Line, deviation
from probekit.results.constants import FEW_ERRORS, LOOKUP
from probekit.results.entries import Entry
from probekit.results.mistakes import DETECTION, NO_FALSE_ALARMS
from probekit.results.view import Record, unseen_share

_TASKS_PER_TABLE = 2
SEEDS = "With several seeds: their mean \N{PLUS-MINUS SIGN} standard deviation."
FEW = f"In parentheses: the baseline made under {FEW_ERRORS} errors; n/a: none."

Row = list[Cell | str]


def overviews(entries: Sequence[Entry], boards: Sequence[Board]) -> Iterator[Table]:
    for corpus in dict.fromkeys(board.corpus for board in boards):
        own = [board for board in boards if board.corpus == corpus]
        for start in range(0, len(own), _TASKS_PER_TABLE):
            yield _overview(entries, own[start : start + _TASKS_PER_TABLE])


def _overview(entries: Sequence[Entry], boards: Sequence[Board]) -> Table:
    entries = [entry for entry in entries if any(board.line(entry) for board in boards)]
    letters, nli = Letters(), any(map(nli_accuracies, entries))
    header: Row = ["encoder", *[nli_name(entries)] * nli]
    baselines = dict.fromkeys(board.baseline for board in boards)
    first: Row = [" or ".join(baselines), *[""] * nli]
    groups: dict[int, Cell | str] = {}
    for board in boards:
        groups[len(header)] = Cell(board.task, marks=letters.mark(board.caveats))
        header += _columns(board)
        first += ["", percent([board.baseline_probe["accuracy"]])]
        if board.first.view.skewed:
            first.append(percent([board.baseline_macro_f1 or 0]))
        first.append(Cell("baseline", faint=True))
    rows = [first]
    for entry, label in zip(entries, labels(entries), strict=True):
        row: Row = [label, *([_nli_cell(entry, entries, letters)] if nli else [])]
        rows.append(row)
        for board in boards:
            line = board.line(entry)
            row += _scores(board, line, letters) if line else [""] * len(_columns(board))
    seeds = any(len(line.runs) > 1 for board in boards for line in board.lines)
    summaries = (board.first.view.summary for board in boards)
    tested = dict.fromkeys(f"{s['test']['examples']:,} test {s['unit']}s" for s in summaries)
    legend = (
        f"In %, on {' and '.join(tested)}. The reduction is the share of the baseline's "
        "errors that is gone, with a 95% bootstrap interval over test sentences."
    )
    if (unseen := unseen_share(boards[0].first.data)) is not None:
        legend += f" Of the test sentences' words, {unseen:.1%} are unseen in training."
    if any(len(line.runs[0].view.candidates) > 1 for board in boards for line in board.lines):
        legend += " Each encoder is shown at the layer that is best in validation."
    reductions = (line.reduction for board in boards for line in board.lines)
    if any(reduction["baseline_errors"] < FEW_ERRORS for reduction in reductions):
        legend += f" {FEW}"
    return Table(
        header,
        rows,
        groups,
        title=f"{' and '.join(board.task for board in boards)} on {boards[0].corpus}",
        notes=[legend, *[f"{SEEDS} The interval does not cover it."] * seeds, *letters.notes],
        name=f"overview {boards[0].corpus} {' '.join(board.task for board in boards)}",
        records=[record(board, line) for board in boards for line in board.lines],
    )


def _columns(board: Board) -> list[str]:
    scores = ["accuracy", "macro-F1"] if board.first.view.skewed else ["accuracy"]
    return ["features", *scores, "error reduction"]


def _scores(board: Board, line: Line, letters: Letters) -> Row:
    reduction = reduction_cell(line.reduction)
    if (spread := board.reduction_sd(line)) is not None:
        reduction = replace(reduction, text=f"{reduction.text} \N{PLUS-MINUS SIGN} {spread:.1f}")
    accuracy = Cell(percent(line.accuracies()), marks=letters.mark(board.caveats_on(line)))
    if board.first.view.skewed:
        return [line.features, accuracy, percent(line.macro_f1s()), reduction]
    return [line.features, accuracy, reduction]


def _nli_cell(entry: Entry, entries: Sequence[Entry], letters: Letters) -> Cell:
    if not (accuracies := nli_accuracies(entry)):
        return Cell()
    caveats = list(on_nli(entry.nli))
    if len({e.nli[0]["test_file"] for e in entries if nli_accuracies(e)}) > 1:
        caveats.append(f"Tested on {entry.nli[0]['test_file']}.")
    return Cell(percent(accuracies), marks=letters.mark(caveats))


def record(board: Board, line: Line, tag: str | None = None) -> Record:
    """One encoder's figures, unrounded."""
    entry, accuracies = line.entry, line.accuracies()
    place = {"corpus": board.corpus, "task": board.task}
    who = {"encoder": entry.label, "untrained": entry.untrained, "features": line.features}
    reduction = {"baseline": board.baseline, **line.by_tag[tag].misses}
    caveats = {"caveats": " ".join([*board.caveats, *board.caveats_on(line)])}
    if tag is not None:
        support = {"support": board.supports[tag]}
        detection = line.by_tag[tag].detection_columns()
        return {**place, **who, **reduction, **support, **caveats, **detection}
    del reduction["tag"]
    nli = nli_accuracies(entry)
    macro_f1s = line.macro_f1s()
    majority = board.first.view.majority
    return {
        **place,
        **who,
        "seeds": len(accuracies),
        "accuracy": fmean(accuracies),
        "accuracy_sd": deviation(accuracies),
        **reduction,
        "rer_sd": board.reduction_sd(line),
        "nli_accuracy": fmean(nli) if nli else None,
        "nli_sd": deviation(nli),
        "nli_mode": entry.nli[0]["mode"] if nli else None,
        **caveats,
        "macro_f1": fmean(macro_f1s) if macro_f1s else None,
        "majority_share": majority[1] if majority else None,
        "unseen_share": unseen_share(line.runs[0].data),
    }


def own_baselines(board: Board) -> Table:
    names = list(
        dict.fromkeys(name for line in board.lines for name in line.runs[0].view.baselines)
    )
    letters = Letters()
    first = Cell("encoder", marks=letters.mark(board.caveats))
    rows: list[Row] = [
        [
            replace(label, marks=letters.mark([*board.caveats_on(line), *on_baselines(line.runs)])),
            line.features,
            *(percent(line.accuracies(name)) for name in (None, *names)),
        ]
        for line, label in zip(board.lines, labels([x.entry for x in board.lines]), strict=True)
    ]
    records = [
        {"encoder": line.entry.label, "untrained": line.entry.untrained, "features": line.features}
        | {
            name or "states": fmean(found)
            for name in (None, *names)
            if (found := line.accuracies(name))
        }
        for line in board.lines
    ]
    header, groups = list[Cell | str]([first, "features", "states", *names]), {2: "accuracy (%)"}
    name = f"baselines {board.corpus} {board.task}"
    return Table(
        header, rows, groups, title=board.title, notes=letters.notes, name=name, records=records
    )


def heat_table(board: Board, *, broere: bool = False) -> Table:
    """Set the encoders' reductions side by side, tag by tag: of detection errors, or Broere's."""
    letters = Letters()
    groups: dict[int, Cell | str] = {}
    heads: Row = [Cell("tag", marks=letters.mark(board.caveats)), "count"]
    for line in board.lines:
        groups[len(heads)] = line.entry.name
        heads.append(Cell(line.features, marks=letters.mark(board.caveats_on(line))))
    supports = board.supports
    tags = shown_tags(board)
    rows: list[Row] = [
        [
            "all tags" if tag is None else tag,
            f"{sum(supports.values()) if tag is None else supports[tag]:,}",
            *(_heat(tag_reduction(line, tag, broere=broere)) for line in board.lines),
        ]
        for tag in (None, *tags)
    ]
    measure = tag_measure(board, broere=broere)
    legend = (
        f"In %, over {board.baseline}: blue is better than it, and orange worse. "
        f"The colours stop at -100. {FEW} "
        f"Tags hidden for having under {board.min_support} examples: {len(supports) - len(tags)}."
    )
    return Table(
        heads,
        rows,
        groups,
        title=f"{board.title}: {measure}",
        notes=[explain_measure(board, broere=broere), legend, *letters.notes],
        name=f"{'broere' if broere else 'tags'} {board.corpus} {board.task}",
        records=[record(board, line, tag) for line in board.lines for tag in supports],
    )


def tag_reduction(line: Line, tag: str | None, *, broere: bool = False) -> Record:
    """Return the reduction of a tag's detection errors, or Broere's if asked or on trees."""
    reductions = line.by_tag[tag]
    return reductions.misses if broere or reductions.detection is None else reductions.detection


def tag_measure(board: Board, *, broere: bool = False) -> str:
    """Name what ``tag_reduction`` gives."""
    if broere or board.first.view.on_trees:
        return "Broere's reduction of misses"
    return "reduction of detection errors"


def explain_measure(board: Board, *, broere: bool = False) -> str:
    if board.first.view.on_trees:
        return NO_FALSE_ALARMS
    if not broere:
        return DETECTION
    text = "A tag's misses are its examples that got another tag. False alarms do not count."
    if board.baseline == LOOKUP:
        text += " The baseline guesses the commonest tag for new input, so it seldom misses it."
    return text


def shown_tags(board: Board) -> list[str]:
    return [tag for tag, count in board.supports.items() if count >= board.min_support]


def heat_text(reduction: Record) -> tuple[str, bool]:
    """Return a rounded reduction, and whether it is too uncertain to be coloured."""
    if reduction["rer"] is None:
        return "n/a", True
    text, weak = str(round(reduction["rer"])), reduction["baseline_errors"] < FEW_ERRORS
    return f"({text})" if weak else text, weak


def _heat(reduction: Record) -> Cell:
    text, weak = heat_text(reduction)
    style = "" if weak else "background: {}; color: {}".format(*shade(reduction["rer"]))
    return Cell(text, faint=weak, style=style)


def nli_table(entries: Sequence[Entry]) -> Table:
    letters, rows, records = Letters(), list[Row](), []
    for entry in (entry for entry in entries if entry.nli):
        first, figures = entry.nli[0], {}
        row: Row = [Cell(entry.name, marks=letters.mark(on_nli(entry.nli))), first["mode"]]
        row.append(f"{first['train_pairs']:,}" if "train_pairs" in first else "")
        for split in "train", "dev", "test":
            row.append(percent(found := nli_accuracies(entry, split)))
            figures[f"{split}_accuracy"] = fmean(found) if found else None
            figures[f"{split}_sd"] = deviation(found)
        rows.append([*row, first["test_file"] or ""])
        records.append({**first, "encoder": entry.name, "seeds": len(entry.nli), **figures})
    seeds = any(len(entry.nli) > 1 for entry in entries)
    return Table(
        ["encoder", "mode", "training pairs", "train", "dev", "test", "test file"],
        rows,
        {3: "accuracy (%)", 6: ""},
        title=f"{nli_name(entries)} accuracy",
        notes=[*[SEEDS] * seeds, *letters.notes],
        name="nli",
        records=records,
    )


def nli_accuracies(entry: Entry, split: str = "test") -> list[float]:
    return [found for score in entry.nli if (found := score.get(f"{split}_accuracy")) is not None]


def nli_name(entries: Sequence[Entry]) -> str:
    files = [score["test_file"] or "" for entry in entries for score in entry.nli]
    return "SNLI" if all("snli" in file.lower() for file in files) else "NLI"


def labels(entries: Sequence[Entry]) -> list[Cell]:
    """A twin that follows its encoder is set in below it."""
    return [
        Cell("untrained", indent=True) if e.untrained and e.label == above else Cell(e.name)
        for e, above in zip(entries, [None, *(e.label for e in entries)], strict=False)
    ]


def percent(shares: Sequence[float]) -> str:
    if not shares:
        return ""
    spread = deviation(shares)
    mean = f"{100 * fmean(shares):.1f}"
    return mean if spread is None else f"{mean} \N{PLUS-MINUS SIGN} {100 * spread:.1f}"
