"""What ``probe`` returns."""

from typing import Any

from matplotlib.figure import Figure
from rich.text import Text

from probekit.paths import PathLike, as_path
from probekit.results.figure import per_tag_figure
from probekit.results.folder import INDEX, read_folder, write_folder
from probekit.results.table import render
from probekit.results.view import TaskView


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

    @classmethod
    def load(cls, folder: PathLike) -> "Results":
        """Open a results folder, given by its own path or that of its ``results.json``."""
        path = as_path(folder)
        return cls(*read_folder(path.parent if path.name == INDEX else path))

    def save(self, folder: PathLike, *, force: bool = False) -> None:
        """Write ``results.json``, the CSV files and a figure for each task."""
        write_folder(as_path(folder), self.data, self.predictions, force=force)

    def figure(self, task: str, features: str | int | None = None) -> Figure:
        """Draw the per-tag reductions, by default of the set that is best in cross-validation."""
        view = TaskView(self.data, task, None if features is None else str(features))
        return per_tag_figure(view, self.data["encoder"]["name"], self._min_support)

    def __rich__(self) -> Text:
        return render(self.data, self._min_support)

    def __repr__(self) -> str:
        return self.__rich__().plain

    @property
    def _min_support(self) -> int:
        return int(self.data["settings"]["min_support"])
