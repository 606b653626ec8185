"""Which class of transformers gives a model its language-model head."""

import logging
import re
from typing import Any

from probekit.encoders.hf.repository import require

_log = logging.getLogger(__name__)
_PREDICTS_TOKENS = re.compile("LM|PreTraining|Generation")


class NoHeadError(Exception):
    """The model has no causal or masked head, or its checkpoint lacks that head's weights."""


def language_model_class(config: Any) -> Any:
    """BERT's family has a class of either kind, and is masked unless it is set up as a decoder."""
    transformers = require("transformers")
    masked = transformers.MODEL_FOR_MASKED_LM_MAPPING
    causal = transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    if not config.is_encoder_decoder:
        if type(config) in masked and not getattr(config, "is_decoder", False):
            return masked[type(config)]
        if type(config) in causal:
            return causal[type(config)]
    raise NoHeadError


def is_causal_class(whole: Any) -> bool:
    """Tell whether a model's head predicts the next token, rather than a masked one."""
    masked = require("transformers").MODEL_FOR_MASKED_LM_MAPPING.get(type(whole.config), ())
    return not isinstance(whole, masked)


def check_head(name: str, whole: Any) -> None:
    """A classifier's checkpoint seems to have a head, if that is tied to the input embeddings."""
    if not isinstance(whole, language_model_class(whole.config)) or whole.base_model is whole:
        raise NoHeadError
    saved_as = (whole.config.architectures or [type(whole).__name__])[0]
    if not _PREDICTS_TOKENS.search(saved_as):
        _log.warning(
            f"{name} was saved as a {saved_as}, which predicts no tokens. Its scores mean little "
            "unless its head was trained with these weights."
        )
