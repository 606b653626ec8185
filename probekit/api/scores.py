"""What ``score`` returns."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.text import Text

from probekit.api.arguments import check_kind
from probekit.report.behaviour_tables import behaviour_blocks
from probekit.report.markup import to_html
from probekit.report.terminal import to_text
from probekit.results.behaviour import Behaviour
from probekit.results.behaviour_folder import (
    FILES,
    accuracy_rows,
    pair_rows,
    read_scores,
    scores_folder,
    write_scores,
)
from probekit.runtime.errors import check_choice
from probekit.runtime.paths import PathLike, as_path

if TYPE_CHECKING:
    from pandas import DataFrame


class Scores:
    """A model's scores on minimal pairs. Printing it gives the tables."""

    def __init__(self, _behaviour: Behaviour) -> None:
        check_kind("Scores", _behaviour, Behaviour, "the folder to Scores.load")
        self._behaviour = _behaviour
        self._folders: list[Path] = []  # that it was loaded from or saved in

    @classmethod
    def load(cls, folder: PathLike) -> "Scores":
        """Open a folder of scores, given by its own path or that of its ``results.json``."""
        path = scores_folder(as_path(folder))
        scores = cls(read_scores(path))
        scores._folders.append(path.absolute())
        return scores

    def save(self, folder: PathLike, *, force: bool = False) -> None:
        """Write ``results.json``, ``pairs.csv`` and ``accuracies.csv``."""
        write_scores(as_path(folder), self._behaviour, force=force)
        self._folders.append(as_path(folder).absolute())

    @property
    def accuracy(self) -> float:
        """The share of all pairs whose good sentence scores higher, by the first method."""
        return self._behaviour.record.accuracy

    @property
    def data(self) -> dict[str, Any]:
        """A copy of the content of ``results.json``."""
        return self._behaviour.record.to_json()

    def frame(self, table: str = "pairs") -> "DataFrame":
        """Return the content of one of the CSV files: "pairs" or "accuracies"."""
        from pandas import DataFrame

        check_kind("table", table, str, "its name")
        check_choice("table", table, ["pairs", "accuracies"])
        if table == "pairs":
            return DataFrame(pair_rows(self._behaviour))
        return DataFrame(accuracy_rows(self._behaviour.record))

    def __rich__(self) -> Text:
        return to_text(behaviour_blocks(self._behaviour.record))

    def __repr__(self) -> str:
        return self.__rich__().plain

    def _repr_html_(self) -> str:
        return to_html(behaviour_blocks(self._behaviour.record))


def behaviour_of(scores: Scores) -> Behaviour:
    """Return the typed content of the public object."""
    return scores._behaviour


def files_of(scores: Scores) -> list[Path]:
    """Return the files that hold these scores, which no other output may replace."""
    return [folder / name for folder in scores._folders for name in FILES]
