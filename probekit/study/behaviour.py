"""The sections ``[scores.NAME]`` and ``[interventions.NAME]`` of a study file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from probekit.analysis.behaviour.settings import ScoreSettings
from probekit.analysis.interventions.settings import InterventionSettings
from probekit.analysis.interventions.word_tags import WordChoice
from probekit.api.chosen_measure import ChosenMeasure
from probekit.models.edits import AcceptsEdits, ScoresText
from probekit.models.encoder import unwrapped
from probekit.models.spec import SKIPTHOUGHTS, VECTORS, EncoderSpec, LoadedModel, parse_encoder
from probekit.results.behaviour import PROBE
from probekit.runtime.devices import choose_device
from probekit.runtime.errors import InputError, check_choice
from probekit.study.corpora import CorpusSetup, read_tasks
from probekit.study.encoders import EncoderSetup
from probekit.study.inputs import Input, InputFinder
from probekit.study.objects import EncoderObject
from probekit.study.sections import (
    GivenPairs,
    InterventionSection,
    ScoresSection,
    TableValues,
    build,
    listed,
    omit,
    pick,
    read_section,
    schema_of,
)
from probekit.text.readers.minimal_pairs import PairSettings, read_minimal_pairs
from probekit.text.readers.nli_labels import as_coding

_LEAVE_OUT = "Or leave it out, by naming the others under `encoders`."


@dataclass(frozen=True, kw_only=True)
class ScoresSetup:
    """One set of minimal pairs, and who is scored on it."""

    arguments: TableValues  # of ``score``, but for the encoder
    encoders: list[str]  # by label
    seed: int
    twin: bool


@dataclass(frozen=True, kw_only=True)
class InterventionSetup:
    """A sweep for each of these edits and encoders."""

    arguments: TableValues  # of ``intervene``, but for the encoder, the corpus and the edit
    corpus: str
    edits: list[str]
    encoders: list[str]
    seed: int


Setup = TypeVar("Setup", ScoresSetup, InterventionSetup)


def sections_for(sections: Mapping[str, Setup], label: str, seed: int) -> dict[str, Setup]:
    """Return the sections that concern an encoder under one of the study's seeds."""
    return {
        name: section
        for name, section in sections.items()
        if label in section.encoders and section.seed == seed
    }


