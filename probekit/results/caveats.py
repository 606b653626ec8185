"""The caveats that belong next to the numbers.

``caveats_on`` finds all of a run's, once. Each knows its wording for the run's own tables and
for a table of many encoders, so every display chooses among the same caveats.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from probekit.results.records import (
    HEAD_BASELINE,
    Note,
    ResultsRecord,
    VarianceRecord,
)
from probekit.results.study_index import NLIScores
from probekit.results.view import TaskView, display_name, task_views
from probekit.text.trees.given import describe_trees, unfamiliar_kinds

TWIN = "An untrained twin keeps the trained word vectors. Only its other weights are random."
NOT_AUROC = (
    "Judge this task by AUROC. Accuracy, errors, their reductions and their tests count the "
    "guesses of a probe that was chosen for AUROC, and can be worse where AUROC is far better."
)
NEARLY_ALL = 0.8  # of a layer's variance; a caveat says so if a few rows or dimensions hold as much

_SAME_PARSE = 0.9  # one parser differs from itself a little, as only raw text shows it the spacing
_FEW_ROWS = 0.25  # first words, the usual outliers, are a large share of short sentences
_FEW_DIMENSIONS = 0.05
# docs/method.md has the measurements behind these two.
_OTHER_SOURCE = 0.075  # by which the shift in the commonest words exceeds chance
_OTHER_LANGUAGE = 0.5  # of the share of words that the training corpus would be expected to know
_GRAVE = (
    "twin",
    "parse",
    "circular",
    "taught",
    "convergence",
    "variance",
    "transfer",
    "other encoder",
    "identity",
)


@dataclass(frozen=True)
class Caveat:
    """One thing that a reader must know of a run's numbers.

    Attributes
    ----------
    brief : str or None
        What a table of many encoders says in place of ``text``, whose figures would give each
        encoder a footnote of its own. If it is empty, such a table says nothing.
    task : str or None
        None for a caveat on the whole run.
    fits : tuple of str
        The feature sets whose fits it is about, if it is not about them all.
    """

    kind: str
    text: str
    brief: str | None = None
    task: str | None = None
    fits: tuple[str, ...] = ()

    @property
    def footnote(self) -> str:
        return self.text if self.brief is None else self.brief

    @property
    def grave(self) -> bool:
        """Whether it could explain a difference between two encoders."""
        return self.kind in _GRAVE


def caveats_on(record: ResultsRecord) -> list[Caveat]:
    """Find a run's caveats by today's rules, which its stored notes may predate.

    Results that were stored without a measurement get no caveat about it.
    """
    caveats = [
        *_on_encoder(record),
        *_on_corpus(record),
        *_on_transfer(record),
        *_on_variance(record),
        *_on_first_test(record),
    ]
    for view in task_views(record):
        on_task = [*_on_metric(view), *_on_labels(view), *_on_given_labels(view), *_on_fits(view)]
        caveats += [replace(caveat, task=view.name) for caveat in on_task]
    return caveats


def notes_on(record: ResultsRecord) -> list[Note]:
    """Return a run's caveats as ``results.json`` stores them."""
    return [Note(task=c.task, kind=c.kind, text=c.text) for c in caveats_on(record)]


def on_identity(train: str, test: str, encoder: str) -> str:
    """Word the warning for two states files that nothing but a name ties to one encoder."""
    return (
        f"{train} and {test} record no hash of their encoder's weights, so they agree only by its "
        f"name, {encoder!r}. If two models made them, the scores mean nothing. Check that one did, "
        "or give the encoder a weights_hash."
    )


def on_skew(view: TaskView) -> list[str]:
    """Explain the score that tables set beside accuracy, if one tag has most examples."""
    if not (view.skewed and view.majority):
        return []
    tag, share = view.majority
    remedies = {
        "span_f1": "Span F1 counts a span only if both its ends and its type are right.",
        "auroc": "AUROC is one half for any guess that ignores the input.",
    }
    remedy = remedies.get(view.summary.metric, "Macro-F1 weighs all tags alike.")
    return [
        f"The majority tag, {tag}, has {share:.1%} of the test {view.summary.unit}s, so always "
        f"guessing it has that accuracy. {remedy}"
    ]


