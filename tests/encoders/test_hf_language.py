"""Scoring text with tiny transformers, against plain forward passes of the whole model."""

from dataclasses import dataclass

import numpy as np
import peft
import pytest
import torch
import transformers as tf

from probekit import InputError, Sentence
from probekit.encoders.loading import load_language_model
from probekit.models.language import method_of, sum_by_sentence
from probekit.models.spec import parse_encoder
from tiny_models import WINDOW, build, build_of_type, encoder_of, save_tiny

TEXTS = [
    "the cat sat .",
    "the cat sit .",
    "the dog sat on the mat",
    "a",
    "the cat sat .",
    "the cat",
]
SENTENCES = [Sentence(tuple(text.split())) for text in TEXTS]
SPREAD = {"initializer_range": 0.3}  # so that a token's neighbours matter


def language_model(given, method=None, **options):
    parsed = parse_encoder(given, options)
    return load_language_model(parsed, method=method, device=torch.device("cpu"), seed=1)


def scores(model, sentences=SENTENCES, edits=None):
    return sum_by_sentence(model.log_probabilities(sentences, edits or {}), sentences)


def masked_pair(model_type="bert", **settings):
    tokenizer, _ = build("bert")
    sizes = {"vocab_size": len(tokenizer), "pad_token_id": 0, **SPREAD, **settings}
    return build_of_type(model_type, tf.AutoModelForMaskedLM, **sizes)[0], tokenizer


def causal_pair(model_type="gpt2", **settings):
    return build_of_type(model_type, tf.AutoModelForCausalLM, **SPREAD, **settings)


@torch.no_grad()
def causal_score(model, tokenizer, text):
    ids = torch.tensor([[tokenizer.bos_token_id, *tokenizer(text).input_ids]])
    return (
        model(input_ids=ids).logits[0, :-1].log_softmax(1).gather(1, ids[0, 1:, None]).sum().item()
    )


@torch.no_grad()
def masked_score(model, tokenizer, text, within_word=False):
    encoded = tokenizer(text)
    words = encoded.word_ids()
    total = 0
    for place in range(1, len(words) - 1):
        ids = torch.tensor(encoded.input_ids)
        later = [n for n in range(place, len(words)) if words[n] == words[place]]
        ids[later if within_word else place] = tokenizer.mask_token_id
        total += model(ids[None]).logits[0, place].log_softmax(0)[encoded.input_ids[place]]
    return total.item()


@pytest.mark.parametrize(
    ("model_type", "settings", "packs"),
    [
        ("gpt2", {}, True),
        ("llama", {}, True),
        ("gemma2", {"final_logit_softcapping": 0.5}, True),
        ("opt", {"word_embed_proj_dim": 8, "ffn_dim": 8}, True),
        ("mistral", {"sliding_window": 3}, False),
        ("bloom", {}, False),
        ("mpt", {}, False),
        ("mamba", {}, False),
    ],
)
def test_causal_scores_are_the_whole_models_whether_or_not_it_packs(model_type, settings, packs):
    pair = causal_pair(model_type, **settings)
    model = language_model(pair)
    assert (method_of(model), model.passes.packs) == ("causal", packs)
    expected = [causal_score(*pair, text) for text in TEXTS]
    np.testing.assert_allclose(scores(model), expected, atol=1e-4)


@pytest.mark.parametrize("method", ["original", "within-word"])
@pytest.mark.parametrize(
    ("model_type", "narrows"), [("bert", True), ("distilbert", True), ("albert", False)]
)
def test_masked_scores_are_the_whole_models(model_type, narrows, method):
    pair = masked_pair(model_type)
    model = language_model(pair, method)
    assert (method_of(model), model.passes.narrowing_point is not None) == (method, narrows)
    expected = [masked_score(*pair, text, method == "within-word") for text in TEXTS]
    np.testing.assert_allclose(scores(model), expected, atol=1e-4)


def tokens_read(model, run):
    counts = []
    with model.sites.hooked({"0": lambda states: counts.append(states.shape[:2].numel())}):
        run()
    return sum(counts)


def test_the_two_masked_forms_share_their_inputs():
    model = language_model(masked_pair())
    methods = ["within-word", "original"]
    both = model.log_probabilities_by(methods, SENTENCES, {}, 8)
    assert not np.allclose(*both.values(), atol=1e-3)
    for method in methods:
        alone = model.log_probabilities_by([method], SENTENCES, {}, 8)[method]
        np.testing.assert_allclose(both[method], alone, atol=1e-5)
    whole_words = [Sentence(("the", "cat", ".")), Sentence(("the", "dog", "."))]
    read = tokens_read(model, lambda: model.log_probabilities_by(methods, whole_words, {}, 8))
    assert read == 5 * 5  # the two inputs with the noun masked are one


def test_a_shared_beginning_is_read_once_and_equal_sentences_tie_exactly():
    model = language_model(causal_pair())
    found = scores(model)
    assert found[0] == found[4]
    pair = [Sentence(("the", "cat", "sat", ".")), Sentence(("the", "cat", "on", "."))]
    assert tokens_read(model, lambda: scores(model, pair)) == 5  # <s> the cat sat on


def test_a_word_has_its_own_pieces_and_the_space_before_it():
    whole, tokenizer = pair = causal_pair()
    assert tokenizer.tokenize("the zq cat") == ["the", "Ġ", "z", "q", "Ġcat"]
    found = language_model(pair).log_probabilities([Sentence(("the", "zq", "cat"))], {})
    beginnings = [causal_score(whole, tokenizer, text) for text in ("the", "the zq", "the zq cat")]
    np.testing.assert_allclose(found.cumsum(), beginnings, atol=1e-4)


