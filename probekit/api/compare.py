"""``compare``: is one result better than another on the same test words, or the same pairs?"""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING

from rich.text import Text

from probekit.api.arguments import check_kind
from probekit.api.results import Results, findings_of
from probekit.api.scores import Scores, behaviour_of, files_of
from probekit.report.behaviour_tables import difference_blocks, difference_rows
from probekit.report.blocks import Block
from probekit.report.markup import to_html
from probekit.report.tag_tables import comparison_blocks, comparison_rows
from probekit.report.terminal import to_text
from probekit.results.behaviour_comparison import compare_behaviour
from probekit.results.behaviour_folder import holds_scores
from probekit.results.comparison import Contender, compare_on_task
from probekit.results.folder import Findings, read_folder
from probekit.results.runs import Run, runs_of
from probekit.results.sheets import SheetRow, write_csv
from probekit.results.study_index import STUDY_INDEX, StudyEncoder, read_study_index
from probekit.runtime.errors import InputError, argument, check_choice, unknown_name
from probekit.runtime.outputs import atomic_file, check_output
from probekit.runtime.paths import PathLike, as_path
from probekit.runtime.seeds import check_seed

if TYPE_CHECKING:
    from pandas import DataFrame


class Comparison:
    """What ``compare`` returns. Printing it gives the tables."""

    def __init__(self, _rows: list[SheetRow], _blocks: list[Block]) -> None:
        self._rows = _rows
        self._blocks = _blocks

    def frame(self) -> "DataFrame":
        """Return a row for each task and tag or, for ``Scores``, each phenomenon and paradigm.

        One without a tag is for all tags. It also has the ``difference`` in the score that
        ``metric`` names, with its interval and its ``difference_p``.
        """
        from pandas import DataFrame

        return DataFrame(self._rows)

    def __rich__(self) -> Text:
        return to_text(self._blocks)

    def __repr__(self) -> str:
        return self.__rich__().plain

    def _repr_html_(self) -> str:
        return to_html(self._blocks)


def compare(
    a: Results | Scores | PathLike,
    b: Results | Scores | PathLike,
    *,
    study: PathLike | None = None,
    corpus: str | None = None,
    test: str | None = None,
    tasks: Sequence[str] = (),
    features_a: str | int | None = None,
    features_b: str | int | None = None,
    output: PathLike | None = None,
    seed: int = 0,
    force: bool = False,
) -> Comparison:
    """Give the error reduction of ``a`` over ``b``, overall and per tag, with a paired test.

    They are results or their folders. With the folder of a ``study``, they are its encoders'
    names, as "BERT" and "BERT, untrained", and each stands for the mean of its seeds. ``corpus``
    chooses among the study's corpora. ``test`` names a further test set that both were scored on.

    By default, it takes every task that both have, and the feature sets that are best in
    cross-validation, which may be different layers. ``output`` names a CSV file.

    For two ``Scores`` or their folders, it gives the difference in accuracy on the minimal pairs.
    ``features_a`` and ``features_b`` then choose among the methods that each was scored by.
    """
    check_seed(seed)
    for name, side in ("a", a), ("b", b):
        check_kind(
            name, side, Results | Scores | str | os.PathLike, "Results, their folder, or a name"
        )
    for name, text in ("corpus", corpus), ("test", test):
        check_kind(name, text, str | None, "a name")
    for name, features in ("features_a", features_a), ("features_b", features_b):
        check_kind(name, features, str | Integral | None, "one feature set, such as 'word' or 7")
    check_kind("tasks", tasks, str | list | tuple, "a list of the tasks' names")
    tasks = [tasks] if isinstance(tasks, str) else tasks
    for task in tasks:
        check_kind("tasks", task, str, "a list of the tasks' names")
    if isinstance(a, Scores) or isinstance(b, Scores) or (study is None and _names_scores(a, b)):
        _check_not_given(study=study, corpus=corpus, test=test, tasks=tasks or None)
        return _compare_scores(a, b, (features_a, features_b), output, seed, force)
    first, second = _open([a, b], study, corpus, test)
    if output is not None:
        check_output(as_path(output), force=force, inputs=[*first.files, *second.files])
    comparisons = [
        compare_on_task(first.contender(task, features_a), second.contender(task, features_b), seed)
        for task in _common_tasks(first, second, tasks)
    ]
    rows = [row for comparison in comparisons for row in comparison_rows(comparison)]
    if output is not None:
        with atomic_file(as_path(output)) as partial:
            write_csv(partial, rows)
    return Comparison(rows, comparison_blocks(comparisons, name_corpus=study is not None))


def _names_scores(*sides: Results | PathLike) -> bool:
    return any(not isinstance(side, Results) and holds_scores(as_path(side)) for side in sides)