def on_nli(seeds: Sequence[NLIScores]) -> Iterator[str]:
    """Yield what qualifies an encoder's NLI accuracy."""
    if not seeds:
        return
    first = seeds[0]
    if first.mode == "frozen":
        yield "Frozen: only a classifier was trained on the pairs, and not the encoder."
    elif first.mode != "end-to-end":
        yield f"This accuracy is: {first.mode}."
    if first.saw_nli:
        yield "The encoder saw SNLI or pairs like it in pretraining."
    elif "sentence-transformers/" in first.encoder and not first.encoder.startswith("untrained "):
        yield "Many sentence-transformers models were themselves trained on SNLI."
    if any(scores.diverged_at_step for scores in seeds):
        yield "Training diverged, and ended early."
    if shared := first.test_pairs_also_in_training:
        yield f"{shared:,} of the test pairs also occur in the training file."
    if shared := first.test_pairs_also_in_dev:
        yield f"{shared:,} of the test pairs also occur in the dev file."


def _on_encoder(record: ResultsRecord) -> Iterator[Caveat]:
    encoder = record.transfer.applied_to if record.transfer else record.encoder
    test = record.test
    if transfer := record.transfer:
        yield Caveat(
            "other encoder",
            f"TRANSFER: the probes were fitted on the states of {transfer.fitted_on.name} "
            f"({record.train.file}), and applied unchanged to those of {encoder.name} "
            f"({test.file}). So were the word baselines. A low score shows that the two encoders "
            "differ, and not that the second lacks the information.",
            brief=f"TRANSFER: fitted on the states of {transfer.fitted_on.name}, and applied "
            f"unchanged to those of {encoder.name}. A low score shows that the two differ, and "
            "not that the second lacks the information.",
        )
    if encoder.settings.get("untrained"):
        yield Caveat(
            "twin",
            "This is an untrained twin: it keeps the trained word vectors, and only its other "
            "weights are random. So it still knows what those vectors say about each word.",
            brief=TWIN,
        )
    if weight := encoder.settings.get("syntax_weight"):
        yield Caveat(
            "taught",
            "TAUGHT: the encoder was trained to predict each word's part of speech and dependency "
            f"label (syntax weight {weight:g}), so a probe for syntax reads back its lessons.",
            brief="TAUGHT: the encoder was trained to predict POS and dependency labels.",
        )
    if test.matched_by_name:
        yield Caveat("identity", on_identity(record.train.file, test.file, encoder.name))
    if test.trees is None:
        return
    with_heads = HEAD_BASELINE in record.tasks[0].baselines
    also = " and with word+head" if with_heads else "; brackets give no word+head baseline"
    yield Caveat(
        "parse",
        f"The encoder was given its parse ({test.file}: {describe_trees(test.trees)}), so part of "
        f"its score is input and not learning. Compare it with its untrained twin{also}.",
        brief="The encoder was given a parse, so part of its score is input and not learning. "
        "Compare it with its untrained twin.",
    )
    trained_on = encoder.settings.get("trained_on_trees", test.trees.kinds)
    if unfamiliar := unfamiliar_kinds(test.trees.kinds, trained_on):
        yield Caveat("trees", f"The encoder was {unfamiliar} here.")


