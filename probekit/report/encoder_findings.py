"""What the results show of one encoder, in plain sentences. No claim is made without its test."""

import math
from collections.abc import Iterator, Sequence

from probekit.report.blocks import Paragraph
from probekit.report.glossary import Glossary, in_prose, tag_meaning, task_title
from probekit.report.intervention_tables import written_score
from probekit.report.score_columns import TITLES, written_interval
from probekit.results.boards import Board, Line
from probekit.results.claims import LIMITING, TWIN, Profile, Reading, is_gain, is_loss
from probekit.results.entries import Entry
from probekit.results.references import references_for
from probekit.results.scores import Gain
from probekit.results.view import display_name

_TAGS_NAMED = 3
_MEASURES = {
    "pairs": "its accuracy on minimal pairs (%)",
    "text": "its loss for a word",
    "nli": "its accuracy at inference (%)",
}


def findings_on(profile: Profile, glossary: Glossary) -> Iterator[Paragraph]:
    """Yield a paragraph for each question that the results answer, and one on their limits."""
    answers = {
        "What can be read": _readable(profile, glossary),
        "Where": _peaks(profile, glossary),
        "Which tags": _tags(profile.leading, glossary),
        "What training adds": _training(profile, glossary),
        "Among other models": _among_references(profile.leading),
        "Behaviour": on_behaviour(profile.entry, glossary),
        "Use": on_edits(profile.entry, glossary),
        "Limits": _limits(profile),
    }
    for topic, sentences in answers.items():
        if text := " ".join(sentences):
            yield finding(topic, text)


def finding(topic: str, text: str) -> Paragraph:
    return Paragraph([text], "finding", lead=f"{topic}.")


def describe_score_of(board: Board, line: Line) -> str:
    """Write the headline score with its interval, as in "79.0% right [78.1, 79.9]"."""
    score = line.score()
    assert score is not None
    percent = f"{100 * score.mean:z.1f}"
    named = (
        f"{percent}% right" if board.metric == "accuracy" else f"{TITLES[board.metric]} {percent}"
    )
    return f"{named} {written_interval(board.interval(line), 100)}".rstrip()


def describe_layers(layers: Sequence[str]) -> str:
    """Name layers as in "layers 2 to 5 and 8"."""
    if len(layers) == 1 or not all(map(str.isdecimal, layers)):
        return in_prose(list(map(display_name, layers)))
    runs: list[list[int]] = []
    for number in sorted(map(int, layers)):
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    parts = ([f"{run[0]} to {run[-1]}"] if len(run) > 2 else map(str, run) for run in runs)
    return f"layers {in_prose([part for own in parts for part in own])}"


def _readable(profile: Profile, glossary: Glossary) -> Iterator[str]:
    name = profile.entry.name
    shown = [reading for reading in profile.readings if not reading.unbeaten]
    others = [reading for reading in profile.readings if reading.unbeaten]
    has_twin = all(TWIN in reading.over_rivals for reading in shown or others)
    rivals = "every baseline made of the words alone"
    rivals += ", and the untrained twin" if has_twin else ""
    if shown:
        p = max(gain.p_corrected for reading in shown for gain in reading.over_rivals.values())
        yield f"A probe can read {_tasks(shown, glossary)} from {name}."
        yield from glossary.define("probe")
        yield f"It beats {rivals} ({_at_most(p)})."
    else:
        yield f"No probe is shown to read more from {name} than from its baselines."
        yield from glossary.define("probe")
        yield f"To count, it has to beat {rivals}."
    if has_twin:
        yield from glossary.define("twin")
    if others:
        yield f"For {_tasks(others, glossary)}, the probe is not shown to beat them all."


def _peaks(profile: Profile, glossary: Glossary) -> Iterator[str]:
    layered = [r for r in profile.readings if r.beats_word and len(r.over_layers) > 1]
    peaked = [reading for reading in layered if len(reading.peak) < len(reading.over_layers)]
    for layers in dict.fromkeys(tuple(reading.over_layers) for reading in layered):
        yield f"The probes read {describe_layers(layers)}."
    for reading in peaked:
        score = describe_score_of(reading.board, reading.line)
        yield (
            f"For {task_title(reading.board.task)}, the score peaks at "
            f"{describe_layers(reading.peak)}, with {score}."
        )
    if any(len(reading.peak) > 1 for reading in peaked):
        yield from glossary.aside("A peak takes in the layers that are not shown to be worse.")
    if peaked:
        yield from glossary.define("interval")
    if flat := [reading for reading in layered if reading not in peaked]:
        yield f"No layer stands out for {_tasks(flat, glossary)}."


def _tags(reading: Reading, glossary: Glossary) -> Iterator[str]:
    task = reading.board.task
    gains = reading.tag_gains[:_TAGS_NAMED] if reading.beats_word else []
    if not gains:
        return
    parts = []
    for gain in gains:
        meaning = tag_meaning(task, gain.tag or "")
        tag = f"{gain.tag} ({meaning})" if meaning else gain.tag
        parts.append(f"{gain.rer:.0f}% [{gain.low:.0f}, {gain.high:.0f}] on {tag}")
    yield (
        f"For {task_title(task)}, the states gain most on these tags. Of the errors that a probe "
        f"makes from the word alone, they remove {in_prose(parts)}."
    )
    yield from glossary.define("interval")


