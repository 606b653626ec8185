"""Guesses as a table, with a row for each task and example."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from probekit.analysis.guesses import Guesses
from probekit.analysis.task import SPAN_UNITS
from probekit.results.sheets import guard_cell
from probekit.runtime.outputs import atomic_file

_OF_CLASS = "probability:"


def guess_table(all_guesses: Sequence[Guesses], sentence_ids: NDArray[Any]) -> pd.DataFrame:
    """Return the rows. The columns that place an example are those of ``predictions.csv``."""
    table = pd.concat([_rows(each, sentence_ids) for each in all_guesses], ignore_index=True)
    return table[sorted(table.columns, key=lambda name: name.startswith(_OF_CLASS))]


def write_guess_table(path: Path, table: pd.DataFrame) -> None:
    """Write CSV in which text stays text. A name that ends in ``.gz`` is compressed."""
    texts = table.select_dtypes(exclude="number")
    guarded = table.assign(**{name: texts[name].map(guard_cell) for name in texts.columns})
    with atomic_file(path) as partial:
        guarded.to_csv(
            partial,
            index=False,
            lineterminator="\r\n",
            compression="gzip" if path.suffix == ".gz" else None,
        )


def _rows(guesses: Guesses, sentence_ids: NDArray[Any]) -> pd.DataFrame:
    sample = guesses.sample
    spans = own_spans(guesses)
    columns: dict[str, Any] = {
        "task": guesses.probe.summary.task,
        "features": guesses.probe.features,
        "sentence": sample.sentences,
        "sentence_id": sentence_ids[sample.sentences],
        "position": [" ".join(str(word) for span in own for word in span) for own in spans],
    }
    if sample.unit in SPAN_UNITS:
        columns["spans"] = [" ".join(f"{span[0]}-{span[-1]}" for span in own) for own in spans]
    columns["form"] = sample.texts
    columns["predicted"] = guesses.predicted
    if guesses.relations is not None:
        columns["relation"] = guesses.relations
    if guesses.probability is not None:
        columns["probability"] = guesses.probability
    if guesses.by_class is not None:
        for label, column in zip(guesses.probe.kept.classes, guesses.by_class.T, strict=True):
            columns[f"{_OF_CLASS}{label}"] = column
    return pd.DataFrame(columns)


def own_spans(guesses: Guesses) -> list[list[range]]:
    """Return the positions, from 1, of the words that each example is about, span by span.

    A question may be about a word of another sentence, which has no position in this one.
    """
    sample = guesses.sample
    offsets = sample.split.states.offsets
    spans = sample.spans - offsets[sample.sentences, None, None]
    lengths = np.diff(offsets)[sample.sentences]
    return [
        [range(start + 1, stop + 1) for start, stop in own if 0 <= start < length]
        for own, length in zip(spans.tolist(), lengths.tolist(), strict=True)
    ]
