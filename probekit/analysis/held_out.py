"""Which sentences a run fits its probes on, and which it scores them on."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from probekit.analysis.parallel import ParallelCorpus, translation_groups
from probekit.analysis.settings import ProbeRequest
from probekit.analysis.splits import Split
from probekit.analysis.vocabulary import compare_vocabularies
from probekit.results.caveats import on_identity
from probekit.results.records import HeldOutRecord, TransferRecord
from probekit.runtime.errors import InputError, argument
from probekit.states.file import States, read_provenance

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class HeldOut:
    """A test set, and how it stands to the training sentences."""

    split: Split
    record: HeldOutRecord
    transfer: TransferRecord | None  # if its states are another encoder's


def choose_sentences(
    train: Split, tests: Sequence[Split], request: ProbeRequest
) -> tuple[Split, list[HeldOut]]:
    """Return the training sentences and each test set, from the whole files.

    Without test files, the training file gives the test set.
    """
    transfers = [_transfer(train.states, test.states, request) for test in tests] or [None]
    if request.parallel:
        training, testing = _hold_out_translations(train, tests, request.seed)
    elif not tests:
        training, held = _hold_out(train, request.seed)
        testing = [held]
    elif request.transfer and any(test.texts == train.texts for test in tests):
        # Two encoders have read one corpus, whose training sentences must not be scored.
        training, held = _hold_out(train, request.seed)
        testing = [replace(t, chosen=held.chosen) if t.texts == train.texts else t for t in tests]
    else:
        training = train
        testing = list(tests)

    sample = _sample(training, request.words, request.seed)
    test_sets = []
    for test, transfer in zip(testing, transfers, strict=True):
        held_out = not (tests and test.chosen.all())
        unused = 0
        if held_out and not request.parallel:
            unused = int(np.sum(~(training.chosen | test.chosen)))
        record = HeldOutRecord(
            **dict(test.record()),
            held_out=held_out,
            unused_sentences=unused,
            sentences_also_in_training=test.count_shared_with(sample),
            matched_by_name=transfer is None and _warn_if_matched_by_name(train, test),
            vocabulary=compare_vocabularies(sample, test, int(request.seed)),
        )
        if request.parallel:
            record = record.replace(parallel=True)
        test_sets.append(HeldOut(test, record, transfer))
    return sample, test_sets


def _hold_out(whole: Split, seed: int) -> tuple[Split, Split]:
    return whole.own_split() or whole.hold_out(seed)


def _hold_out_translations(
    train: Split, tests: Sequence[Split], seed: int
) -> tuple[Split, list[Split]]:
    files = [train, *tests]
    corpora = [
        ParallelCorpus(
            str(file.states.path),
            file.states.sentence_ids().tolist(),
            [" ".join(words) for words in file.texts],
        )
        for file in files
    ]
    divided = [
        replace(file, groups=groups).hold_out(seed)
        for file, groups in zip(files, translation_groups(corpora), strict=True)
    ]
    training, _ = divided[0]
    return training, [held for _, held in divided[1:]]


def _sample(training: Split, words: int | None, seed: int) -> Split:
    """Draw whole sentences until they have so many words. A larger sample holds a smaller one."""
    if words is None:
        return training
    if training.words < words:
        _log.warning(
            f"{training.states.path} has only {training.words:,} training words, of the "
            f"{words:,} asked for. All are used."
        )
    order = np.random.default_rng(seed).permutation(np.flatnonzero(training.chosen))
    totals = np.cumsum(np.diff(training.states.offsets)[order])
    chosen = np.zeros_like(training.chosen)
    chosen[order[: 1 + np.searchsorted(totals, words)]] = True
    return replace(training, chosen=chosen)


def _transfer(train: States, test: States, request: ProbeRequest) -> TransferRecord | None:
    """Describe the two encoders, if they differ. That is refused unless it was asked for."""
    ours = read_provenance(train).encoder
    theirs = read_provenance(test).encoder
    changed = ours.differences(theirs)
    both = f"{train.path} ({ours.name}) and {test.path} ({theirs.name})"
    resized = [name for name, dim in train.layers.items() if test.layers.get(name, dim) != dim]
    if resized:
        name = resized[0]
        raise InputError(
            f"{both} come from different encoders: they differ in "
            f"{' and '.join([*changed, 'layer sizes'])}. A probe on the {train.layers[name]:,} "
            f"dimensions of layer {name} cannot read {test.layers[name]:,}. Extract both with the "
            "same encoder, options and seed."
        )
    if changed and not request.transfer:
        raise InputError(
            f"{both} come from different encoders: they differ in {' and '.join(changed)}. "
            "Extract both with the same encoder, options and seed. To apply the probes of one "
            f"to the other, use {argument('transfer', True)}."
        )
    return TransferRecord(fitted_on=ours, applied_to=theirs) if changed else None


def _warn_if_matched_by_name(train: Split, test: Split) -> bool:
    """Tell whether nothing but their encoder's name says that two files go together."""
    encoder = read_provenance(train.states).encoder
    if encoder.weights_hash or train.states.path.samefile(test.states.path):
        return False
    _log.warning(on_identity(str(train.states.path), str(test.states.path), encoder.name))
    return True