def _training(profile: Profile, glossary: Glossary) -> Iterator[str]:
    paired = [reading for reading in profile.readings if TWIN in reading.over_rivals]
    gains = [reading for reading in paired if is_gain(reading.over_rivals[TWIN])]
    losses = [reading for reading in paired if is_loss(reading.over_rivals[TWIN])]

    def listed(readings: Sequence[Reading]) -> str:
        return in_prose(
            [f"{_points(r.over_rivals[TWIN])} for {task_title(r.board.task)}" for r in readings]
        )

    if gains:
        yield f"Against the untrained twin, training adds {listed(gains)}."
    if losses:
        yield f"The untrained twin does better, by {listed(losses)}."
    if gains or losses:
        yield from glossary.define("twin")
        yield from glossary.define("interval")
    if others := [reading for reading in paired if reading not in (*gains, *losses)]:
        yield f"No effect of training is shown for {_tasks(others, glossary)}."


def _among_references(reading: Reading) -> Iterator[str]:
    """The references keep no guesses, so only intervals that do not overlap tell two apart."""
    references = references_for(reading.board)
    low, high = reading.board.interval(reading.line)
    if not references or low is None or high is None:
        return
    groups = {
        "above": [each.encoder for each in references if each.high < low],
        "below": [each.encoder for each in references if each.low > high],
    }
    told_apart = [name for names in groups.values() for name in names]
    groups["not to be told from"] = [x.encoder for x in references if x.encoder not in told_apart]
    places = [f"{place} {in_prose(names)}" for place, names in groups.items() if names]
    yield f"For {task_title(reading.board.task)}, it is {'. It is '.join(places)}."
    yield "Two models are told apart if their intervals do not overlap."


def on_behaviour(entry: Entry, glossary: Glossary) -> Iterator[str]:
    """Say whether a language model prefers grammatical sentences. A probe shows no behaviour."""
    for name, behaviour in entry.scores:
        if behaviour.record.probe:
            continue
        own = behaviour.record.overall()
        verdict = "prefers" if own.low > 0.5 else "is not shown to prefer"
        yield f"{entry.name} {verdict} grammatical sentences."
        yield (
            f"It chooses the right one in {own.accuracy:.1%} "
            f"{written_interval((own.low, own.high), 100)} of {own.pairs:,} "
            f"minimal pairs from {name}, where guessing gets 50%."
        )
        yield from glossary.define("minimal pair")
        yield from glossary.define("interval")


def on_edits(entry: Entry, glossary: Glossary) -> Iterator[str]:
    """Say where editing a feature in the running model harms it more than the control does."""
    for sweep in entry.sweeps:
        record = sweep.record
        measure = record.measure
        editing = "Flipping" if record.edit == "flip" else "Erasing"
        for feature in record.tasks:
            task = glossary.task(feature.task)
            used = [each for each in record.of_task(feature.task) if each.used]
            if not used:
                yield (
                    f"{editing} {task} does not show that {entry.name} uses it, judged by "
                    f"{_MEASURES[measure.kind]}."
                )
                continue
            worst = max(used, key=lambda each: measure.harm * each.effect)
            yield f"{entry.name} uses {task} at {describe_layers([each.layer for each in used])}."
            yield (
                f"{editing} it at {display_name(worst.layer)} takes {_MEASURES[measure.kind]} "
                f"from {written_score(measure, worst.intact)} to "
                f"{written_score(measure, worst.edited)}, against "
                f"{written_score(measure, worst.control)} for random edits of the same size "
                f"({_at_most(worst.p_corrected or worst.p)})."
            )


def _limits(profile: Profile) -> Iterator[str]:
    line = profile.leading.line
    record = line.view.record
    yield "A probe shows what can be read from the states, and not that the model uses it."
    yield (
        f"The probes were fitted on {record.train.words:,} words and tested on "
        f"{record.test.words:,}, from {profile.corpus}. The intervals and tests allow for other "
        "test sentences, but not for other seeds or kinds of text."
    )
    lines = [reading.line for reading in profile.readings]
    if not any(TWIN in r.over_rivals for r in profile.readings) and not profile.entry.untrained:
        yield "No untrained copy of the encoder was probed, so a gain may owe nothing to training."
    caveats = (caveat for own in lines for run in own.runs for caveat in run.caveats)
    yield from dict.fromkeys(caveat.footnote for caveat in caveats if caveat.kind in LIMITING)
    if any(set(own.view.summary.test.label_sources) - {"input"} for own in lines):
        yield "Some labels are automatic, so those scores are agreement with a tagger."
    twins = [twin for r in profile.readings if (twin := r.board.twin(r.line))]
    fits = (fit for own in (*lines, *twins) for run in own.runs for fit in run.view.probes.values())
    if failed := list(dict.fromkeys(task_title(fit.task) for fit in fits if not fit.converged)):
        yield f"A fit did NOT converge, so distrust what is said of {in_prose(failed)}."


def _tasks(readings: Sequence[Reading], glossary: Glossary) -> str:
    return in_prose([glossary.task(reading.board.task) for reading in readings])


def _points(gain: Gain) -> str:
    low, high = sorted(abs(100 * (end or 0)) for end in gain.interval)
    return f"{abs(100 * gain.size):.1f} points [{low:.1f}, {high:.1f}]"


def _at_most(p: float) -> str:
    return f"p < {(math.floor(1000 * p) + 1) / 1000:.3f}"
