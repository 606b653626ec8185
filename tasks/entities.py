"""Which spans of this sentence are entities, and of which type?"""

import numpy as np

from probekit.analysis.classification import LinearClassification
from probekit.analysis.metrics import Margins, span_metrics
from probekit.analysis.probing_task import ProbeOutcome, ProbingTask, Setup
from probekit.analysis.splits import Sample
from probekit.analysis.task import Examples, word_examples
from probekit.probes.linear import Classes
from probekit.probes.matrix import Rows
from probekit.results.statistics import Labels
from probekit.results.tagged_spans import OUTSIDE, count_spans, span_f1
from probekit.runtime.errors import InputError
from probekit.states.file import States
from probekit.tasks.annotation import place_of_word, sentence_numbers, span_tags, word_column


class Entities:
    """``entities:COLUMN``. A sentence with no tags at all is left out."""

    def __init__(self, column: str) -> None:
        self.name = f"entities:{column}"
        self._column = column

    def examples(self, states: States) -> Examples:
        column = word_column(states, self._column)
        tags = span_tags(states, column)
        sentences = sentence_numbers(states)
        # If a blank stood for O, leaving those words out would hide every false alarm.
        gaps = np.flatnonzero((tags == "") & np.isin(sentences, sentences[tags != ""]))
        if len(gaps):
            raise InputError(
                f"{place_of_word(states, gaps[0])} has no tag in the column {column!r}, but other "
                "words of its sentence have. Write O for a word outside any span, or use the task "
                f"span:{column} to label the spans that are marked."
            )
        return word_examples(tags.tolist(), column)

    def as_probing_task(self, setup: Setup) -> ProbingTask:
        train = Sample.of(self, setup.train)
        test = Sample.of(self, setup.test)
        return SpanTagging(self.name, train, test, setup)


class SpanTagging(LinearClassification):
    """Each word is tagged by itself. The spans that the tags mark are scored, and choose C."""

    metric = "span_f1"
    cv_metric = "span_f1"

    def __init__(self, name: str, train: Sample, test: Sample, setup: Setup) -> None:
        super().__init__(name, train, test, setup)
        if (test.labels == OUTSIDE).all():
            raise InputError(
                f"{test.split.states.path}: task {name!r} has no spans to find in the test "
                "sentences. Extract a larger corpus."
            )

    def validation_score(self, rows: Rows, guesses: Classes, margins: Margins) -> float:
        train = self.train
        sentences = train.sentences[rows]
        counts = count_spans(train.labels[rows], train.classes[guesses], sentences, sentences)
        return float(span_f1(counts.sum(0)))

    def score(self, feature_set: str, probe: str, output: Labels) -> ProbeOutcome:
        outcome = super().score(feature_set, probe, output)
        return outcome.with_metrics(span_metrics(self.test, output, self.seed))
