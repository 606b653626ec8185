"""Running along sentences that lie end to end, with little padding and none that is ever read."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from probekit.encoders.engine.batch import Batch, Indices, take

_CALL_COST = 150  # what one more call costs, in padded words


def scan(
    run: Callable[[Tensor], Tensor], words: Tensor, batch: Batch, *, backwards: bool = False
) -> Tensor:
    """Apply ``run``, which maps (time, sentences, dim) to states that depend only on the past.

    Sentences of like length go together, padded at the end. torch's fused kernels take such
    blocks, and are quicker on them than its packed sequences are.
    """
    first, direction = (batch.ends, -1) if backwards else (batch.starts, 1)
    blocks = []
    places = np.empty(len(words), dtype=np.int64)
    done = 0
    for group in _groups(batch.lengths):
        lengths = batch.lengths[group]
        time = np.arange(lengths.max())[:, None]
        rows = first[group] + direction * np.minimum(time, lengths - 1)
        places[rows[time < lengths]] = done + np.flatnonzero(time < lengths)
        blocks.append(rows)
        done += rows.size
    inputs = take(words, np.concatenate([rows.ravel() for rows in blocks]))
    parts = zip(torch.split(inputs, [rows.size for rows in blocks]), blocks, strict=True)
    states = [run(part.view(*rows.shape, -1)).flatten(end_dim=1) for part, rows in parts]
    return take(torch.cat(states), places)


def run_lstm(
    lstm: nn.LSTM, layer: str, words: Tensor, batch: Batch, *, backwards: bool = False
) -> Tensor:
    """Return each word's h. If the ``layer`` is edited, the next step starts from the edited h."""
    if layer not in batch.edits:
        return scan(lambda block: lstm(block)[0], words, batch, backwards=backwards)
    longest_first = np.argsort(-batch.lengths, kind="stable")
    first = (batch.ends if backwards else batch.starts)[longest_first]
    direction = -1 if backwards else 1
    hidden = words.new_empty(len(words), lstm.hidden_size)
    h = c = words.new_zeros(1, len(first), lstm.hidden_size)
    for time in range(batch.lengths.max()):
        active = np.count_nonzero(batch.lengths > time)
        rows = first[:active] + direction * time
        _, (h, c) = lstm(take(words, rows)[None], (h[:, :active], c[:, :active]))
        h = batch.edited(layer, h[0], rows)[None]
        hidden[rows] = h[0]
    return hidden


def _groups(lengths: Indices) -> Iterator[Indices]:
    """Cut the sentences, sorted by length, wherever that saves more padding than a call costs."""
    pending = [np.argsort(lengths, kind="stable")]
    while pending:
        group = pending.pop()
        savings = np.arange(1, len(group) + 1) * (lengths[group[-1]] - lengths[group])
        if savings.max() > _CALL_COST:
            pending += np.split(group, [savings.argmax() + 1])
        else:
            yield group


def sum_by_sentence(words: Tensor, batch: Batch) -> Tensor:
    return _pool(words, batch, "sum")


def max_by_sentence(words: Tensor, batch: Batch) -> Tensor:
    return _pool(words, batch, "max")


def _pool(words: Tensor, batch: Batch, mode: str) -> Tensor:
    rows = torch.arange(len(words), device=words.device)
    starts = torch.as_tensor(batch.starts, device=words.device)
    return embedding_bag(rows, words, starts, mode=mode)
