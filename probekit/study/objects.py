"""An encoder that a study is given as a Python object, and what stands for it in a cache key."""

import logging
from dataclasses import dataclass
from typing import Any

from probekit.encoders.loading import load_encoder
from probekit.models.encoder import Encoder, hash_weights
from probekit.models.identity import EncoderRecord
from probekit.models.spec import TwinOfObject, parse_encoder
from probekit.runtime.devices import choose_device
from probekit.runtime.errors import InputError
from probekit.states.encoding import encode_blocks
from probekit.study.inputs import ObjectInput
from probekit.study.sections import TableValues
from probekit.text.sentence import Sentence

_log = logging.getLogger(__name__)

_TRIAL_SENTENCE = Sentence(
    ("The", "old", "dog", "can", "watch", "her", "from", "a", "window", "."),
    pos=("DET", "ADJ", "NOUN", "AUX", "VERB", "PRON", "ADP", "DET", "NOUN", "PUNCT"),
    head=(3, 3, 5, 5, 0, 5, 9, 9, 5, 5),
    dep=("det", "amod", "nsubj", "aux", "root", "obj", "case", "det", "obl", "punct"),
    id="trial",
)


@dataclass(frozen=True)
class EncoderObject:
    """An ``Encoder``, a pair (model, tokenizer) or a ``SentenceTransformer``."""

    given: Any

    def identify(self, options: TableValues, *, device: str, seed: int = 0) -> ObjectInput:
        """Digest its account of itself, and its states on one sentence.

        The states show when a ``weights_hash`` is out of date, as after training in place. An
        encoder with no hash may have any weights, so nothing that was stored is used for it.
        """
        parsed = parse_encoder(self.given, options)
        encoder = load_encoder(parsed, device=choose_device(device), seed=seed)
        record = EncoderRecord.of(encoder.info)
        try:
            states = _trial_states(encoder)
        except Exception as error:  # the user's code, which may know only its own corpus
            return self._unknown(f"{record.name} cannot encode a trial sentence ({error!r})")
        if isinstance(parsed, TwinOfObject):
            _check_twin(parsed.encoder, states)
        if record.weights_hash is None:
            return self._unknown(f"{record.name} has no weights_hash in its info")
        return ObjectInput(self.given, hash_weights(states, record.to_json()))

    def _unknown(self, cause: str) -> ObjectInput:
        _log.warning(f"{cause}, so each run of the study extracts its states anew.")
        return ObjectInput.unique(self.given)


def _check_twin(encoder: Encoder, twin_states: list[Any]) -> None:
    """A study makes the twin first, so one that resets shared weights would spoil the encoder."""
    if hash_weights(_trial_states(encoder)) == hash_weights(twin_states):
        raise InputError(
            f"{encoder.info.name} and its twin give the same states, so twin(seed) either left the "
            "weights as they were, or reset the encoder's own too. Make it reset a deep copy, and "
            "load the encoder again."
        )


def _trial_states(encoder: Encoder) -> list[Any]:
    (block,) = encode_blocks(encoder, [_TRIAL_SENTENCE], encoder.info.layers, 1, lambda _: None)
    return [*block.encoding.layers.values(), block.encoding.sentences]
