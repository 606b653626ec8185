"""What ``run_study`` returns."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from rich.text import Text

from probekit.api.results import Results, results_of
from probekit.report import figures
from probekit.report.export import plan_files, write_files
from probekit.report.markup import to_html, to_page
from probekit.report.overview_tables import nli_table, overview_row
from probekit.report.page import Section, flatten, sections, summary
from probekit.report.paired_tables import layer_row
from probekit.report.tag_figure import axes_or_new
from probekit.report.tag_tables import tag_rows
from probekit.report.terminal import to_text
from probekit.results.boards import Board, check_baseline, make_boards
from probekit.results.entries import Gathered, gather
from probekit.results.paired import PairedTests
from probekit.runtime.errors import InputError, check_choice
from probekit.runtime.outputs import atomic_file, check_output
from probekit.runtime.paths import PathLike, as_path

if TYPE_CHECKING:
    from pandas import DataFrame


class Report:
    """Encoders side by side, over one shared baseline. Printing it gives the comparison.

    Attributes
    ----------
    failures : list of dict
        The ``step`` and the ``error`` of whatever failed in a study.
    """

    def __init__(self, _gathered: Gathered, _baseline: str | None) -> None:
        self._gathered = _gathered
        self._boards = make_boards(_gathered.entries, _baseline)
        self._tests = [PairedTests(board) for board in self._boards]
        self.failures: list[dict[str, str]] = [failure.to_json() for failure in _gathered.failures]

    @classmethod
    def load(cls, *folders: PathLike, baseline: str | None = None) -> "Report":
        """Open the folders of studies, results and models. A baseline is ``ENCODER:FEATURES``."""
        if not folders:
            raise InputError("A report needs at least one folder. Name a study's, or results.")
        gathered = gather(list(map(as_path, folders)))
        if baseline is not None:
            check_baseline(gathered.entries, baseline)
        elif gathered.studies:
            baseline = gathered.studies[0].baseline
        return cls(gathered, baseline)

    def save(self, path: PathLike, *, force: bool = False) -> Path:
        """Write one HTML page that needs no other file, and return its path."""
        path = as_path(path)
        check_output(path, force=force, inputs=self._gathered.files)
        title = " and ".join(study.title for study in self._gathered.studies)
        page = to_page(title or "What the encoders know", self._sections)
        with atomic_file(path) as partial:
            partial.write_text(page, encoding="utf-8")
        return path

    def export(self, folder: PathLike, *, force: bool = False) -> list[Path]:
        """Write each table as Markdown, CSV and LaTeX, and each figure as PDF and PNG."""
        items = [*flatten(self._sections), *map(figures.heat_map, self._boards)]
        folder = as_path(folder)
        files = plan_files(folder, items, force=force, inputs=self._gathered.files)
        write_files(folder, files)
        return list(files)

    def frame(self, table: str = "overview") -> "DataFrame":
        """Return "overview" (a row for each task and encoder), "tags", "layers" or "nli".

        In "tags", ``rer`` is Broere's reduction of a tag's misses, and ``detection_rer`` that of
        its misses and false alarms together. "layers" has a row for each layer of each encoder,
        with a paired test against another encoder at that layer.
        """
        from pandas import DataFrame

        check_choice("table", table, ["overview", "tags", "layers", "nli"])
        if table == "layers":
            return DataFrame(
                layer_row(tests.board, score) for tests in self._tests for score in tests.by_layer
            )
        if table == "nli":
            return DataFrame(nli_table(self._gathered.entries).sheet)
        if table == "tags":
            return DataFrame(row for board in self._boards for row in tag_rows(board))
        return DataFrame(
            overview_row(board, line) for board in self._boards for line in board.lines
        )

    def results(
        self, encoder: str, task: str, *, corpus: str | None = None, untrained: bool = False
    ) -> Results:
        """Open one encoder's results, for its first seed."""
        board = self._board(task, corpus)
        lines = {x.entry.label: x for x in board.lines if x.entry.untrained == untrained}
        check_choice("untrained encoder" if untrained else "encoder", encoder, lines)
        return results_of(lines[encoder].runs[0].load())

    def plot_overview(
        self, task: str, *, corpus: str | None = None, ax: Axes | None = None
    ) -> Axes:
        """Draw each encoder's error reduction, with its interval."""
        return self._plot(figures.overview, task, corpus, ax)

    def plot_tags(self, task: str, *, corpus: str | None = None, ax: Axes | None = None) -> Axes:
        """Draw the heat map of tags and encoders, by the reduction of misses and false alarms."""
        return self._plot(figures.heat_map, task, corpus, ax)

    def plot_nli(self, task: str, *, corpus: str | None = None, ax: Axes | None = None) -> Axes:
        """Draw error reduction against NLI accuracy."""
        return self._plot(figures.against_nli, task, corpus, ax, "an NLI test accuracy")

    def plot_layers(self, task: str, *, corpus: str | None = None, ax: Axes | None = None) -> Axes:
        """Draw accuracy layer by layer."""
        return self._plot(figures.layers, task, corpus, ax, "results for several numbered layers")

    def plot_learning_curves(
        self, task: str, *, corpus: str | None = None, ax: Axes | None = None
    ) -> Axes:
        """Draw accuracy against the number of training examples."""
        return self._plot(figures.learning_curves, task, corpus, ax, "the control learning-curve")

    def _plot(
        self,
        make: Callable[[Board], figures.Picture | None],
        task: str,
        corpus: str | None,
        axes: Axes | None,
        needed: str = "",
    ) -> Axes:
        picture = make(self._board(task, corpus))
        if picture is None:
            raise InputError(f"No encoder has {needed}, so there is nothing to draw for {task}.")
        return picture.on(axes_or_new(axes, picture.size))

    def _board(self, task: str, corpus: str | None) -> Board:
        check_choice("task", task, dict.fromkeys(board.task for board in self._boards))
        boards = {board.corpus: board for board in self._boards if board.task == task}
        if corpus is None and len(boards) > 1:
            raise InputError(
                f"{task} has several corpora. Pass one as `corpus`: {', '.join(boards)}."
            )
        corpus = corpus or next(iter(boards))
        check_choice("corpus", corpus, boards)
        return boards[corpus]

    @cached_property
    def _sections(self) -> list[Section]:
        return sections(self._gathered, self._tests)

    def __rich__(self) -> Text:
        return to_text(summary(self._gathered, self._tests))

    def __repr__(self) -> str:
        return self.__rich__().plain

    def _repr_html_(self) -> str:
        return to_html(summary(self._gathered, self._tests))


def inputs_of(report: Report) -> list[Path]:
    """Return the files that a report was read from, which no output may replace."""
    return report._gathered.files
