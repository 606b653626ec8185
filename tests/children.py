"""Commands in processes of their own, which can be killed. Being forked, they start at once."""

import multiprocessing
import os
import resource
import signal
import sys

from probekit import cli
from probekit.states import encoding, resuming
from shortcuts import take_shortcuts_in_child

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        "probekit.cli",
        "probekit.study.running",
        "probekit.encoders.trained",
        "probekit.text.parser",
        "probekit.text.tagger",
        "pytest",
        "torch._dynamo",
    ]
)


def start(folder, *arguments, largest_file=None):
    """Start a command in a folder. What it prints goes to the file ``log`` beside that."""
    given = folder, list(map(str, arguments)), dict(os.environ), largest_file
    (process := _CONTEXT.Process(target=_run, args=given, daemon=True)).start()
    return process


def finish(process):
    process.join(300)
    return process.exitcode


def _run(folder, arguments, environment, largest_file):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
    os.chdir(folder)
    os.environ.update(environment)
    os.dup2(log := os.open("../log", os.O_WRONLY | os.O_CREAT | os.O_APPEND), 1)
    os.dup2(log, 2)
    if largest_file:  # a write past it fails, as on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    take_shortcuts_in_child()
    encoding._BLOCK_WORDS, resuming._SAVE_AFTER = 60, 0
    sys.argv = ["probekit", *arguments]
    cli.main()
