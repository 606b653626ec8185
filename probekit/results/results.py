"""What ``probe`` returns."""

from typing import Any

from matplotlib.figure import Figure
from rich.text import Text

from probekit.paths import PathLike, as_path
from probekit.results.analysis import Analysis
from probekit.results.confusion import confusion_figure
from probekit.results.figure import per_tag_figure
from probekit.results.folder import INDEX, Sentences, read_folder, write_folder
from probekit.results.table import render
from probekit.results.view import TaskView, display_name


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

    @classmethod
    def load(cls, folder: PathLike) -> "Results":
        """Open a results folder, given by its own path or that of its ``results.json``."""
        path = as_path(folder)
        data, predictions, sentences = read_folder(path.parent if path.name == INDEX else path)
        results = cls(data, predictions)
        results._sentences = sentences
        return results

    def save(self, folder: PathLike, *, force: bool = False) -> None:
        """Write ``results.json``, the CSV files and a figure for each task."""
        write_folder(as_path(folder), self.data, self.predictions, self._sentences, force=force)

    def figure(self, task: str, features: str | int | None = None) -> Figure:
        """Draw the per-tag reductions, by default of the set that is best in cross-validation."""
        view = TaskView(self.data, task, None if features is None else str(features))
        return per_tag_figure(view, self.data["encoder"]["name"], self._min_support)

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

    def confusion_figure(self, task: str, features: str | int | None = None) -> Figure:
        """Draw the confusion matrix, by default of the set that is best in cross-validation."""
        analysis = self._analysis(task, features)
        (tags, counts), unit = analysis.confusion(), analysis.view.summary["unit"]
        title = f"{task}: {display_name(analysis.features)}\n{self.data['encoder']['name']}"
        return confusion_figure(counts, tags, title, unit)

    def _analysis(self, task: str, features: str | int | None) -> Analysis:
        return Analysis(self.data, self.predictions, task, features)

    def __rich__(self) -> Text:
        return render(self.data, self._min_support)

    def __repr__(self) -> str:
        return self.__rich__().plain

    @property
    def _min_support(self) -> int:
        return int(self.data["settings"]["min_support"])
