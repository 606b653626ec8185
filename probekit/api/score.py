"""``score``: does a model prefer the grammatical sentence of each minimal pair?"""

from collections.abc import Iterator, Sequence
from typing import Any

from probekit.analysis.behaviour.language import score_pairs
from probekit.analysis.behaviour.probe import probe_pairs
from probekit.analysis.behaviour.settings import ScoreSettings
from probekit.api.scores import Scores
from probekit.encoders.loading import load_encoder, load_language_model, source_paths
from probekit.models.encoder import Encoder
from probekit.models.identity import EncoderRecord
from probekit.models.language import caveats_of, check_methods, method_of
from probekit.models.spec import GivenEncoder, ParsedEncoder, parse_encoder
from probekit.results.behaviour import PROBE, Behaviour, PairScores, PairText
from probekit.results.behaviour_folder import check_scores_folder
from probekit.runtime import defaults
from probekit.runtime.devices import choose_device
from probekit.runtime.errors import InputError, argument
from probekit.runtime.journal import Journal
from probekit.runtime.outputs import owns_output
from probekit.runtime.paths import PathLike, as_path
from probekit.runtime.progress import report
from probekit.runtime.versions import versions
from probekit.text.readers.minimal_pairs import (
    GivenPairs,
    MinimalPair,
    pair_files,
    read_minimal_pairs,
    sentences_of,
)

_JOURNAL = ".probekit-resume"


def score(
    encoder: GivenEncoder,
    pairs: GivenPairs,
    output: PathLike | None = None,
    *,
    method: str | Sequence[str] | None = None,
    sample: int | None = None,
    paradigms: str | Sequence[str] | None = None,
    phenomena: str | Sequence[str] | None = None,
    columns: str | Sequence[str] | None = None,
    batch_size: int = defaults.BATCH_SIZE,
    device: str = defaults.DEVICE,
    seed: int = 0,
    force: bool = False,
    **options: Any,
) -> Scores:
    """Score both sentences of each minimal pair, and give the accuracy by paradigm and phenomenon.

    ``encoder`` and its ``options`` are as for ``extract``. One with no language-model head is
    judged by a probe on its sentence vectors. ``pairs`` are files, a folder or BLiMP's zip
    archive, a data frame, dictionaries, or tuples (good, bad). The other arguments are those of
    ``probekit score``.

    The scores are also saved if ``output`` names a folder, and a run that was stopped then resumes.
    """
    settings = ScoreSettings(
        method=method,
        sample=sample,
        paradigms=paradigms,
        phenomena=phenomena,
        columns=columns,
        batch_size=batch_size,
        device=device,
        seed=seed,
    )
    return run_score(parse_encoder(encoder, options), pairs, settings, output=output, force=force)


@owns_output
def run_score(
    encoder: ParsedEncoder,
    given: GivenPairs,
    settings: ScoreSettings,
    *,
    output: PathLike | None = None,
    force: bool = False,
) -> Scores:
    """Do as ``score`` does, with its arguments checked."""
    if isinstance(given, Iterator):  # such as that of Path.glob, which is needed twice
        given = list(given)
    files = pair_files(given)
    folder = None if output is None else as_path(output)
    if folder is not None:
        check_scores_folder(folder, force=force, inputs=[*source_paths(encoder), *files])
    pairs = read_minimal_pairs(given, settings, settings.seed)
    journal = None if folder is None else Journal(folder / _JOURNAL)
    loaded, scores, notes = _judge(encoder, pairs, settings, journal)
    behaviour = Behaviour.of(
        EncoderRecord.of(loaded.info),
        list(map(_as_text, pairs)),
        scores,
        files=[file.absolute().name for file in files],
        sample=None if settings.sample is None else int(settings.sample),
        seed=int(settings.seed),
        notes=notes,
        versions=versions(),
    )
    results = Scores(behaviour)
    if folder is not None and journal is not None:
        results.save(folder, force=force)
        journal.discard()
    return results


def _judge(
    parsed: ParsedEncoder,
    pairs: Sequence[MinimalPair],
    settings: ScoreSettings,
    journal: Journal | None,
) -> tuple[Encoder, dict[str, PairScores], Sequence[str]]:
    """Return the loaded encoder, each method's scores, and any caveats."""
    device = choose_device(settings.device)
    methods = settings.methods
    if methods != [PROBE]:
        model = load_language_model(parsed, device=device, seed=settings.seed)
        if model is not None:
            check_methods(model, methods)
            methods = methods or [method_of(model)]
            size = settings.batch_size
            scores = score_pairs(model, pairs, methods, batch_size=size, journal=journal)
            return model, scores, caveats_of(model, sentences_of(pairs))

    encoder = load_encoder(parsed, device=device, seed=settings.seed)
    lack = f"{encoder.info.name} has no causal or masked language-model head"
    if not methods:
        report(f"{lack}, so a probe on its sentence vectors judges the pairs.")
    elif methods != [PROBE]:
        raise InputError(
            f"{lack}, so it cannot score by the method {methods[0]!r}. Leave out "
            f"{argument('method')}, to have a probe on its sentence vectors judge the pairs."
        )
    probed = probe_pairs(encoder, pairs, settings, journal)
    return encoder, probed.scores, probed.notes


def _as_text(pair: MinimalPair) -> PairText:
    return PairText(
        paradigm=pair.paradigm or "",
        phenomenon=pair.phenomenon or "",
        id=pair.id,
        sentence_good=pair.good.written,
        sentence_bad=pair.bad.written,
        weight=pair.weight,
    )
