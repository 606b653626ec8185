"""What ``probe`` returns."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from rich.text import Text

from probekit.report.confusion_figure import confusion_size, draw_confusion
from probekit.report.markup import to_html
from probekit.report.run_tables import tabulate
from probekit.report.sheets import SHEETS
from probekit.report.tag_figure import axes_or_new, draw_tags, per_tag_figure, ranked_tags
from probekit.report.terminal import to_text
from probekit.results.error_analysis import Analysis
from probekit.results.folder import INDEX, Findings, Sentences, read_folder, write_folder
from probekit.results.view import TaskView, display_name
from probekit.runtime.errors import check_choice
from probekit.runtime.paths import PathLike, as_path

if TYPE_CHECKING:
    from pandas import DataFrame


class Results:
    """The outcome of a probing run. Printing it gives the tables.

    Attributes
    ----------
    data : dict
        The content of ``results.json``.
    predictions : list of dict
        The rows of ``predictions.csv``, as strings.
    """

    def __init__(self, data: dict[str, Any], predictions: list[dict[str, str]]) -> None:
        self.data = data
        self.predictions = predictions
        self._sentences: Sentences = {}
        self._folders: list[Path] = []  # that it was loaded from or saved in

    @classmethod
    def load(cls, folder: PathLike) -> "Results":
        """Open a results folder, given by its own path or that of its ``results.json``."""
        path = as_path(folder)
        if path.name == INDEX:
            path = path.parent
        data, predictions, sentences = read_folder(path)
        results = cls(data, predictions)
        results._sentences = sentences
        results._folders.append(path.absolute())
        return results

    def save(self, folder: PathLike, *, force: bool = False) -> None:
        """Write ``results.json``, the CSV files and a figure for each task."""
        write_folder(as_path(folder), self.data, self.predictions, self._sentences, force=force)
        self._folders.append(as_path(folder).absolute())

    def frame(self, table: str = "probes") -> "DataFrame":
        """Return the content of one of the CSV files, such as "per_tag" or "predictions"."""
        from pandas import DataFrame

        check_choice("table", table, [*SHEETS, "predictions"])
        return DataFrame(SHEETS[table](self.data) if table in SHEETS else self.predictions)

    def plot_tags(
        self,
        task: str,
        features: str | int | None = None,
        *,
        baseline: str | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw Broere's reduction of each tag's misses over one baseline, by default ``word``."""
        view = TaskView(self.data, task, None if features is None else str(features))
        check_choice(
            "baseline",
            baseline := baseline or view.baselines[0],
            [*view.baselines, view.shared_baseline],
        )
        tags = ranked_tags(view, baseline)
        draw_tags(ax := axes_or_new(ax, (5, 1.4 + 0.24 * len(tags))), view, baseline, tags)
        ax.set_title(f"{display_name(view.features)} over {baseline}", size=11, parse_math=False)
        return ax

    def figure(self, task: str, features: str | int | None = None) -> Figure:
        """Draw the per-tag reductions, by default of the set that is best in cross-validation."""
        view = TaskView(self.data, task, None if features is None else str(features))
        return per_tag_figure(view, self.data["encoder"]["name"])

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
        analysis = self._analysis(task, features)
        return analysis.contrasts(analysis.choose_baseline(baseline), tag, self._sentences)

    def by_ambiguity(self, task: str) -> list[dict[str, Any]]:
        """Give each probe's accuracy on ambiguous, unambiguous and unseen words."""
        return self._analysis(task, None).by_ambiguity()

    def confusion(self, task: str, features: str | int | None = None) -> dict[str, dict[str, int]]:
        """Count the test words, by gold tag and then by predicted tag."""
        tags, counts = self._analysis(task, features).confusion()
        rows = (dict(zip(tags, row, strict=True)) for row in counts.tolist())
        return dict(zip(tags, rows, strict=True))

    def plot_confusion(
        self, task: str, features: str | int | None = None, *, ax: Axes | None = None
    ) -> Axes:
        """Draw the confusion matrix, by default of the set that is best in cross-validation."""
        analysis = self._analysis(task, features)
        (tags, counts), unit = analysis.confusion(), analysis.view.summary["unit"]
        title = f"{task}: {display_name(analysis.features)}\n{self.data['encoder']['name']}"
        draw_confusion(ax := axes_or_new(ax, confusion_size(len(tags))), counts, tags, unit)
        ax.set_title(title, parse_math=False, fontsize=11)
        return ax

    def _analysis(self, task: str, features: str | int | None) -> Analysis:
        return Analysis(self.data, self.predictions, task, features)

    def __rich__(self) -> Text:
        return to_text(tabulate(self.data))

    def _repr_html_(self) -> str:
        return to_html(tabulate(self.data))

    def __repr__(self) -> str:
        return self.__rich__().plain

    def _files(self) -> list[Path]:
        """Return the files that hold these results, which no other output may replace."""
        sheets = [f"{name}.csv" for name, rows_of in SHEETS.items() if rows_of(self.data)]
        names = [INDEX, "predictions.csv", "sentences.json", *sheets]
        files = [folder / name for folder in self._folders for name in names]
        return files + [path for folder in self._folders for path in folder.glob("per_tag_*.png")]


def results_of(findings: Findings) -> Results:
    """Wrap a run's findings in the public object."""
    results = Results(findings.record.to_json(), findings.predictions)
    results._sentences = findings.sentences
    return results
