"""Dask workers on loopback, which can be killed. Being forked, they start at once."""

import asyncio
import multiprocessing
from contextlib import contextmanager

import torch
from distributed import Worker

import children  # noqa: F401  (which has probekit imported once, for all forked processes)
from shortcuts import take_shortcuts_in_child

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@contextmanager
def two_workers(address):
    """Yield their processes, each with one thread."""
    context = multiprocessing.get_context("forkserver")
    workers = [context.Process(target=_work, args=[address], daemon=True) for _ in range(2)]
    for worker in workers:
        worker.start()
    try:
        yield workers
    finally:
        for worker in workers:
            worker.kill()


def _work(address):
    async def serve():
        async with Worker(address, nthreads=1, memory_limit=0, **LOOPBACK) as worker:
            await worker.finished()

    take_shortcuts_in_child()
    torch.set_num_threads(1)
    asyncio.run(serve())
