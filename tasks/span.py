"""Which type does this span have, given where it starts and stops? After Tenney et al. (2019)."""

import numpy as np

from probekit.analysis.task import Examples
from probekit.results.tagged_spans import OUTSIDE, tagged_spans
from probekit.runtime.errors import InputError
from probekit.states.file import States
from probekit.tasks.annotation import place_of_word, sentence_numbers, span_tags, word_column


class Span:
    """``span:COLUMN``, for the spans that a column of tags such as ``B-PER`` marks."""

    def __init__(self, column: str) -> None:
        self.name = f"span:{column}"
        self._column = column

    def examples(self, states: States) -> Examples:
        column = word_column(states, self._column)
        tags = span_tags(states, column).astype(str)
        spans = tagged_spans(np.where(tags == "", OUTSIDE, tags), sentence_numbers(states))
        untyped = spans.starts[spans.types == ""]
        if len(untyped):
            raise InputError(
                f"{place_of_word(states, untyped[0])} starts a span that has no type. Write one, "
                f"as in B-PER, or use the task entities:{column} to find the spans."
            )
        rows = np.column_stack([spans.starts, spans.stops])
        return Examples(unit="span", rows=rows, labels=spans.types.tolist(), column=column)