def _on_corpus(record: ResultsRecord) -> Iterator[Caveat]:
    test = record.test
    files = [*record.train.corpus.files, *test.corpus.files]
    yield from dict.fromkeys(Caveat("format", file.doubt) for file in files if file.doubt)
    if shared := test.sentences_also_in_training:
        text = f"{shared:,} of the {test.sentences:,} test sentences also occur in training."
        yield Caveat("overlap", text)
    if unused := test.unused_sentences:
        text = f"The input's own split is used, but not its {unused:,} validation sentences."
        yield Caveat("split", text)
    if test.parallel:
        text = "The corpora are translations of each other, and hold out the same sentences."
        yield Caveat("parallel", text)
    if record.settings.words is not None:
        text = f"The probes were fitted on a random sample of {record.train.words:,} words."
        yield Caveat("sample", text)
    if test.unknown_word_rate >= 0.01:
        yield Caveat(
            "unknown",
            f"{test.unknown_word_rate:.1%} of the words in {test.file} are unknown to the encoder.",
            brief="At least 1% of the test words are unknown to the encoder.",
        )


def _on_transfer(record: ResultsRecord) -> Iterator[Caveat]:
    words = record.test.vocabulary
    if words is None or words.shift <= words.shuffled_shift_max:
        return
    if words.shift - words.shuffled_shift_mean < _OTHER_SOURCE:
        return
    known = 1 - words.unseen_share
    expected = 1 - words.held_out_unseen_share
    other = "language" if known < _OTHER_LANGUAGE * expected else "source"
    yield Caveat(
        "transfer",
        f"By its commonest words, the test corpus seems to be of another {other} than the "
        f"training corpus, so the scores measure transfer. {words.unseen_share:.1%} of its "
        f"words are unseen in training, against {words.held_out_unseen_share:.1%} in "
        "held-out training sentences.",
    )


def _on_variance(record: ResultsRecord) -> Iterator[Caveat]:
    by_rows = []
    by_dimensions = []
    for layer in record.variance:
        # Heavy rows make dimensions heavy too, and are the cause to mend first.
        if layer.outlier_rows <= _FEW_ROWS * layer.rows and layer.outlier_share >= NEARLY_ALL:
            by_rows.append(layer)
        elif layer.largest_dimensions <= _FEW_DIMENSIONS * layer.dimensions:
            by_dimensions.append(layer)
    if by_rows:
        yield Caveat("variance", _on_heavy_rows(by_rows))
    if by_dimensions:
        yield Caveat("variance", _on_heavy_dimensions(by_dimensions, record.settings.preset))


def _on_heavy_rows(layers: list[VarianceRecord]) -> str:
    worst = max(layers, key=lambda layer: layer.outlier_share)
    if 2 * worst.outlier_first_words > worst.outlier_rows:
        remedy = (
            f"{worst.outlier_first_words:,} of them are first words, as when a decoder reads no "
            "start token. Extract again with one."
        )
    else:
        remedy = "Find them in the states file, by their distance from the median row."
    return (
        f"A few rows hold nearly all the variance of {_listed(x.layer for x in layers)}: in "
        f"{display_name(worst.layer)}, {worst.outlier_rows:,} of the {worst.rows:,} training rows "
        f"hold {worst.outlier_share:.1%}. They set the scale of the features, so a probe may "
        f"underrate what the other rows encode. {remedy}"
    )


def _on_heavy_dimensions(layers: list[VarianceRecord], preset: str) -> str:
    worst = min(layers, key=lambda layer: layer.largest_dimensions / layer.dimensions)
    if preset == "broere2018":
        effect = (
            "This preset does not standardise, so its penalty favours them. "
            "Compare with --preset standard."
        )
    else:
        effect = (
            "The probes standardise each dimension, which undoes this. "
            "Do the same before you take cosines or distances of these states."
        )
    return (
        f"A few dimensions hold nearly all the variance of {_listed(x.layer for x in layers)}: "
        f"in {display_name(worst.layer)}, {worst.largest_share:.1%} lies in "
        f"{worst.largest_dimensions:,} of {worst.dimensions:,}. {effect}"
    )


def _on_first_test(record: ResultsRecord) -> Iterator[Caveat]:
    if first := record.first_test:
        text = f"Run only on the first test set, {first.file}: {', '.join(first.analyses)}."
        yield Caveat("skipped", text)