@dataclass(frozen=True, kw_only=True)
class BehaviourReader:
    """Reads these sections, which refer to the rest of the study."""

    finder: InputFinder
    seeds: Sequence[int]
    corpora: Mapping[str, CorpusSetup]
    encoders: Mapping[str, EncoderSetup]
    nli: TableValues | None

    def read_scores(self, given: Any) -> ScoresSetup:
        section = read_section(ScoresSection, given)
        arguments = omit(given, ["encoders", "seed", "twin"])
        settings = build(ScoreSettings, arguments)
        labels = self._labels(section.encoders)
        if settings.methods not in ([], [PROBE]):
            self._check_heads(labels, "Leave out `method`, to have a probe judge its pairs.")
        arguments["pairs"] = self._find_pairs(section.pairs, arguments)
        seed = self._seed(section.seed)
        return ScoresSetup(arguments=arguments, encoders=labels, seed=seed, twin=section.twin)

    def read_interventions(self, given: Any) -> InterventionSetup:
        section = read_section(InterventionSection, given)
        corpus = self._corpus(section.corpus)
        edits = listed(section.edit)
        if not edits or len(set(edits)) < len(edits):
            raise InputError(f"the edits are {edits}. Name at least one, and each only once.")
        arguments = omit(given, ["corpus", "edit", "encoders", "seed"])
        arguments |= self._find_tasks(section, corpus)
        for edit in edits:
            _check_settings(section, arguments, edit)
        labels = self._labels(section.encoders)
        self._check_editable(labels)
        if section.nli is None:
            self._check_heads(labels, "Measure a classifier over it with `nli` instead.")
        else:
            self._check_classifiers(labels)
        arguments |= self._find_measure(section, arguments)
        if section.where is not None:  # the measure's text is then tagged, as the corpus is
            arguments["spacy"] = self.corpora[corpus].splits["train"].reading["spacy"]
        seed = self._seed(section.seed)
        return InterventionSetup(
            arguments=arguments, corpus=corpus, edits=edits, encoders=labels, seed=seed
        )

    def _labels(self, names: Sequence[str] | None) -> list[str]:
        """The name of a model with checkpoints stands for all of them."""
        if names is None:
            return list(self.encoders)
        if not names:
            raise InputError("`encoders` is empty. Name at least one, or leave it out for all.")
        meanings = {label: [label] for label in self.encoders}
        for label, setup in self.encoders.items():
            if setup.checkpoint:
                meanings.setdefault(setup.checkpoint.series, []).append(label)
        for name in names:
            check_choice("encoder", name, meanings)
        return list(dict.fromkeys(label for name in names for label in meanings[name]))

    def _seed(self, seed: int | None) -> int:
        if seed is not None and seed not in self.seeds:
            raise InputError(f"seed = {seed} is not among the study's seeds. Add it to `seeds`.")
        return self.seeds[0] if seed is None else seed

    def _corpus(self, name: str | None) -> str:
        if not self.corpora:
            raise InputError(
                "an edit is fitted on a corpus, and the study has none. Add [corpora.NAME], with "
                "tasks = [] if it is not to be probed."
            )
        if name is None and len(self.corpora) > 1:
            raise InputError(f"the key corpus is missing. Name one of: {', '.join(self.corpora)}.")
        name = next(iter(self.corpora)) if name is None else name
        check_choice("corpus", name, self.corpora)
        return name

    def _find_tasks(self, section: InterventionSection, corpus: str) -> TableValues:
        own = section.tasks
        tasks = self.corpora[corpus].tasks if own is None else read_tasks(own, self.finder)
        if not tasks:
            raise InputError('there is no task to edit. Name one, as in tasks = ["feats:Number"].')
        found: TableValues = {"tasks": list(tasks.values())}
        if section.other_task is not None:
            (found["other_task"],) = read_tasks([section.other_task], self.finder).values()
        return found

    def _find_measure(self, section: InterventionSection, values: TableValues) -> TableValues:
        if section.pairs is not None:
            return {"pairs": self._find_pairs(section.pairs, values)}
        if section.text is not None:
            return {"text": self._find_files(listed(section.text))}
        if isinstance(section.nli, str):
            return {"nli": self.finder.file(section.nli)}
        if self.nli is None or "test" not in self.nli:
            raise InputError("nli = true means the `test` of [nli]. Add that, or name a file here.")
        if self.nli.get("columns"):
            raise InputError(
                "the files of [nli] have no header, which an edit's test needs. Name a copy with "
                'one, as in nli = "test.tsv".'
            )
        return {"nli": self.nli["test"], **pick({**self.nli, **values}, ["labels"])}

    def _find_pairs(self, given: GivenPairs, values: TableValues) -> list[Any]:
        """Read them once now, so that a misspelt paradigm costs no work."""
        choice = pick(values, ["paradigms", "phenomena", "columns"])
        items = listed(given)
        if not all(isinstance(item, str) for item in items):
            read_minimal_pairs(items, PairSettings(sample=1, **choice), seed=0)
            return items
        files = self._find_files(items)
        _check_pairs(tuple(files), **{key: tuple(listed(names)) for key, names in choice.items()})
        return files

    def _find_files(self, names: Sequence[str]) -> list[Input]:
        if not names:
            raise InputError("a list of files is empty. Name at least one.")
        return [self.finder.file(name) for name in names]

    def _check_heads(self, labels: Sequence[str], remedy: str) -> None:
        for label in labels:
            if _has_no_head(self.encoders[label].source):
                raise InputError(f"{label} has no language-model head. {remedy} {_LEAVE_OUT}")

    def _check_editable(self, labels: Sequence[str]) -> None:
        for label in labels:
            source = self.encoders[label].source
            if _kind(source) == VECTORS or _object_lacks(source, AcceptsEdits):
                raise InputError(
                    f"{label} cannot be edited while it runs. Leave it out, by naming the others "
                    "under `encoders`."
                )

    def _check_classifiers(self, labels: Sequence[str]) -> None:
        for label in labels:
            if not self.encoders[label].has_classifier:
                raise InputError(
                    f"`nli` needs a classifier, and {label} has none. Give it frozen = true. "
                    f"{_LEAVE_OUT}"
                )


def _check_settings(section: InterventionSection, values: TableValues, edit: str) -> None:
    """Run the checks with which ``intervene`` begins."""
    own = omit(pick(values, schema_of(InterventionSettings)), ["other_task"])
    own["tasks"] = [task.value for task in values["tasks"]]
    settings = InterventionSettings(**own, edit=edit)
    ChosenMeasure(
        pairs=section.pairs,  # type: ignore[arg-type]
        text=section.text,
        nli=section.nli,
        sample=section.sample,
        paradigms=section.paradigms,
        phenomena=section.phenomena,
        method=section.method,
        test_words=section.test_words,
        model=None,
        labels=section.labels,
        settings=settings,
        spacy="",
        device=choose_device("cpu"),
        seed=0,
    )
    if ScoreSettings(method=section.method).methods == [PROBE]:
        raise InputError("a probe shows no behaviour, so it measures no edit. Leave out `method`.")
    if section.pairs is not None:
        for column in settings.chosen_by:
            check_choice("column in `by`", column, ["paradigm", "phenomenon"])
    if section.where is not None:
        WordChoice.parse(section.where)
    as_coding(section.labels or ())


@cache
def _check_pairs(files: Sequence[Input], **choice: Any) -> None:
    """BLiMP takes seconds to read, and several sections may name it."""
    read_minimal_pairs([file.value for file in files], PairSettings(sample=1, **choice), seed=0)


def _kind(source: Input | EncoderObject | str) -> str | None:
    return EncoderSpec.parse(source.value).kind if isinstance(source, Input) else None


def _has_no_head(source: Input | EncoderObject | str) -> bool:
    """Of a transformer or a plug-in, that is known only once it is loaded."""
    if isinstance(source, EncoderObject):
        return _object_lacks(source, ScoresText)
    return _kind(source) in (None, SKIPTHOUGHTS, VECTORS)


def _object_lacks(source: Input | EncoderObject | str, protocol: type) -> bool:
    if not isinstance(source, EncoderObject):
        return False
    if isinstance(parse_encoder(source.given, {}), LoadedModel):
        return False
    return not isinstance(unwrapped(source.given), protocol)
