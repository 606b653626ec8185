"""Fitting two feature sets at once."""

import threading
from concurrent.futures import CancelledError

import pytest
import torch

from probekit.analysis import order
from probekit.analysis.classification import LinearClassification
from probekit.runtime.memory import MemoryLimit
from support import quick_probe

RUN = {"tasks": ["pos"], "features": ["oracle", "noise"]}


@pytest.fixture(autouse=True)
def _two_cores_and_any_size(monkeypatch):
    monkeypatch.setattr(order, "MIDDLING_VALUES", range(2**26))
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(threads)


def test_two_fits_at_once_give_the_very_same_results_as_one_at_a_time(planted, monkeypatch):
    fit = LinearClassification.fit
    meeting = threading.Barrier(2, timeout=60)
    threads = []

    def watched(task, feature_set):
        threads.append((threading.current_thread(), torch.get_num_threads()))
        if len(threads) <= 2:
            meeting.wait()
        return fit(task, feature_set)

    monkeypatch.setattr(LinearClassification, "fit", watched)
    together = quick_probe(planted, **RUN)
    monkeypatch.setattr(MemoryLimit, "room", lambda *_: 0)
    in_turn = quick_probe(planted, **RUN)

    assert (together.data, together.predictions) == (in_turn.data, in_turn.predictions)
    assert (len(set(threads[:3])), len(set(threads[3:]))) == (2, 1)
    assert {count for _, count in threads} == {1}
    assert torch.get_num_threads() == 2


def test_an_error_in_one_fit_ends_the_other(planted, monkeypatch):
    fit = LinearClassification.fit
    meeting = threading.Barrier(2, timeout=60)
    cancelled = []

    def failing(task, feature_set):
        meeting.wait()
        if feature_set == "word":
            raise OSError("the disk is full")
        assert task.fitter.cancelled.wait(60)
        with pytest.raises(CancelledError):
            fit(task, feature_set)
        cancelled.append(feature_set)

    monkeypatch.setattr(LinearClassification, "fit", failing)
    with pytest.raises(OSError, match="the disk is full"):
        quick_probe(planted, tasks=["pos"], features=["noise"])
    assert cancelled == ["noise"]
    assert torch.get_num_threads() == 2