def _on_metric(view: TaskView) -> Iterator[Caveat]:
    if view.by_auroc:
        yield Caveat("metric", NOT_AUROC)


def _on_labels(view: TaskView) -> Iterator[Caveat]:
    train = view.summary.train
    test = view.summary.test
    sources = {*train.label_sources, *test.label_sources}
    if len(sources) > 1:
        each = f"training: {', '.join(train.label_sources)}; test: {', '.join(test.label_sources)}"
        text = f"The labels have mixed sources ({each}), whose tag sets may differ."
        yield Caveat("labels", text)
    elif sources - {"input"}:
        text = f"The labels are automatic ({sources.pop()}), so the scores are agreement with them."
        yield Caveat("labels", text)
    if train.unlabelled_words or test.unlabelled_words:
        yield Caveat(
            "labels",
            f"Left out for lack of a label: {train.unlabelled_words:,} training words and "
            f"{test.unlabelled_words:,} test words.",
        )
    if train.unlabelled_sentences or test.unlabelled_sentences:
        yield Caveat(
            "labels",
            f"Left out for lack of a label: {train.unlabelled_sentences:,} training sentences and "
            f"{test.unlabelled_sentences:,} test sentences.",
        )
    if train.unreadable_sentences or test.unreadable_sentences:
        yield Caveat(
            "labels",
            f"Left out, as the task cannot read their annotation: {train.unreadable_sentences:,} "
            f"training sentences and {test.unreadable_sentences:,} test sentences.",
        )
    if unseen := view.summary.unseen_tags:
        listed = ", ".join(f"{tag} ({count:,})" for tag, count in unseen.items())
        text = f"Test tags never seen in training, which count as errors: {listed}."
        yield Caveat("labels", text)


def _on_given_labels(view: TaskView) -> Iterator[Caveat]:
    trees = view.record.test.trees
    if trees is None or trees.head_agreement is None or view.summary.column not in ("head", "dep"):
        return
    encoder = view.record.transfer.applied_to if view.record.transfer else view.record.encoder
    if view.summary.column == "dep" and encoder.settings.get("relations"):
        yield Caveat("circular", "CIRCULAR: the encoder was given each word's dependency label.")
        return
    share = f"{trees.head_agreement:.1%} of the heads are the same"
    same_source = set(view.summary.test.label_sources) & set(trees.sources)
    if same_source or trees.head_agreement >= _SAME_PARSE:
        yield Caveat(
            "circular",
            f"CIRCULAR: these labels come from the parse that the encoder was given ({share}).",
            brief="CIRCULAR: the labels come from the very parse that the encoder was given.",
        )
    else:
        text = f"These labels come from another parse than the encoder was given, but {share}."
        yield Caveat("other parse", text, brief="")


def _on_fits(view: TaskView) -> Iterator[Caveat]:
    if failed := tuple(name for name, probe in view.probes.items() if not probe.converged):
        yield Caveat(
            "convergence",
            f"A fit did NOT converge, so distrust the scores of: {_listed(failed)}.",
            brief="The probe's fit did NOT converge. Distrust this score.",
            fits=failed,
        )
    converged = [probe.controls_converged for probe in view.probes.values()]
    converged += [ranking.converged for ranking in view.ranking]
    if view.erasure:
        converged.append(view.erasure.converged)
    if not all(converged):
        text = "A fit behind a control, a ranking or an erasure did NOT converge."
        yield Caveat("controls", text)
    if skipped := view.summary.skipped:
        text = f"Not run, as they do not apply to this task: {', '.join(skipped)}."
        yield Caveat("skipped", text)
    if on_edge := tuple(name for name, probe in view.probes.items() if probe.on_edge):
        yield Caveat(
            "edge",
            f"The best C is on the grid's edge (another may do better) for: {_listed(on_edge)}.",
            brief="The best C is on the grid's edge, so another may do better.",
            fits=on_edge,
        )


def _listed(feature_sets: Iterable[str]) -> str:
    return ", ".join(map(display_name, feature_sets))
