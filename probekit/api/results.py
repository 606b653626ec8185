"""What ``probe`` returns."""

from copy import deepcopy
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from rich.text import Text

from probekit.api.arguments import check_kind
from probekit.report.blocks import Block
from probekit.report.confusion_figure import confusion_size, draw_confusion
from probekit.report.error_text import confusion_title
from probekit.report.first_view import findings_of_run
from probekit.report.layer_figure import plot_run_layers
from probekit.report.markup import to_html
from probekit.report.run_tables import run_blocks
from probekit.report.tag_figure import (
    axes_or_new,
    draw_tags,
    per_tag_figure,
    ranked_tags,
    save_per_tag_figure,
)
from probekit.report.terminal import to_text
from probekit.results.error_analysis import ErrorAnalysis
from probekit.results.folder import (
    OTHER_TESTS,
    Findings,
    WordsBySentence,
    read_folder,
    write_folder,
)
from probekit.results.records import ResultsRecord
from probekit.results.sheets import SHEETS
from probekit.results.view import TaskView, display_name
from probekit.results.weights import KeptProbes
from probekit.runtime.errors import InputError, check_choice
from probekit.runtime.paths import PathLike, as_path

if TYPE_CHECKING:
    from pandas import DataFrame

    from probekit.api.predict import PredictInputs


