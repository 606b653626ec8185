"""``Report``: encoders side by side. ``run_study`` returns one."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from rich.text import Text

from probekit.api.arguments import check_kind
from probekit.api.interventions import Interventions, record_of
from probekit.api.results import Results, findings_of, results_of
from probekit.api.scores import Scores, behaviour_of, files_of
from probekit.report import figures
from probekit.report.blocks import Block
from probekit.report.checkpoints import along_training, tags_along_training
from probekit.report.document import to_notebook, to_page
from probekit.report.export import plan_files, write_files
from probekit.report.first_view import FirstView
from probekit.report.frames import Frames
from probekit.report.layer_figure import by_layer
from probekit.report.page import Section, figures_for_print, flatten, sections, summary
from probekit.report.picture import Picture
from probekit.report.terminal import to_text
from probekit.report.transfer_figure import transfer_map
from probekit.report.use_figure import readable_against_used
from probekit.results.boards import Board, check_baseline, make_boards
from probekit.results.gathering import Source, gather
from probekit.results.pair_boards import make_pair_boards
from probekit.results.paired import PairedTests
from probekit.results.runs import ResultsSource
from probekit.results.transfer import transfer_grids
from probekit.runtime.errors import InputError, check_choice
from probekit.runtime.outputs import atomic_file, check_output
from probekit.runtime.paths import PathLike, as_path

if TYPE_CHECKING:
    from pandas import DataFrame

Given = Results | Scores | Interventions | PathLike
Seeds = Mapping[str, Sequence[Results | PathLike]]


class Report:
    """Encoders side by side, over one shared baseline. Printing it gives findings and tables.

    It is made from ``Results``, ``Scores`` and ``Interventions``, from their folders, and from
    those of studies and models, one by one or in a list. A baseline is ``ENCODER:FEATURES``.
    ``seeds`` declares results to be one encoder under several seeds, as in ``{"LSTM": [a, b]}``.

    Attributes
    ----------
    failures : list of dict
        The ``step`` and the ``error`` of whatever failed in a study.
    """

    def __init__(
        self,
        *sources: Given | Sequence[Given],
        baseline: str | None = None,
        seeds: Seeds | None = None,
    ) -> None:
        given = list(_flattened(sources))
        if not given and not seeds:
            raise InputError("A report needs at least one folder. Name a study's, or results.")
        gathered = gather(list(map(_source, given)), _seeds(seeds or {}))
        for each in given:
            if isinstance(each, Scores):
                gathered.files += files_of(each)
        if baseline is not None:
            check_kind("baseline", baseline, str, "ENCODER:FEATURES as text, as in 'lstm:word'")
            check_baseline(gathered.entries, baseline)
        elif gathered.studies:
            baseline = gathered.studies[0].baseline
        self._gathered = gathered
        self._boards = make_boards(gathered.entries, baseline)
        self._tests = [PairedTests(board) for board in self._boards]
        self._grids = transfer_grids(gathered.entries)
        self._pair_boards = make_pair_boards(gathered.entries)
        self.failures: list[dict[str, str]] = [failure.to_json() for failure in gathered.failures]

    @classmethod
    def load(
        cls,
        *folders: Given | Sequence[Given],
        baseline: str | None = None,
        seeds: Seeds | None = None,
    ) -> "Report":
        """Open the folders of studies, results and models. ``Results`` may stand among them."""
        return cls(*folders, baseline=baseline, seeds=seeds)

    def findings(self) -> list[str]:
        """Return what the results show, as the paragraphs with which the report opens."""
        return [" ".join(paragraph.with_lead) for paragraph in self._first_view.findings]

    def save(self, path: PathLike, *, force: bool = False) -> Path:
        """Write one HTML page that needs no other file, and return its path."""
        path = as_path(path)
        check_output(path, force=force, inputs=self._gathered.files)
        title = " and ".join(study.title for study in self._gathered.studies)
        title = title or "What the encoders know"
        page = to_page(title, self._first_view.blocks, self._sections, self._boards)
        with atomic_file(path) as partial:
            partial.write_text(page, encoding="utf-8")
        return path

    def export(self, folder: PathLike, *, force: bool = False) -> list[Path]:
        """Write each table as Markdown, CSV and LaTeX, and each figure as PDF and PNG."""
        items = [
            *self._first_view.blocks,
            *flatten(self._sections),
            *figures_for_print(self._boards),
        ]
        folder = as_path(folder)
        files = plan_files(folder, items, force=force, inputs=self._gathered.files)
        write_files(folder, files)
        return list(files)

    def frame(self, table: str = "overview") -> "DataFrame":
        """Return "overview" (a row for each task and encoder), or another table.

        The others are "tags", "layers", "nli", "nli_tests" (further sets of pairs, by group),
        "correlations" (of error reduction with NLI accuracy), "transfer" (a row for each training
        corpus and test set), "checkpoints", "checkpoint_tags", "pairs" (accuracies on minimal
        pairs) and "interventions" (a row for each edit and layer). ``score`` is a task's headline
        score, which ``metric`` names.

        In "tags", ``rer`` is Broere's reduction of a tag's misses, and ``detection_rer`` that of
        its misses and false alarms together. "layers" has a row for each layer of each encoder,
        with a paired test against another encoder at that layer.
        """
        from pandas import DataFrame

        frames = Frames(self._gathered.entries, self._tests, self._grids, self._pair_boards).by_name
        _check_name("table", table, frames)
        return DataFrame(frames[table]())

    def results(
        self, encoder: str, task: str, *, corpus: str | None = None, untrained: bool = False
    ) -> Results:
        """Open one encoder's results, for its first seed."""
        board = self._board(task, corpus)
        lines = {x.entry.label: x for x in board.all_lines if x.entry.untrained == untrained}
        kind = "untrained encoder" if untrained else "encoder"
        _check_name("encoder", encoder, lines, kind)
        return results_of(lines[encoder].runs[0].load(whole=True))

    def plot_overview(
        self, task: str, *, corpus: str | None = None, ax: Axes | None = None
    ) -> Axes:
        """Draw each encoder's error reduction, or a headline score that is not accuracy."""
        return self._plot(figures.overview, task, corpus, ax)

    def plot_tags(self, task: str, *, corpus: str | None = None, ax: Axes | None = None) -> Axes:
        """Draw the heat map of tags and encoders, by the reduction of misses and false alarms."""
        return self._plot(figures.heat_map, task, corpus, ax, "tags for this task")

    def plot_nli(self, task: str, *, corpus: str | None = None, ax: Axes | None = None) -> Axes:
        """Draw error reduction against NLI accuracy."""
        return self._plot(figures.against_nli, task, corpus, ax, "an NLI test accuracy")

    def plot_layers(
        self,
        task: str | Sequence[str],
        *,
        corpus: str | None = None,
        encoder: str | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw the headline score layer by layer, of all encoders or of one and its twin.

        A single encoder is set beside its word baselines. A list of tasks gets a panel for each
        task and corpus. The first panel is returned, and its ``figure`` has them all.
        """
        check_kind("task", task, str | list | tuple, "a task's name, or a list of them")
        if isinstance(task, str):
            boards = [self._board(task, corpus)]
        else:
            boards = [board for name in task for board in self._boards_of(name, corpus)]
        if encoder is not None:
            labels = dict.fromkeys(line.entry.label for board in boards for line in board.lines)
            _check_name("encoder", encoder, labels)
        picture = by_layer(boards, encoder)
        if picture is None or len(picture.panels) < len(boards):
            bare = [board.title for board in boards if by_layer([board], encoder) is None]
            raise _nothing_to_draw("results for several numbered layers", ", ".join(bare) or "[]")
        return picture.plot(ax)

    def plot_checkpoints(
        self, task: str, *, corpus: str | None = None, tags: bool = False, ax: Axes | None = None
    ) -> Axes:
        """Draw the headline score along training or, with ``tags``, a panel for each tag."""
        return self._plot(
            tags_along_training if tags else along_training, task, corpus, ax, "several checkpoints"
        )

    def plot_transfer(
        self, task: str, *, encoder: str | None = None, ax: Axes | None = None
    ) -> Axes:
        """Draw an encoder's matrix of training against test corpora, beside the word baseline's.

        A twin is named as "BERT, untrained". On a given ``ax``, the encoder's is drawn alone.
        """
        self._boards_of(task, None)
        grids = (grid for grid in self._grids if grid.is_matrix and grid.task == task)
        matrices = {grid.transfers[0].entry: grid for grid in grids}
        if not matrices:
            raise _nothing_to_draw("a matrix of training against test corpora", task)
        by_name = {entry.name: grid for entry, grid in matrices.items()}
        trained = [entry.name for entry in matrices if not entry.untrained] or list(by_name)
        if encoder is None and len(trained) > 1:
            raise InputError(
                f"Several encoders have a matrix. Pass one as `encoder`: {', '.join(trained)}."
            )
        encoder = trained[0] if encoder is None else encoder
        _check_name("encoder", encoder, by_name)
        picture = transfer_map(by_name[encoder])
        return (picture if ax is None else replace(picture, panels=picture.panels[:1])).plot(ax)

    def plot_learning_curves(
        self, task: str, *, corpus: str | None = None, ax: Axes | None = None
    ) -> Axes:
        """Draw accuracy against the number of training examples."""
        return self._plot(figures.learning_curves, task, corpus, ax, "the control learning-curve")

    def plot_interventions(self, task: str | None = None, *, encoder: str | None = None) -> Axes:
        """Draw "readable" against "used", layer by layer, in a row for each encoder and task.

        The first panel is returned, and its ``figure`` has them all.
        """
        entries = [entry for entry in self._gathered.entries if entry.sweeps]
        if encoder is not None and entries:
            _check_name("encoder", encoder, [entry.name for entry in entries], "edited encoder")
            entries = [entry for entry in entries if entry.name == encoder]
        if task is not None and entries:
            tasks = (f.task for e in entries for sweep in e.sweeps for f in sweep.record.tasks)
            _check_name("task", task, dict.fromkeys(tasks), "edited task")
        picture = readable_against_used(entries, self._boards, task)
        if picture is None:
            raise InputError(
                "No encoder was edited, so there is nothing to draw. Add [interventions.NAME] to "
                "the study, or give the report what `intervene` returns."
            )
        return picture.plot(None)

    def _plot(
        self,
        make: Callable[[Board], Picture | None],
        task: str,
        corpus: str | None,
        axes: Axes | None,
        needed: str = "",
    ) -> Axes:
        picture = make(self._board(task, corpus))
        if picture is None:
            raise _nothing_to_draw(needed, task)
        return picture.plot(axes)

    def _board(self, task: str, corpus: str | None) -> Board:
        boards = self._boards_of(task, corpus)
        if len(boards) > 1:
            corpora = ", ".join(board.corpus for board in boards)
            raise InputError(f"{task} has several corpora. Pass one as `corpus`: {corpora}.")
        return boards[0]

    def _boards_of(self, task: str, corpus: str | None) -> list[Board]:
        _check_name("task", task, dict.fromkeys(board.task for board in self._boards))
        boards = {board.corpus: board for board in self._boards if board.task == task}
        if corpus is None:
            return list(boards.values())
        _check_name("corpus", corpus, boards)
        return [boards[corpus]]

    @cached_property
    def _first_view(self) -> FirstView:
        return FirstView(self._gathered, self._tests)

    @cached_property
    def _sections(self) -> list[Section]:
        return sections(
            self._first_view, self._gathered, self._tests, self._grids, self._pair_boards
        )

    @cached_property
    def _summary(self) -> list[Block]:
        return summary(self._gathered, self._tests, self._grids, self._pair_boards)

    def __rich__(self) -> Text:
        return to_text([*self._first_view.blocks, *self._summary])

    def __repr__(self) -> str:
        return self.__rich__().plain

    def _repr_html_(self) -> str:
        return to_notebook(self._first_view.blocks, self._summary, self._boards)


def first_view_of(report: Report) -> Text:
    """Return the findings and the tables that they rest on, without the other tables."""
    return to_text(report._first_view.blocks)


def inputs_of(report: Report) -> list[Path]:
    """Return the files that a report was read from, which no output may replace."""
    return report._gathered.files


def _flattened(given: Sequence[object]) -> Iterator[object]:
    for source in given:
        yield from _flattened(source) if isinstance(source, list | tuple) else [source]


def _source(given: object) -> Source:
    if isinstance(given, Results):
        return findings_of(given)
    if isinstance(given, Scores):
        return behaviour_of(given)
    if isinstance(given, Interventions):
        return record_of(given)
    if isinstance(given, str | os.PathLike):
        return as_path(given)
    raise InputError(
        f"A report cannot be made from a {type(given).__name__}. Give the Results that `probe` "
        "returns, what `score` or `intervene` returns, or the folders that these, `run_study` or "
        "`train_nli` wrote."
    )


def _seeds(given: Seeds) -> dict[str, list[ResultsSource]]:
    check_kind("seeds", given, Mapping, "each encoder's results by its name, as in {'A': [a, b]}")
    seeds = {}
    for label, own in given.items():
        sources = list(map(_source, _flattened([own])))
        results = [source for source in sources if isinstance(source, ResultsSource)]
        if not sources or len(results) < len(sources):
            raise InputError(f"The seeds of {label} must be what `probe` returns, or its folders.")
        seeds[str(label)] = results
    return seeds


def _check_name(argument: str, name: str, choices: Iterable[str], kind: str = "") -> None:
    check_kind(argument, name, str, "its name, as the report's tables have it")
    check_choice(kind or argument, name, choices)


def _nothing_to_draw(needed: str, task: str) -> InputError:
    return InputError(f"No encoder has {needed}, so there is nothing to draw for {task}.")
