"""The two small tables under the findings: an encoder's tasks, and the reference models."""

from collections.abc import Iterator, Sequence

from probekit.report.blocks import Cell, Footnotes, Table, TableRow, mean_of
from probekit.report.figure_parts import flagged
from probekit.report.glossary import baseline_meaning, in_prose, task_title
from probekit.report.score_columns import TITLES, score_cell
from probekit.results.boards import Board
from probekit.results.claims import LIMITING, TWIN, Profile, Reading, leading_board
from probekit.results.references import references_for, shipped
from probekit.results.sheets import SheetRow

_RIVALS = {"word": "word", "word+prev+next": "neighbours", "word+head": "head", TWIN: "twin"}


def glance_table(profile: Profile) -> Table:
    """Set an encoder's best score on each task beside those of its chief rivals."""
    readings = profile.readings
    rivals = [name for name in _RIVALS if any(name in own.over_rivals for own in readings)]
    footnotes = Footnotes()
    rows: list[TableRow] = [
        [
            task_title(reading.board.task),
            reading.line.features,
            score_cell(
                reading.line,
                None,
                reading.board.interval(reading.line),
                footnotes.mark(_grave(reading)),
            ),
            *(_in_percent(_score_of(reading, name)) for name in rivals),
            "not shown" if reading.unbeaten else "yes",
        ]
        for reading in readings
    ]
    metrics = in_prose(list(dict.fromkeys(TITLES[reading.board.metric] for reading in readings)))
    notes = [f"Test {metrics} in %, at the layer that is best in validation, with a 95% interval."]
    for name in rivals:
        meaning = "the untrained twin at its best layer" if name == TWIN else baseline_meaning(name)
        notes.append(f'"{_RIVALS[name]}" is {meaning}.')
    notes.append('"beats them all" is by paired tests, against these and every other baseline.')
    return Table(
        ["task", "best at", "score", *(_RIVALS[name] for name in rivals), "beats them all"],
        rows,
        title=f"{profile.entry.name} on {profile.corpus}, at a glance",
        notes=[" ".join(notes), *footnotes.notes],
        name=f"glance {profile.corpus} {profile.entry.name}",
        sheet=[_glance_row(profile, reading, rivals) for reading in readings],
    )


def _grave(reading: Reading) -> list[str]:
    """Return the caveats that must stay with a score when its table is saved."""
    line = reading.line
    caveats = (caveat for run in line.runs for caveat in run.caveats)
    notes = [caveat.footnote for caveat in caveats if caveat.kind in LIMITING]
    if not all(probe.converged for probe in line.probes()):
        notes.append("The fit did NOT converge.")
    return notes


def _glance_row(profile: Profile, reading: Reading, rivals: Sequence[str]) -> SheetRow:
    low, high = reading.board.interval(reading.line)
    return {
        "corpus": profile.corpus,
        "task": reading.board.task,
        "encoder": profile.entry.name,
        "features": reading.line.features,
        "metric": reading.board.metric,
        "score": mean_of(reading.line.score()),
        "low": low,
        "high": high,
        **{_RIVALS[name]: _score_of(reading, name) for name in rivals},
        "not_shown_to_beat": ", ".join(reading.unbeaten),
        "caveats": " ".join(dict.fromkeys(_grave(reading))),
    }


def _score_of(reading: Reading, rival: str) -> float | None:
    if rival != TWIN:
        return mean_of(reading.line.score(rival))
    twin = reading.board.twin(reading.line)
    return mean_of(twin.score()) if twin else None


def reference_tables(boards: Sequence[Board]) -> Iterator[Table]:
    """Yield a table of the encoders among the reference models, if any was measured alike."""
    boards = [board for board in boards if references_for(board)]
    leading = leading_board(boards)
    if leading is None:
        return
    sheet = [row for board in boards for row in _reference_rows(board)]
    scores = {(row["encoder"], row["reference"], row["task"]): row["score"] for row in sheet}
    encoders = list(dict.fromkeys((row["encoder"], row["reference"]) for row in sheet))
    encoders.sort(key=lambda encoder: -scores.get((encoder[0], encoder[1], leading.task), 0))
    titles = {line.entry.name: flagged(line) for line in leading.subjects}
    rows: list[TableRow] = [
        [
            Cell(name, faint=True) if is_reference else f"{titles.get(name, name)} *",
            *(
                Cell(_in_percent(scores.get((name, is_reference, board.task))), faint=is_reference)
                for board in boards
            ),
        ]
        for name, is_reference in encoders
    ]
    widths = [row["high"] - row["low"] for row in sheet if row["low"] is not None]
    yield Table(
        ["encoder", *(task_title(board.task) for board in boards)],
        rows,
        title="Among well-known models",
        notes=[
            "Test accuracy in %, at each model's best layer. * was measured here. The others come "
            f"with probekit, from {shipped().suite}, on the same words. No 95% interval is wider "
            f"than {100 * max(widths) + 0.05:.1f} points."
        ],
        name="references",
        sheet=sheet,
    )


def _reference_rows(board: Board) -> Iterator[SheetRow]:
    for line in board.subjects:
        low, high = board.interval(line)
        own = {"features": line.features, "score": mean_of(line.score()), "low": low, "high": high}
        yield {"task": board.task, "encoder": line.entry.name, "reference": False, **own}
    for each in references_for(board):
        own = {"features": each.features, "score": each.score, "low": each.low, "high": each.high}
        yield {"task": board.task, "encoder": each.encoder, "reference": True, **own}


def _in_percent(score: float | None) -> str:
    return "" if score is None else f"{100 * score:z.1f}"
