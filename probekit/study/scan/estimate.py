"""How long a scan will take, from a short trial of the encoder and of the machine.

The costs are rough fits to the scans behind the reference scores.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from probekit.encoders.loading import load_encoder
from probekit.models.spec import EncoderSpec
from probekit.plugins import accepted_options
from probekit.study.scan.suite import DRAWS, Suite
from probekit.text.sentence import Sentence

TRIAL_WORDS = 300

_SECONDS_FOR_A_SET = 5  # of features, whatever its size
_OPERATIONS_FOR_A_VALUE = 75_000  # of one set's training matrix, for all the tasks
_BASELINE_WIDTHS = 6  # `word` alone, with one neighbour, and with two
_BLIMP_PARADIGMS = 67
_AGREEMENT_PARADIGMS = 6
_WORDS_FOR_A_PAIR = 150  # that are encoded; fewer for a causal model, and more for a masked one
_MATRIX = 768


@dataclass(frozen=True)
class Work:
    """What a scan asks of one encoder."""

    suite: Suite
    words: int
    test_words: int
    scores_pairs: bool
    edited_layers: int


def expected_seconds(
    encoder: str, work: Work, sentences: Sequence[Sentence], device: torch.device
) -> float:
    """Load an encoder and try it on some sentences, which also shows early that it works."""
    spec = EncoderSpec.parse(encoder)
    start = time.perf_counter()
    loaded = load_encoder(spec, device=device, seed=0)
    trial = _first_words(sentences)
    layers = loaded.encode(trial).layers
    loading = time.perf_counter() - start
    for_a_word = _seconds(lambda: loaded.encode(trial)) / sum(map(len, trial))

    sets = loaded.info.headline or [name for name in loaded.info.layers if name != "word"]
    widths: list[int] = [
        sum(layers[name].shape[1] for name in own.split("+") if name in layers) for own in sets
    ]
    word_width: int = layers["word"].shape[1]
    values = work.words * (sum(widths) + _BASELINE_WIDTHS * word_width / 2)
    fitting = len(widths) * _SECONDS_FOR_A_SET + values * _OPERATIONS_FOR_A_VALUE / _speed(device)
    fitting *= 1 + len(work.suite.controls)
    extracting = min(loading, 10) + for_a_word * (work.words + work.test_words)

    pairs = work.suite.scored_pairs * _BLIMP_PARADIGMS if work.scores_pairs else 0
    pairs += work.suite.edited_pairs * _AGREEMENT_PARADIGMS * work.edited_layers * (DRAWS + 2)
    encoders = 2 if accepted_options(spec).has_twin else 1
    return encoders * (extracting + fitting) + for_a_word * pairs * _WORDS_FOR_A_PAIR


def describe_duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if minutes <= 1:
        return "about a minute"
    return f"about {minutes} minutes" if minutes < 100 else f"about {round(minutes / 60)} hours"


def _first_words(sentences: Sequence[Sentence]) -> list[Sentence]:
    trial: list[Sentence] = []
    for sentence in sentences:
        if sum(map(len, trial)) >= TRIAL_WORDS:
            break
        trial.append(sentence)
    return trial


def _speed(device: torch.device) -> float:
    """Return the operations that a matrix product does in a second."""
    matrix = torch.ones(_MATRIX, _MATRIX, device=device)
    return 2 * _MATRIX**3 / min(_seconds(lambda: (matrix @ matrix).sum().item()) for _ in range(8))


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
