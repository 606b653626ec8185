"""A real Dask cluster, bound to loopback."""

import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import torch
from distributed import LocalCluster
from pandas.testing import assert_frame_equal

import probekit
from workers import LOOPBACK, two_workers


@pytest.mark.usefixtures("blank_pictures")
def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(toy_study, tmp_path):
    lstm = {"train": "lstm", "epochs": 12, "eval_every": 9, "twin": False, "features": ["hidden"]}
    study = toy_study({"LSTM": lstm, "BOW": {"train": "bow", "twin": False}})
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # as the workers have
    try:
        expected = probekit.run_study(study, tmp_path / "here")
    finally:
        torch.set_num_threads(threads)

    with (
        LocalCluster(n_workers=0, processes=True, **LOOPBACK) as cluster,
        ThreadPoolExecutor(1) as pool,
        two_workers(address := cluster.scheduler_address) as workers,
    ):
        running = pool.submit(probekit.run_study, study, tmp_path / "there", scheduler=address)
        while not list(tmp_path.glob("there/models/LSTM-*/checkpoint.safetensors")):
            assert not running.done(), running.result()
            time.sleep(0.01)
        (busy,) = (w for w in workers if "/LSTM-" in str(psutil.Process(w.pid).open_files()))
        busy.kill()
        report = running.result(timeout=300)
    assert not report.failures
    assert_frame_equal(report.frame("tags"), expected.frame("tags"))
    assert_frame_equal(report.frame("nli"), expected.frame("nli"))
