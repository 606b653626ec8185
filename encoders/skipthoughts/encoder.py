"""A skip-thoughts model as an ``Encoder``, with a state at every word."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import normalize

from probekit.encoders.skipthoughts.gru import Steps
from probekit.encoders.skipthoughts.model import END, UNKNOWN, Model
from probekit.models.encoder import EncoderInfo, Encoding
from probekit.runtime.errors import InputError, check_choice
from probekit.text.sentence import Sentence


class SkipThoughts:
    """The keyword arguments are the options of ``extract``, which docs/skipthoughts.md explains."""

    def __init__(
        self,
        name: str,
        model: Model,
        device: torch.device,
        seed: int,
        *,
        untrained: bool = False,
        eos: bool = False,
        norm: str = "unit",
        backward: str = "aligned",
    ) -> None:
        check_choice("norm", norm, ["unit", "none"])
        check_choice("order of backward states", backward, ["aligned", "broere"])
        if eos and END not in model.vocabulary:
            raise InputError(f"{name} has no word {END}. Leave out --eos.")
        if backward != "aligned" and "bi" not in model.parts:
            raise InputError(f"{name} is used without its backward states. Leave out --backward.")
        self._model = model = model.untrained(seed) if untrained else model
        self._device, self._eos, self._unit = device, bool(eos), norm == "unit"
        self._as_read = backward == "broere"
        self.info = EncoderInfo(
            name=name,
            layers=["word", *model.parts],
            headline=["+".join(model.parts)],
            settings={
                "variant": model.variant,
                "untrained": untrained,
                "lowercase": model.lowercase,
                "eos": self._eos,
                "norm": norm,
                "backward": backward,
            },
            weights_hash=model.hash,
        )
        for part in model.parts.values():
            part.requires_grad_(False).to(device)

    @torch.inference_mode()
    def encode(self, sentences: Sequence[Sentence]) -> Encoding:
        model, known = self._model, self._model.vocabulary
        words = [w.lower() if model.lowercase else w for s in sentences for w in s.words]
        rows = own = np.array([known.get(word, known[UNKNOWN]) for word in words])
        lengths, kept = np.array([len(s) for s in sentences]), np.arange(len(words))
        if self._eos:
            rows = np.insert(own, np.cumsum(lengths), known[END])
            kept += np.repeat(np.arange(len(lengths)), lengths)
        distinct, types = np.unique(rows, return_inverse=True)
        steps = Steps((lengths + self._eos).tolist(), self._device)

        layers, vectors = {"word": next(iter(model.tables.values()))[own]}, []
        for name, part in model.parts.items():
            inputs = (
                torch.from_numpy(a).to(self._device) for a in (model.tables[name][distinct], types)
            )
            directions, vector = part(*inputs, steps)
            if self._as_read and name == "bi":
                directions[1] = directions[1][steps.backward[steps.forward.argsort()]]
            states = torch.cat(directions, dim=1) if name == "bi" else directions[0]
            if self._unit:
                states, vector = normalize(states, out=states), normalize(vector)
            layers[name] = (states[kept] if self._eos else states).cpu().numpy()
            vectors.append(vector.cpu().numpy())
        unknown = sum(word not in known for word in words)
        return Encoding(layers=layers, sentences=np.hstack(vectors), unknown_words=unknown)
