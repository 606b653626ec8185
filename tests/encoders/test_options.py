from pathlib import Path
from typing import get_args

import pytest
import torch

from probekit import InputError
from probekit.encoders.loading import load_encoder
from probekit.models.spec import EncoderSpec
from probekit.plugins import accepted_options

STORED = Path(__file__).parents[1] / "compatibility"


@pytest.mark.parametrize(
    ("encoder", "options", "has_twin"),
    [
        ("hf:no-such-model", ["pooling", "spacing", "bos", "sentence_vector", "precision"], True),
        ("vectors:no-such-file", [], False),
        (STORED / "format-1/skip", ["variant", "eos", "norm", "backward"], True),
        (STORED / "format-1/depspinn", [], True),
        (STORED / "format-1/frozen", [], False),
        (STORED / "release-0.1/frozen-hf/classifier", [], True),
    ],
)
def test_an_encoders_options_are_known_without_loading_it(encoder, options, has_twin):
    accepted = accepted_options(EncoderSpec.parse(encoder))
    assert (list(accepted.types), accepted.has_twin, accepted.seeded) == (options, has_twin, False)


def test_an_options_type_lists_its_choices():
    pooling = accepted_options(EncoderSpec("hf")).types["pooling"]
    assert get_args(pooling) == ("mean", "first", "last")


@pytest.mark.parametrize(
    ("encoder", "options", "message"),
    [
        ("hf:./missing", {"norm": "none"}, "A hf: encoder has no option norm. Leave it out."),
        ("hf:./missing", {"pooling": "max"}, "unknown pooling 'max'"),
        ("hf:./missing", {"precision": torch.bfloat16}, "Did you mean 'bfloat16'"),
        ("vectors:missing", {"untrained": True}, "has no option untrained"),
        ("hf", {}, "Write hf:SOURCE"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_read(encoder, options, message):
    with pytest.raises(InputError, match=message):
        load_encoder(EncoderSpec.parse(encoder, options), device=torch.device("cpu"), seed=0)
