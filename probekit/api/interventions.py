"""What ``intervene`` returns."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes
from rich.text import Text

from probekit.api.arguments import check_kind
from probekit.report.intervention_figure import readable_and_used
from probekit.report.intervention_tables import intervention_blocks
from probekit.report.markup import to_html
from probekit.report.terminal import to_text
from probekit.results.interventions import InterventionsRecord
from probekit.results.interventions_folder import SHEETS, read_folder, write_folder
from probekit.runtime.errors import InputError, check_choice
from probekit.runtime.paths import PathLike, as_path

if TYPE_CHECKING:
    from pandas import DataFrame


class Interventions:
    """The outcome of a sweep of edits. Printing it gives the tables.

    Attributes
    ----------
    data : dict
        The content of ``results.json``.
    """

    def __init__(self, data: dict[str, Any]) -> None:
        check_kind("data", data, dict, "the content of results.json, or use Interventions.load")
        self.data = data

    @classmethod
    def load(cls, folder: PathLike) -> "Interventions":
        """Open a folder that ``intervene`` wrote."""
        return cls(read_folder(as_path(folder)).to_json())

    def save(self, folder: PathLike, *, force: bool = False) -> None:
        """Write ``results.json``, the CSV files and the figure."""
        record = record_of(self)

        def draw(path: Path) -> None:
            readable_and_used(record).save({"png": path})

        write_folder(as_path(folder), record, draw, force=force)

    def frame(self, table: str = "interventions") -> "DataFrame":
        """Return one of the CSV files: "interventions", "subsets" or "recovery"."""
        from pandas import DataFrame

        check_kind("table", table, str, "its name")
        check_choice("table", table, SHEETS)
        return DataFrame(SHEETS[table](record_of(self)))

    def plot_layers(self) -> Axes:
        """Draw where each feature is readable and where it is used. Return the first axes."""
        return readable_and_used(record_of(self)).plot(None)

    def __rich__(self) -> Text:
        return to_text(intervention_blocks(record_of(self)))

    def _repr_html_(self) -> str:
        return to_html(intervention_blocks(record_of(self)))

    def __repr__(self) -> str:
        return self.__rich__().plain


def record_of(interventions: Interventions) -> InterventionsRecord:
    """Return the typed content of the public object."""
    try:
        return InterventionsRecord.from_json(interventions.data)
    except ValueError as error:
        raise InputError(
            f"The data of these interventions is damaged ({error}). Load them again."
        ) from error