def _check_not_given(**arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise InputError(f"{argument(name)} does not apply to minimal pairs. Leave it out.")


def _compare_scores(
    a: Results | Scores | PathLike,
    b: Results | Scores | PathLike,
    methods: Sequence[str | int | None],
    output: PathLike | None,
    seed: int,
    force: bool,
) -> Comparison:
    first, second = map(_as_scores, (a, b))
    if output is not None:
        check_output(as_path(output), force=force, inputs=[*files_of(first), *files_of(second)])
    method_a, method_b = (None if method is None else str(method) for method in methods)
    comparison = compare_behaviour(
        behaviour_of(first), behaviour_of(second), method_a=method_a, method_b=method_b, seed=seed
    )
    rows = difference_rows(comparison)
    if output is not None:
        with atomic_file(as_path(output)) as partial:
            write_csv(partial, rows)
    return Comparison(rows, difference_blocks(comparison))


def _as_scores(given: Results | Scores | PathLike) -> Scores:
    if isinstance(given, Results):
        raise InputError("Results of `probe` cannot be compared with Scores. Give two of one kind.")
    return given if isinstance(given, Scores) else Scores.load(given)


@dataclass(frozen=True)
class _EncoderRuns:
    name: str
    runs: list[Run]  # for each task and seed
    files: list[Path]  # that they were read from

    @property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(run.view.name for run in self.runs))

    def contender(self, task: str, features: str | int | None) -> Contender:
        seeds = [run for run in self.runs if run.view.name == task]
        return Contender.of(self.name, seeds, features)


def _common_tasks(a: _EncoderRuns, b: _EncoderRuns, wanted: Sequence[str]) -> Sequence[str]:
    common = [task for task in a.tasks if task in b.tasks]
    if not common:
        raise InputError(
            f"A has the tasks {a.tasks}, and B has {b.tasks}. Probe both for the same one."
        )
    for task in wanted:
        check_choice("common task", task, common)
    return wanted or common


def _open(
    given: Sequence[Results | PathLike],
    study: PathLike | None,
    corpus: str | None,
    test: str | None,
) -> list[_EncoderRuns]:
    """Open results and their folders or, with a study, the encoders that have these names."""
    if study is None:
        if corpus is not None:
            raise InputError(
                f"{argument('corpus')} chooses among a study's corpora. "
                f"Name it with {argument('study')}."
            )
        return [_from_results(results, test) for results in given]
    folder = as_path(study)
    encoders = read_study_index(folder).encoders
    chosen = [_find(name, encoders, folder) for name in given]
    corpus = _choose_corpus(chosen, corpus, folder)
    return [_from_study(encoder, corpus, test, folder) for encoder in chosen]


def _from_results(given: Results | PathLike, test: str | None) -> _EncoderRuns:
    if isinstance(given, Results):
        findings = findings_of(given)
    else:
        path = as_path(given)
        hint = f"To compare a study's encoders, give their names and {argument('study', 'DIR')}."
        if (path / STUDY_INDEX).is_file():
            raise InputError(f"{path} is a study, and not one encoder's results. {hint}")
        if not path.exists():
            raise InputError(f"{path} does not exist. Name a folder that `probe` wrote. {hint}")
        findings = read_folder(path, whole=test is not None)
    scored = findings if test is None else _further_test(findings, test)
    return _EncoderRuns(findings.record.encoder.name, runs_of(scored), findings.files())


def _further_test(findings: Findings, test: str) -> Findings:
    _check_further_test(findings.record.encoder.name, test, list(findings.other_tests))
    return findings.other_tests[test]


def _check_further_test(encoder: str, test: str, choices: Sequence[str]) -> None:
    if not choices:
        raise InputError(f"{encoder} was scored on one test set. Leave {argument('test')} out.")
    check_choice("further test set", test, choices, place=encoder)


def _find(name: Results | PathLike, encoders: Sequence[StudyEncoder], folder: Path) -> StudyEncoder:
    if isinstance(name, Results):
        raise InputError("With a study, A and B are names. Leave it out to compare Results.")
    by_name = {encoder.name: encoder for encoder in encoders}
    as_in_steps = {f"untrained {e.label}": e for e in encoders if e.untrained}
    encoder = by_name.get(str(name)) or as_in_steps.get(str(name))
    if encoder is None:
        choices = [f'"{choice}"' if "," in choice else choice for choice in by_name]
        raise unknown_name("encoder", str(name), choices, place=str(folder))
    if not encoder.results:
        raise InputError(
            f"{folder}: {name} has no probe results. See the failures in the study's report, and "
            "run `probekit run` again."
        )
    return encoder


def _choose_corpus(encoders: Sequence[StudyEncoder], corpus: str | None, folder: Path) -> str:
    first, second = ([listed.corpus for listed in encoder.results] for encoder in encoders)
    shared = [name for name in dict.fromkeys(first) if name in second]
    if not shared:
        raise InputError(
            f"{folder}: A and B have results on no common corpus. See the failures in the study's "
            "report, and run `probekit run` again."
        )
    if corpus is not None:
        check_choice("common corpus", corpus, shared, place=str(folder))
        return corpus
    if len(shared) > 1:
        raise InputError(
            f"{folder} has several corpora. Choose one with {argument('corpus')}: "
            f"{', '.join(shared)}."
        )
    return shared[0]


def _from_study(encoder: StudyEncoder, corpus: str, test: str | None, folder: Path) -> _EncoderRuns:
    if test is None or test == corpus:
        places = [listed.folder for listed in encoder.results if listed.corpus == corpus]
    else:
        further = [listed for listed in encoder.transfers if listed.corpus == corpus]
        _check_further_test(encoder.name, test, list(dict.fromkeys(x.test for x in further)))
        places = [listed.folder for listed in further if listed.test == test]
    name = corpus if test in (None, corpus) else f"{test}, trained on {corpus}"
    runs: list[Run] = []
    files = [folder / STUDY_INDEX]
    for place in places:
        findings = read_folder(folder / place)
        runs += runs_of(findings, name, folder=folder / place)
        files += findings.files()
    return _EncoderRuns(encoder.name, runs, files)
