"""What ``run_study`` returns."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from rich.text import Text

from probekit.api.results import Results
from probekit.report import figures as pictures
from probekit.report.export import plan_files, write_files
from probekit.report.layer_tables import layer_record
from probekit.report.markup import templates, to_html
from probekit.report.overview_tables import nli_table, record
from probekit.report.page import Fold, LayerScores, flatten, sections, summary
from probekit.report.tag_figure import axes_or_new
from probekit.report.terminal import to_text
from probekit.results.boards import Board, check_baseline, make_boards
from probekit.results.entries import Gathered, gather
from probekit.results.paired import layer_scores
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
        self.failures: list[dict[str, str]] = [f for s in _gathered.studies for f in s["failures"]]

    @classmethod
    def load(cls, *folders: PathLike, baseline: str | None = None) -> "Report":
        """Open the folders of studies, results and models. A baseline is ``ENCODER:FEATURES``."""
        if not folders:
            raise InputError("A report needs at least one folder. Name a study's, or results.")
        gathered = gather(list(map(as_path, folders)))
        if baseline is not None:
            check_baseline(gathered.entries, baseline)
        return cls(gathered, baseline or next((s["baseline"] for s in gathered.studies), None))

    def save(self, path: PathLike, *, force: bool = False) -> Path:
        """Write one HTML page that needs no other file, and return its path."""
        path = as_path(path)
        check_output(path, force=force, inputs=self._gathered.files)
        title = " and ".join(s["title"] for s in self._gathered.studies) or "What the encoders know"
        page = templates().get_template("page.html").render(title=title, sections=self._sections)
        with atomic_file(path) as partial:
            partial.write_text(page, encoding="utf-8")
        return path

    def export(self, folder: PathLike, *, force: bool = False) -> list[Path]:
        """Write each table as Markdown, CSV and LaTeX, and each figure as PDF and PNG."""
        items = [*flatten(self._sections), *map(pictures.heat_map, self._boards)]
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
                layer_record(board, score)
                for board, scores in self._layers.items()
                for score in scores
            )
        if table == "nli":
            return DataFrame(nli_table(self._gathered.entries).records)
        return DataFrame(
            record(board, line, tag)
            for board in self._boards
            for line in board.lines
            for tag in (board.supports if table == "tags" else [None])
        )

    def results(
        self, encoder: str, task: str, *, corpus: str | None = None, untrained: bool = False
    ) -> Results:
        """Open one encoder's results, for its first seed."""
        board = self._board(task, corpus)
        lines = {x.entry.label: x for x in board.lines if x.entry.untrained == untrained}
        check_choice("untrained encoder" if untrained else "encoder", encoder, lines)
        return lines[encoder].runs[0].load()

    def plot_overview(
        self, task: str, *, corpus: str | None = None, ax: Axes | None = None
    ) -> Axes:
        """Draw each encoder's error reduction, with its interval."""
        return self._plot(pictures.overview, task, corpus, ax)

    def plot_tags(self, task: str, *, corpus: str | None = None, ax: Axes | None = None) -> Axes:
        """Draw the heat map of tags and encoders, by the reduction of misses and false alarms."""
        return self._plot(pictures.heat_map, task, corpus, ax)

    def plot_nli(self, task: str, *, corpus: str | None = None, ax: Axes | None = None) -> Axes:
        """Draw error reduction against NLI accuracy."""
        return self._plot(pictures.against_nli, task, corpus, ax, "an NLI test accuracy")

    def plot_layers(self, task: str, *, corpus: str | None = None, ax: Axes | None = None) -> Axes:
        """Draw accuracy layer by layer."""
        return self._plot(pictures.layers, task, corpus, ax, "results for several numbered layers")

    def plot_learning_curves(
        self, task: str, *, corpus: str | None = None, ax: Axes | None = None
    ) -> Axes:
        """Draw accuracy against the number of training examples."""
        return self._plot(pictures.learning_curves, task, corpus, ax, "the control learning-curve")

    def _plot(
        self,
        make: Callable[[Board], pictures.Picture | None],
        task: str,
        corpus: str | None,
        axes: Axes | None,
        needed: str = "",
    ) -> Axes:
        if (picture := make(self._board(task, corpus))) is None:
            raise InputError(f"No encoder has {needed}, so there is nothing to draw for {task}.")
        return picture.on(axes_or_new(axes, picture.size))

    def _board(self, task: str, corpus: str | None) -> Board:
        check_choice("task", task, dict.fromkeys(board.task for board in self._boards))
        boards = {board.corpus: board for board in self._boards if board.task == task}
        if corpus is None and len(boards) > 1:
            raise InputError(
                f"{task} has several corpora. Pass one as `corpus`: {', '.join(boards)}."
            )
        check_choice("corpus", corpus := corpus or next(iter(boards)), boards)
        return boards[corpus]

    @cached_property
    def _layers(self) -> LayerScores:
        return {board: layer_scores(board) for board in self._boards}

    @cached_property
    def _sections(self) -> list[Fold]:
        return sections(self._gathered, self._boards, self._layers)

    def __rich__(self) -> Text:
        return to_text(summary(self._gathered, self._boards, self._layers))

    def __repr__(self) -> str:
        return self.__rich__().plain

    def _repr_html_(self) -> str:
        return to_html(summary(self._gathered, self._boards, self._layers))