def test_a_piece_of_two_words_counts_once():
    pair = causal_pair()
    sentence = Sentence(("the", "c", "at"), misc=(None, "SpaceAfter=No", None))
    found = language_model(pair).log_probabilities([sentence], {})
    assert found[2] == 0
    assert found.sum() == pytest.approx(causal_score(*pair, "the cat"), abs=1e-4)


@dataclass
class Bend:
    """Changes all rows, or only those of some words."""

    chosen: tuple = ()

    @property
    def chooses_words(self):
        return bool(self.chosen)

    def __call__(self, states, words=None):
        rows = np.isin(words, self.chosen) if self.chosen else np.ones(len(states), bool)
        return torch.where(torch.from_numpy(rows)[:, None], states.flip(1) + 1, states)


@pytest.mark.parametrize("site", ["0", "2", "3", "3.attention", "3.mlp"])
@pytest.mark.parametrize("make", [causal_pair, masked_pair])
def test_shortcuts_change_nothing_under_an_edit(make, site):
    pair = make()
    model = language_model(pair)
    plain = language_model(pair)
    plain.passes.packs = False
    plain.passes.narrowing_point = None
    expected = [scores(plain, [sentence], {site: Bend()})[0] for sentence in SENTENCES]
    assert not np.allclose(expected, scores(model), atol=1e-2)
    with model.reusing_layers():
        for _ in range(2):
            np.testing.assert_allclose(scores(model, edits={site: Bend()}), expected, atol=1e-4)


@pytest.mark.parametrize("make", [causal_pair, masked_pair])
def test_an_edit_of_one_word_reaches_no_other_sentence(make):
    model = language_model(make())
    changes = scores(model, edits={"1": Bend(chosen=(5,))}) - scores(model)
    assert (abs(changes) > 1e-4).tolist() == [False, True, False, False, False, False]


@pytest.mark.parametrize("make", [causal_pair, masked_pair])
def test_every_word_of_a_sentence_over_the_window_is_scored(make, caplog):
    model = language_model(make(max_position_embeddings=WINDOW))
    words = ("the", "cat", "the", "cat", ".") * WINDOW
    found = model.log_probabilities([Sentence(words)], {})
    assert len(found) == len(words)
    assert (found < 0).all()
    assert "scored in windows" in caplog.text
    if method_of(model) == "causal":
        np.testing.assert_allclose(
            found[:10], model.log_probabilities([Sentence(words[:10])], {}), atol=1e-4
        )


@pytest.mark.parametrize("family", ["bert", "t5"])
def test_a_checkpoint_without_a_head_is_no_language_model(family, tmp_path):
    assert language_model(save_tiny(family, tmp_path)) is None
    assert language_model(build(family)[::-1]) is None


def test_a_tied_head_of_a_model_that_was_saved_without_one_is_doubted(tmp_path, caplog):
    assert language_model(save_tiny("gpt2", tmp_path))
    assert "saved as a GPT2Model" in caplog.text


def test_a_method_of_the_other_kind_is_refused():
    with pytest.raises(InputError, match=r"by the method 'original'\. Choose causal"):
        language_model(causal_pair(), "original")


@pytest.mark.parametrize("untrained", [False, True])
@pytest.mark.parametrize("make", [causal_pair, masked_pair])
def test_it_is_the_same_encoder_as_without_its_head(make, untrained, tmp_path):
    pair = make()
    for part in pair:
        part.save_pretrained(tmp_path)
    model = language_model(f"hf:{tmp_path}", untrained=untrained)
    encoder = encoder_of(f"hf:{tmp_path}", seed=1, untrained=untrained)
    assert model.info == encoder.info
    states = [each.encode(SENTENCES).layers["3"] for each in (model, encoder)]
    np.testing.assert_array_equal(*states)
    np.testing.assert_array_equal(scores(model), scores(language_model(pair, untrained=untrained)))
    assert np.allclose(scores(model), scores(language_model(pair))) != untrained


@pytest.mark.parametrize("targets", [["q_proj"], ["q_proj", "lm_head"], "the body alone"])
def test_an_adapter_counts(targets, tmp_path):
    whole, tokenizer = causal_pair("llama")
    for part in whole, tokenizer:
        part.save_pretrained(tmp_path / "base")
    whole = tf.AutoModelForCausalLM.from_pretrained(tmp_path / "base")
    on_body = isinstance(targets, str)
    config = peft.LoraConfig(
        target_modules=["q_proj"] if on_body else targets, init_lora_weights=False
    )
    adapted = peft.get_peft_model(whole.model if on_body else whole, config)
    adapted.peft_config["default"].base_model_name_or_path = str(tmp_path / "base")
    adapted.save_pretrained(tmp_path / "adapter", save_embedding_layers=False)
    expected = [causal_score(whole.eval(), tokenizer, text) for text in TEXTS]
    assert not np.allclose(scores(language_model(f"hf:{tmp_path}/base")), expected, atol=1e-2)
    for given in f"hf:{tmp_path}/adapter", (whole if on_body else adapted, tokenizer):
        np.testing.assert_allclose(scores(language_model(given)), expected, atol=1e-4)


@pytest.mark.parametrize(("model_type", "packs"), [("llama", True), ("mpt", False)])
def test_half_precision_hides_no_fault_from_the_trial(model_type, packs):
    whole, tokenizer = causal_pair(model_type)
    exact = scores(language_model((whole, tokenizer)))
    model = language_model((whole.to(torch.bfloat16), tokenizer))
    assert model.passes.packs == packs
    np.testing.assert_allclose(scores(model), exact, rtol=0.03)
