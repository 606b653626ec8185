"""The folder that ``intervene`` writes. ``results.json`` arrives last, and vouches for the rest."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from probekit.results.folder import INDEX
from probekit.results.interventions import FORMAT, FORMAT_VERSION, InterventionsRecord
from probekit.results.sheets import SheetRow, write_csv
from probekit.runtime.errors import InputError, check_version
from probekit.runtime.outputs import check_output, publish, staging

_FIGURE = "layers.png"
_NESTED = ("draws", "other", "recovery", "subsets")


def _intervention_rows(record: InterventionsRecord) -> Iterator[SheetRow]:
    for each in record.interventions:
        own = {key: value for key, value in each.to_json().items() if key not in _NESTED}
        other = {f"other_{key}": value for key, value in each.other.to_json().items()}
        yield {"task": each.task, "layer": each.layer, **own, **other}


def _subset_rows(record: InterventionsRecord) -> Iterator[SheetRow]:
    for each in record.interventions:
        for subset in each.subsets:
            place = {"task": each.task, "layer": each.layer, "subset": subset.subset}
            yield {**place, **subset.to_json()}


def _recovery_rows(record: InterventionsRecord) -> Iterator[SheetRow]:
    for each in record.interventions:
        for probe in each.recovery:
            yield {"task": each.task, "edited_layer": each.layer, **probe.to_json()}


# Each is a CSV file of the folder, if it has any rows, and a table of ``Interventions.frame``.
SHEETS: dict[str, Callable[[InterventionsRecord], Iterator[SheetRow]]] = {
    "interventions": _intervention_rows,
    "subsets": _subset_rows,
    "recovery": _recovery_rows,
}
FILES = (INDEX, _FIGURE, *(f"{name}.csv" for name in SHEETS))


def holds_interventions(path: Path) -> bool:
    """Tell a folder of ``intervene``, or its index, from that of any other command."""
    folder = path.parent if path.name == INDEX else path
    return folder.is_dir() and (folder / "interventions.csv").is_file()


def check_folder(folder: Path, *, force: bool, inputs: Sequence[Path] = ()) -> None:
    """Refuse a folder in which the results would replace a file that must stay."""
    for name in FILES:
        check_output(folder / name, force=force, inputs=inputs)


def write_folder(
    folder: Path, record: InterventionsRecord, draw: Callable[[Path], None], *, force: bool
) -> None:
    """Replace an earlier run's files, if forced to. ``draw`` saves the figure at a path."""
    check_folder(folder, force=force)
    with staging(folder) as scratch:
        for name, rows_of in SHEETS.items():
            if rows := list(rows_of(record)):
                write_csv(scratch / f"{name}.csv", rows)
        draw(scratch / _FIGURE)
        text = json.dumps(record.to_json(), indent=1, ensure_ascii=False, allow_nan=False)
        (scratch / INDEX).write_text(text + "\n", encoding="utf-8")
        publish(scratch, folder, index=INDEX, replacing=FILES)


def read_folder(folder: Path) -> InterventionsRecord:
    """Open such a folder, given by its own path or that of its index. Damage is refused."""
    path = folder if folder.name == INDEX else folder / INDEX
    if not path.is_file():
        raise InputError(f"{folder} has no {INDEX}. Name a folder that `intervene` wrote.")
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
        if content.get("format") == FORMAT:
            check_version(path, content["format_version"], FORMAT_VERSION)
            return _checked(InterventionsRecord.from_json(content))
    except InputError:
        raise
    except (AttributeError, KeyError, OSError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error}). Run `probekit intervene` again.") from error
    raise InputError(f"{path} is not from `intervene`. Name a folder that it wrote.")


def _checked(record: InterventionsRecord) -> InterventionsRecord:
    for feature in record.tasks:
        own = record.of_task(feature.task)
        if not own or not all(each.recovery and each.draws for each in own):
            raise ValueError(f"it lacks some results of {feature.task}")
    return record