class Results:
    """The outcome of a probing run. Printing it gives the findings and the tables.

    Attributes
    ----------
    data : dict
        The content of ``results.json``.
    predictions : list of dict
        The rows of ``predictions.csv``, as strings.
    other_tests : dict of Results
        The same probes' results on each further test set, by the name of its file.
    """

    def __init__(self, data: dict[str, Any], predictions: list[dict[str, str]]) -> None:
        check_kind("data", data, dict, "the content of results.json, or use Results.load(FOLDER)")
        self.data = data
        self.predictions = predictions
        self.other_tests: dict[str, Results] = {}
        self._kept: KeptProbes | None = None
        self._record: ResultsRecord | None = None  # the typed form of ``_validated``
        self._validated: dict[str, Any] | None = None  # ``data``, as it was when last checked
        self._sentences: WordsBySentence = {}
        self._folders: list[Path] = []  # that it was loaded from or saved in

    @classmethod
    def load(cls, folder: PathLike) -> "Results":
        """Open a results folder, given by its own path or that of its ``results.json``."""
        return results_of(read_folder(as_path(folder), whole=True), cls)

    def save(self, folder: PathLike, *, force: bool = False) -> None:
        """Write ``results.json``, the CSV files, the fitted probes and a figure for each task."""
        write_folder(as_path(folder), findings_of(self), save_per_tag_figure, force=force)
        place = as_path(folder).absolute()
        self._folders.append(place)
        for name, other in self.other_tests.items():
            other._folders.append(place / OTHER_TESTS / name)

    def weights(self, task: str, features: str | int | None = None) -> dict[str, NDArray[Any]]:
        """Return a fitted probe's arrays, by default of the set that is best in cross-validation.

        A linear probe has ``coef`` (outputs, dim) and ``intercept``, for the features as they are
        stored, and a classifier has its ``classes``. Of two classes, only the second has weights.
        """
        probe = findings_of(self).probe(task, features)
        arrays = {name: values.copy() for name, values in probe.arrays.items()}
        return {**arrays, "classes": np.array(probe.classes)} if probe.classes else arrays

    def predict(
        self, inputs: "PredictInputs", output: PathLike | None = None, **arguments: Any
    ) -> "DataFrame | Path":
        """Apply the probes to a corpus or a states file, as ``probekit.predict`` does."""
        from probekit.api.predict import predict  # which imports this module

        return predict(self, inputs, output, **arguments)

    def frame(self, table: str = "probes") -> "DataFrame":
        """Return the content of one of the CSV files, such as "per_tag" or "predictions"."""
        from pandas import DataFrame

        check_kind("table", table, str, "its name")
        check_choice("table", table, [*SHEETS, "predictions"])
        if table == "predictions":
            return DataFrame(self.predictions)
        return DataFrame(SHEETS[table](findings_of(self).record))

    def plot_layers(self, task: str | None = None, *, ax: Axes | None = None) -> Axes:
        """Draw each layer's score beside the baselines. Without ``task``, each task has a panel."""
        return plot_run_layers(findings_of(self), task, ax)

    def plot_tags(
        self,
        task: str,
        features: str | int | None = None,
        *,
        baseline: str | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw Broere's reduction of each tag's misses over one baseline, by default ``word``."""
        view = self._view(task, features)
        baseline = baseline or view.baselines[0]
        check_choice("baseline", baseline, [*view.baselines, view.shared_baseline])
        tags = ranked_tags(view, baseline)
        axes = axes_or_new(ax, (5, 1.4 + 0.24 * len(tags)))
        draw_tags(axes, view, baseline, tags)
        axes.set_title(f"{display_name(view.features)} over {baseline}", size=11, parse_math=False)
        return axes

    def figure(self, task: str, features: str | int | None = None) -> Figure:
        """Draw the per-tag reductions, by default of the set that is best in cross-validation."""
        return per_tag_figure(self._view(task, features))

    def contrasts(
        self,
        task: str,
        tag: str | None = None,
        *,
        features: str | int | None = None,
        baseline: str | None = None,
    ) -> list[dict[str, Any]]:
        """List the test words, of one gold tag or all, that only one of two probes gets right.

        ``right`` names that probe, and ``mistaken_for`` is the other's tag. ``words`` is the
        sentence, in which ``positions`` counts from 1. The baseline is by default ``word``.
        """
        check_kind("tag", tag, str | None, "it as text, as in '1'")
        analysis = self._errors(task, features)
        contrasts = analysis.contrasts(analysis.choose_baseline(baseline), tag)
        return [asdict(contrast) for contrast in contrasts]

    def by_ambiguity(self, task: str) -> list[dict[str, Any]]:
        """Give each probe's accuracy on ambiguous, unambiguous and unseen words."""
        return [asdict(score) for score in self._errors(task, None).by_ambiguity()]

    def confusion(self, task: str, features: str | int | None = None) -> dict[str, dict[str, int]]:
        """Count the test words, by gold tag and then by predicted tag."""
        confusion = self._errors(task, features).confusion()
        rows = (dict(zip(confusion.tags, row, strict=True)) for row in confusion.counts.tolist())
        return dict(zip(confusion.tags, rows, strict=True))

    def plot_confusion(
        self, task: str, features: str | int | None = None, *, ax: Axes | None = None
    ) -> Axes:
        """Draw the confusion matrix, by default of the set that is best in cross-validation."""
        analysis = self._errors(task, features)
        confusion = analysis.confusion()
        axes = axes_or_new(ax, confusion_size(len(confusion.tags)))
        draw_confusion(axes, confusion.counts, confusion.tags, analysis.view.summary.unit)
        axes.set_title(confusion_title(analysis), parse_math=False, fontsize=11)
        return axes

    def _view(self, task: str, features: str | int | None) -> TaskView:
        check_kind("task", task, str, "its name")
        return TaskView(findings_of(self).record, task, None if features is None else str(features))

    def _errors(self, task: str, features: str | int | None) -> ErrorAnalysis:
        check_kind("task", task, str, "its name")
        return ErrorAnalysis(findings_of(self), task, features)

    def _blocks(self) -> list[Block]:
        findings = findings_of(self)
        others = {name: other.record for name, other in findings.other_tests.items()}
        return [*findings_of_run(findings), *run_blocks(findings.record, others)]

    def __rich__(self) -> Text:
        return to_text(self._blocks())

    def _repr_html_(self) -> str:
        return to_html(self._blocks())

    def __repr__(self) -> str:
        return self.__rich__().plain


def results_of(findings: Findings, kind: type[Results] = Results) -> Results:
    """Wrap a run's findings in the public object."""
    results = kind(findings.record.to_json(), findings.predictions)
    results.other_tests = {name: results_of(f, kind) for name, f in findings.other_tests.items()}
    results._record = findings.record
    results._validated = findings.record.to_json()
    results._kept = findings.kept
    results._sentences = findings.sentences
    results._folders = list(findings.folders)
    return results


def findings_of(results: Results) -> Findings:
    """Return the typed content of the public object, with any edits that its ``data`` has had."""
    if results._record is None or results.data != results._validated:
        try:
            results._record = ResultsRecord.from_json(results.data)
        except ValueError as error:
            raise InputError(
                f"The data of these results is damaged ({error}). Load or probe them again."
            ) from error
        results._validated = deepcopy(results.data)
    return Findings(
        record=results._record,
        predictions=results.predictions,
        sentences=results._sentences,
        folders=tuple(results._folders),
        kept=results._kept,
        other_tests={name: findings_of(other) for name, other in results.other_tests.items()},
    )
