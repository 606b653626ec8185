"""The two sides of ``compare``: results, or a study's encoders by name."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from probekit.api.results import Results
from probekit.results.runs import (
    STUDY_INDEX,
    Run,
    StudyEncoder,
    encoder_name,
    read_study_index,
    runs_of,
)
from probekit.runtime.errors import InputError, check_choice, unknown_name
from probekit.runtime.paths import PathLike, as_path

_BY_NAME = "To compare a study's encoders, give their names, as in `compare A B --study DIR`."


@dataclass(frozen=True)
class Side:
    name: str
    runs: list[Run]  # for each task and seed
    files: list[Path]  # that they were read from

    @property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(run.view.name for run in self.runs))


def open_sides(
    given: Sequence[Results | PathLike], study: PathLike | None, corpus: str | None
) -> list[Side]:
    """Open results and their folders or, with a study, the encoders that have these names."""
    if study is None:
        if corpus is not None:
            raise InputError("--corpus chooses among a study's corpora. Name it with --study.")
        return list(map(_from_results, given))
    folder = as_path(study)
    encoders = read_study_index(folder)[1]
    chosen = [_find(name, encoders, folder) for name in given]
    corpus = _choose_corpus(chosen, corpus, folder)
    return [_from_study(encoder, corpus, folder) for encoder in chosen]


def _from_results(given: Results | PathLike) -> Side:
    if not isinstance(given, Results):
        path = as_path(given)
        if (path / STUDY_INDEX).is_file():
            raise InputError(f"{path} is a study, and not one encoder's results. {_BY_NAME}")
        if not path.exists():
            raise InputError(f"{path} does not exist. Name a folder that `probe` wrote. {_BY_NAME}")
        given = Results.load(path)
    return Side(given.data["encoder"]["name"], runs_of(given), given._files())


def _find(name: Results | PathLike, encoders: Sequence[StudyEncoder], folder: Path) -> StudyEncoder:
    if isinstance(name, Results):
        raise InputError("With a study, A and B are names. Leave it out to compare Results.")
    by_name = {_name(encoder): encoder for encoder in encoders}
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
    first, second = ([name for name, _ in encoder.results] for encoder in encoders)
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
            f"{folder} has several corpora. Choose one with --corpus: {', '.join(shared)}."
        )
    return shared[0]


def _from_study(encoder: StudyEncoder, corpus: str, folder: Path) -> Side:
    runs: list[Run] = []
    files = [folder / STUDY_INDEX]
    for name, path in encoder.results:
        if name == corpus:
            results = Results.load(path)
            runs += runs_of(results, corpus)
            files += results._files()
    return Side(_name(encoder), runs, files)


def _name(encoder: StudyEncoder) -> str:
    return encoder_name(encoder.label, untrained=encoder.untrained)
