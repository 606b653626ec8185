"""A real Dask cluster, bound to loopback."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import torch
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal

import probekit


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(toy_study, tmp_path):
    encoders = {"LSTM": {"train": "lstm", "epochs": 20, "eval_every": 9, "twin": False}}
    study = toy_study({**encoders, "BOW": {"train": "bow", "twin": False}})
    study["corpora"]["toy"]["words"] = 200
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # as Dask's workers have
    try:
        expected = probekit.run_study(study, tmp_path / "here")
    finally:
        torch.set_num_threads(threads)

    where = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, **where) as cluster,
        Client(cluster) as client,
        ThreadPoolExecutor(1) as pool,
    ):
        workers, address = client.run(os.getpid).values(), cluster.scheduler_address
        running = pool.submit(probekit.run_study, study, tmp_path / "there", scheduler=address)
        while not list(tmp_path.glob("there/models/LSTM-*/checkpoint.safetensors")):
            assert not running.done(), running.result()
            time.sleep(0.01)
        (busy,) = (pid for pid in workers if "/LSTM-" in str(psutil.Process(pid).open_files()))
        os.kill(busy, signal.SIGKILL)
        report = running.result(timeout=300)
    assert not report.failures
    assert_frame_equal(report.frame("tags"), expected.frame("tags"))
    assert_frame_equal(report.frame("nli"), expected.frame("nli"))
