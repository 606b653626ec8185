"""A model's NLI accuracy when its word states are edited before they are pooled."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from probekit.api.evaluate import load_classifier
from probekit.models.encoder import Matrix, differences, mean_by_sentence
from probekit.models.folder import ModelFolder
from probekit.plugins import load_encoder
from probekit.results.statistics import mean_interval
from probekit.runtime.archives import choose_split
from probekit.runtime.errors import InputError
from probekit.runtime.paths import PathLike, as_path
from probekit.runtime.progress import progress_bar
from probekit.states.encoding import describe_info, encode_blocks
from probekit.states.file import States
from probekit.text.parser import Parser
from probekit.training.nli.data import Pairs

Edit = Callable[[Tensor], Tensor]

_POOLINGS: dict[str, Callable[[Matrix, Any], Matrix]] = {
    "maximum": lambda words, sizes: np.maximum.reduceat(words, np.cumsum(sizes) - sizes),
    "mean": mean_by_sentence,
    "last": lambda words, sizes: words[np.cumsum(sizes) - 1],
}
_COMPARED = 200  # sentences, to find how they are pooled


class EditedModel:
    """Making one checks that the model made these states, and pools one of these layers."""

    def __init__(
        self,
        model: PathLike,
        pairs: PathLike,
        states: States,
        feature_sets: Sequence[str],
        device: torch.device,
    ) -> None:
        folder = ModelFolder(as_path(model))
        self._classifier = load_classifier(folder).eval()
        self._encoder = load_encoder(folder.path, device=device, seed=0, options={})
        if changed := differences(describe_info(self._encoder.info), states.provenance["encoder"]):
            raise InputError(
                f"{states.path} is not from {folder.path}: they differ in {' and '.join(changed)}. "
                "Name the model folder that made these states."
            )
        self.layer, self._pooling = _find_pooling(states, feature_sets)
        trees = self._encoder.info.settings.get("trees") == "file"
        self._pairs = Pairs.read(choose_split(as_path(pairs), "test"), trees=trees, coding=())
        self._sentences = self._pairs.sentences(Parser(folder.config["encoder"]["spacy"]))

    def describe(self) -> dict[str, Any]:
        return {"file": self._pairs.path.name, "pairs": len(self._pairs), "pooling": self._pooling}

    def score(self, edits: Sequence[Edit], seed: int) -> list[dict[str, float | None]]:
        """Score no edit and then each, with the change's interval over premises."""
        pool, pooled = _POOLINGS[self._pooling], []
        with progress_bar("Encoding pairs", unit="sentences", total=len(self._sentences)) as bar:
            blocks = encode_blocks(self._encoder, self._sentences, [self.layer], 128, bar.update)
            for block, encoding in blocks:
                words, sizes = encoding.layers[self.layer], np.array(list(map(len, block)))
                edited = (edit(torch.from_numpy(words).double()).float().numpy() for edit in edits)
                pooled.append([encoding.sentences, *(pool(states, sizes) for states in edited)])
        right = [self._right(np.concatenate(vectors)) for vectors in zip(*pooled, strict=True)]
        intervals = (mean_interval(r - right[0], self._pairs.sides[:, 0], seed) for r in right)
        return [
            {"nli_accuracy": float(r.mean()), "nli_change_low": low, "nli_change_high": high}
            for r, (low, high) in zip(right, intervals, strict=True)
        ]

    @torch.no_grad()
    def _right(self, vectors: Matrix) -> Matrix:
        table, sides = torch.from_numpy(vectors), torch.from_numpy(self._pairs.sides)
        guesses = [self._classifier(*table[part.T]).argmax(1) for part in torch.split(sides, 4096)]
        return np.asarray(torch.cat(guesses).numpy() == self._pairs.labels, dtype=float)


def _find_pooling(states: States, feature_sets: Sequence[str]) -> tuple[str, str]:
    sizes = np.diff(states.offsets[: _COMPARED + 1])
    vectors = states._rows("sentences/vector").read(np.arange(len(sizes))).astype(np.float32)
    for layer in (name for name in feature_sets if states.layers.get(name) == vectors.shape[1]):
        words = states._rows(f"layers/{layer}").read(np.arange(sizes.sum())).astype(np.float32)
        for name, pool in _POOLINGS.items():
            if np.abs(pool(words, sizes) - vectors).max() <= 2e-3 * np.abs(vectors).max():
                return layer, name
    raise InputError(
        f"{states.path}: the sentence vector is not the maximum, the mean or the last of "
        f"{' or '.join(feature_sets)}, so erasing there cannot reach it. Name the layer that is "
        "pooled in --features, freeze an hf: model with --sentence-vector mean, or leave out "
        "--model."
    )
