"""What a reader sees first: the findings, and the few numbers that they rest on."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from probekit.report.blocks import Block, Paragraph, mean_of
from probekit.report.encoder_findings import (
    describe_score_of,
    finding,
    findings_on,
    on_behaviour,
    on_edits,
)
from probekit.report.glance_tables import glance_table, reference_tables
from probekit.report.glossary import Glossary, in_prose
from probekit.report.nli_tables import nli_name
from probekit.report.score_columns import written_interval
from probekit.results.boards import Board, Line, make_boards
from probekit.results.claims import Profile, leading_board, make_profiles
from probekit.results.effects import SIGNIFICANCE
from probekit.results.folder import Findings
from probekit.results.gathering import Gathered, gather
from probekit.results.inference import nli_correlations, nli_points
from probekit.results.paired import PairedTests

_MOST_IN_FULL = 2  # encoders; of more, only the highest is gone into
_MOST_NAMED = 5


class FirstView:
    def __init__(self, gathered: Gathered, tests: Sequence[PairedTests]) -> None:
        self._gathered = gathered
        self._tests = {own.board: own for own in tests}
        self._board = leading_board(list(self._tests))
        self._profiles = make_profiles(list(self._tests))

    @cached_property
    def findings(self) -> list[Paragraph]:
        glossary = Glossary()
        found = []
        if self._board and len(self._compared) > 1:
            found.append(
                finding("Which encoder", " ".join(self._on_highest(self._board, glossary)))
            )
            if text := " ".join(_on_inference(self._board, glossary)):
                found.append(finding("Syntax and inference", text))
        if self._board and not self._profiles:
            found.append(
                finding("What can be read", " ".join(_on_word_vectors(self._board, glossary)))
            )
        for profile in self._in_full:
            if len(self._profiles) > 1:
                found.append(Paragraph([f"{profile.entry.name} on {profile.corpus}"], "title"))
            found += findings_on(profile, glossary)
        probed = {profile.entry for profile in self._profiles}
        for entry in self._gathered.entries:
            if entry not in probed and not entry.untrained:
                answers = {"Behaviour": on_behaviour, "Use": on_edits}
                texts = {topic: " ".join(say(entry, glossary)) for topic, say in answers.items()}
                found += [finding(topic, text) for topic, text in texts.items() if text]
        return found

    @property
    def failures(self) -> list[Paragraph]:
        lines = [f"FAILED to {each.step}: {each.error}" for each in self._gathered.failures]
        if not lines:
            return []
        return [Paragraph(["What needs these steps is missing below.", *lines], "note")]

    @cached_property
    def blocks(self) -> list[Block]:
        tables = [*map(glance_table, self._in_full), *reference_tables(list(self._tests))]
        return [*self.failures, *self.findings, *tables]

    def others(self) -> Iterator[tuple[str, list[Block]]]:
        """Yield the title and the findings of each encoder and corpus that is not gone into."""
        for profile in self._profiles:
            if not any(profile is shown for shown in self._in_full):
                blocks: list[Block] = [*findings_on(profile, Glossary()), glance_table(profile)]
                yield f"{profile.entry.name} on {profile.corpus}", blocks

    @cached_property
    def _compared(self) -> list[Line]:
        """The trained encoders on the leading task, the highest first."""
        subjects = self._board.subjects if self._board else []
        trained = [line for line in subjects if not line.entry.untrained]
        return sorted(trained, key=lambda line: -(mean_of(line.score()) or 0))

    @cached_property
    def _in_full(self) -> list[Profile]:
        own = [profile for profile in self._profiles if profile.corpus == self._profiles[0].corpus]
        if len(own) <= _MOST_IN_FULL:
            return own
        by_entry = {profile.entry: profile for profile in own}
        ranked = [by_entry[line.entry] for line in self._compared if line.entry in by_entry]
        return (ranked or own)[:1]

    def _on_highest(self, board: Board, glossary: Glossary) -> Iterator[str]:
        highest, *others = self._compared
        told_apart = {
            line
            for test in self._tests[board].at_best_layers
            for line in (test.line, test.against)
            if highest in (test.line, test.against) and test.p_corrected < SIGNIFICANCE
        }
        level = [other.entry.name for other in others if other not in told_apart]
        count = 1 + len(others)
        task = f"{glossary.task(board.task)} on {board.corpus}"
        if len(level) == len(others):
            yield f"No encoder of the {count} is shown to lead, by a probe for {task}."
            yield from glossary.define("probe")
            return
        yield (
            f"Of the {count} encoders, {highest.entry.name} scores highest with a probe for "
            f"{task}: {describe_score_of(board, highest)}."
        )
        yield from glossary.define("probe")
        yield from glossary.define("interval")
        if len(level) > _MOST_NAMED:
            level = [f"{len(level)} others"]
        yield (
            f"A paired test cannot tell it from {in_prose(level)}."
            if level
            else f"Paired tests tell it from every other (p < {SIGNIFICANCE})."
        )


def findings_of_run(run: Findings) -> list[Paragraph]:
    """Return the findings of one probing run. Without its predictions, nothing can be tested."""
    if len(run.predictions) != sum(task.test.examples for task in run.record.tasks):
        return []
    gathered = gather([replace(run, other_tests={})])
    boards = make_boards(gathered.entries, None)
    return FirstView(gathered, list(map(PairedTests, boards))).findings


def _on_word_vectors(board: Board, glossary: Glossary) -> Iterator[str]:
    for line in board.subjects:
        yield (
            f"From the word vectors of {line.entry.name}, a probe for {glossary.task(board.task)} "
            f"gets {describe_score_of(board, line)}, with the features {line.features}."
        )
        yield from glossary.define("probe")
        yield from glossary.define("interval")
    yield "Word vectors are themselves the baseline, so there is no gain to test."


def _on_inference(board: Board, glossary: Glossary) -> Iterator[str]:
    points = nli_points(board)
    for correlation in nli_correlations(points):
        if correlation.spearman is None:
            continue
        low, high = correlation.interval
        interval = written_interval(correlation.interval, digits=2)
        value = f"{correlation.spearman:z.2f} {interval}".rstrip()
        if low is None or high is None:  # as the two orders are the same, or opposite
            low = high = correlation.spearman
            value += f" (p = {2 / math.factorial(correlation.encoders):.2g})"
        if correlation.among != "all":
            yield f"For the {correlation.encoders} {correlation.among}, it is {value}."
            continue
        way = "goes with" if low > 0 else "goes against" if high < 0 else "is not shown to go with"
        test = nli_name([line.entry for line in board.lines])
        yield (
            f"Among {correlation.encoders} {correlation.mode} encoders, the score for "
            f"{glossary.task(board.task)} on {board.corpus} {way} accuracy on {test}, a test of "
            f"inference: the rank correlation is {value}."
        )
        yield from glossary.aside(
            "A correlation shows no cause, and related encoders make it look surer than it is."
        )
