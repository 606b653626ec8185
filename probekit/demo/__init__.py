"""``demo``: the whole job on a synthetic sample, with nothing to download."""

import shutil
from pathlib import Path

import torch

from probekit.corpus.conllu import format_conllu
from probekit.demo.grammar import generate
from probekit.demo.networks import run_networks
from probekit.devices import choose_device
from probekit.encoders.skipthoughts.encoder import SkipThoughts
from probekit.encoders.skipthoughts.model import random_model
from probekit.errors import InputError
from probekit.extraction import extract
from probekit.outputs import atomic_file, check_output
from probekit.probing import probe
from probekit.results.folder import INDEX
from probekit.results.results import Results
from probekit.seeds import check_seed
from probekit.store.states import States

INTRODUCTION = """\
This demo runs on SYNTHETIC sentences from a toy grammar, in which words such as "watch", "light"
and "her" have several roles. The encoder is a small skip-thoughts model with random weights, so
the tables show what context alone can win, and say nothing about English or any trained model."""

_SENTENCES = 1500
_NETWORKS = "synthetic-networks"
_WORD_DIM, _HIDDEN = 48, 128


def run_demo(folder: Path, *, device: str, seed: int, force: bool) -> tuple[Results, str]:
    """Take the steps whose products are not in the folder yet, or all of them if forced.

    Return the results for skip-thoughts, and the table of the trained networks.
    """
    check_seed(seed)
    results = _run_skip_thoughts(folder, device, seed, force)
    return results, run_networks(folder / _NETWORKS, device=device, seed=seed)


def _run_skip_thoughts(folder: Path, device: str, seed: int, force: bool) -> Results:
    corpus, states = folder / "synthetic.conllu", folder / "synthetic.h5"
    sentences = list(generate(_SENTENCES, seed))
    text = "".join(map(format_conllu, sentences)).encode()
    if force or not (corpus.is_file() and corpus.read_bytes() == text):
        for path in corpus, states, folder / INDEX:  # none of these can be this demo's
            check_output(path, force=force)
        for path in states, folder / INDEX:
            path.unlink(missing_ok=True)
        if (folder / _NETWORKS).exists() and not force:
            raise InputError(f"{folder / _NETWORKS} exists. Choose another output, or use --force.")
        shutil.rmtree(folder / _NETWORKS, ignore_errors=True)
        with atomic_file(corpus) as partial:
            partial.write_bytes(text)
    if not states.exists():
        words = sorted({word for sentence in sentences for word in sentence.words})
        extract(_random_encoder(words, choose_device(device), seed), corpus, states, seed=seed)
    if not (folder / INDEX).exists():
        return probe(states, output=folder, device=device, seed=seed, force=True)
    results = Results.load(folder)
    if results.data["encoder"] != States(states).provenance["encoder"]:
        raise InputError(f"{folder} holds other results. Choose another output, or use --force.")
    return results


def _random_encoder(words: list[str], device: torch.device, seed: int) -> SkipThoughts:
    model = random_model(words, _WORD_DIM, _HIDDEN, spread=2, seed=seed)
    name = "random combine-skip on synthetic text"
    return SkipThoughts(name, model, device, seed, untrained=True)
