"""The skip-thoughts encoders.

With row vectors and h = 0 before the first word, each direction computes

    [r, u] = sigmoid(x W + b + h U)
    n      = tanh(x Wx + bx + r * (h Ux))
    h'     = u * h + (1 - u) * n

which is ``torch.nn.GRU`` with no bias on the hidden side. The released weights were trained with
these equations, which differ from the paper's in the reset and update gates.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pack_sequence, unpack_sequence

from probekit.encoder import EncoderInfo, Encoding, hash_weights
from probekit.sentence import Sentence

UNKNOWN = "UNK"


class Skip(nn.Module):
    """Uni-skip or bi-skip: a table of word vectors and the GRU that reads them."""

    def __init__(self, table: Tensor, hidden: int, *, bidirectional: bool) -> None:
        super().__init__()
        self.table = table  # not a buffer: at 2 GB it stays on the CPU
        self.gru = nn.GRU(table.shape[1], hidden, bidirectional=bidirectional)
        self.requires_grad_(False)
        for parameter in self.parameters():
            parameter.zero_()

    def randomise(self, generator: torch.Generator) -> None:
        """Set the GRU to where its training starts, and keep the word vectors."""
        for name, parameter in self.gru.named_parameters():
            if name.startswith("weight_hh"):
                for block in parameter.chunk(3):
                    nn.init.orthogonal_(block, generator=generator)
            elif name.startswith("weight_ih"):
                parameter.uniform_(-0.1, 0.1, generator=generator)
            else:
                parameter.zero_()

    def forward(self, rows: Tensor, lengths: list[int]) -> tuple[Tensor, Tensor]:
        """Return unit-length states (words, dim) and sentence vectors (sentences, dim)."""
        inputs = self.table[rows].to(next(self.parameters()).device)
        packed = pack_sequence(list(torch.split(inputs, lengths)), enforce_sorted=False)
        states, final = self.gru(packed)
        return normalize(torch.cat(unpack_sequence(states))), normalize(torch.cat(list(final), 1))


class SkipThoughts:
    """The parts are named ``uni`` and ``bi``; both together are combine-skip."""

    def __init__(
        self,
        name: str,
        vocabulary: Mapping[str, int],
        parts: Mapping[str, Skip],
        device: torch.device,
        *,
        untrained: bool,
    ) -> None:
        weights = [w.numpy() for part in parts.values() for w in (part.table, *part.parameters())]
        self.info = EncoderInfo(
            name=name,
            layers=["word", *parts],
            headline=["+".join(parts)],
            settings={
                "variant": "combine" if len(parts) == 2 else next(iter(parts)),
                "untrained": untrained,
            },
            weights_hash=hash_weights(weights, vocabulary),
        )
        self._vocabulary = vocabulary
        self._parts = {name: part.to(device) for name, part in parts.items()}

    @torch.inference_mode()
    def encode(self, sentences: Sequence[Sentence]) -> Encoding:
        words = [word for sentence in sentences for word in sentence.words]
        rows = torch.tensor([self._vocabulary.get(w, self._vocabulary[UNKNOWN]) for w in words])
        layers = {"word": next(iter(self._parts.values())).table[rows].numpy()}
        vectors = []
        for name, part in self._parts.items():
            states, vector = part(rows, [len(sentence) for sentence in sentences])
            layers[name] = states.cpu().numpy()
            vectors.append(vector.cpu().numpy())
        return Encoding(
            layers=layers,
            sentences=np.hstack(vectors),
            unknown_words=sum(word not in self._vocabulary for word in words),
        )
