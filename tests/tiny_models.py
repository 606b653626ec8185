"""Tiny random transformers built here so that nothing is downloaded."""

import string

import torch
import transformers as tf
from tokenizers import ByteLevelBPETokenizer, SentencePieceBPETokenizer
from tokenizers.processors import TemplateProcessing

from probekit.encoders.loading import load_encoder
from probekit.models.spec import parse_encoder

WINDOW = 24
SPECIAL = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
BERT_SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}


def trained_tokenizer(backend, template):
    text = ["the cat sat on the mat . a dog"] * 9 + [string.ascii_lowercase]
    backend.train_from_iterator(text, special_tokens=list(SPECIAL.values()), show_progress=False)
    backend.post_processor = TemplateProcessing(template, special_tokens=[("<s>", 0), ("</s>", 2)])
    return tf.PreTrainedTokenizerFast(tokenizer_object=backend._tokenizer, **SPECIAL)


def build(family):
    if family == "bert":
        letters = [prefix + c for c in string.ascii_lowercase for prefix in ("", "##")]
        words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "cat", "dog", ".", *letters]
        tokenizer = tf.BertTokenizer(vocab={word: id for id, word in enumerate(words)})
        config = tf.BertConfig(vocab_size=len(words), max_position_embeddings=WINDOW, **BERT_SIZES)
        return tokenizer, tf.BertModel(config)
    if family == "roberta":  # a masked language model, whose checkpoint has no pooler
        tokenizer = trained_tokenizer(ByteLevelBPETokenizer(), "<s> $A </s>")
        sizes = {"vocab_size": len(tokenizer), "max_position_embeddings": WINDOW + 2, **BERT_SIZES}
        return tokenizer, tf.RobertaForMaskedLM(tf.RobertaConfig(**sizes))
    if family == "gpt2":
        tokenizer = trained_tokenizer(ByteLevelBPETokenizer(), "$A")
        tokenizer.pad_token = None
        sizes = {"n_positions": WINDOW, "n_embd": 16, "n_layer": 2, "n_head": 2}
        return tokenizer, tf.GPT2Model(tf.GPT2Config(vocab_size=len(tokenizer), **sizes))
    tokenizer = trained_tokenizer(SentencePieceBPETokenizer(), "$A </s>")
    tokenizer.model_max_length = WINDOW
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 2}
    return tokenizer, tf.T5Model(tf.T5Config(vocab_size=len(tokenizer), **sizes))


def save_tiny(family, folder):
    for part in build(family):
        part.save_pretrained(folder)
    return f"hf:{folder}"


def save_with_head(family, folder):
    tokenizer, body = build(family)
    with_head = {"bert": tf.BertForMaskedLM, "gpt2": tf.GPT2LMHeadModel}[family]
    for part in tokenizer, with_head(body.config):
        part.save_pretrained(folder)
    return f"hf:{folder}"


def build_of_type(model_type, auto=tf.AutoModel, **settings):
    """Return a model of three blocks, of any ``model_type``, with the tokenizer of "gpt2"."""
    tokenizer = trained_tokenizer(ByteLevelBPETokenizer(), "$A")
    sizes = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2}
    tokens = {"vocab_size": len(tokenizer), "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    optional = {
        **dict.fromkeys(["intermediate_size", "moe_intermediate_size", "hidden_dim", "d_ff"], 24),
        **dict.fromkeys(["num_key_value_heads", "num_experts_per_tok"], 2),
        **dict.fromkeys(["num_experts", "num_local_experts"], 4),
        **dict.fromkeys(["head_dim", "d_kv"], 8),
        "embedding_size": 16,
    }
    usual = tf.AutoConfig.for_model(model_type).to_dict()
    sizes |= {key: value for key, value in optional.items() if key in usual}
    if "num_layers" in usual:
        sizes["num_layers"] = 3
    config = tf.AutoConfig.for_model(model_type, **{**sizes, **tokens, **settings})
    torch.manual_seed(0)
    return auto.from_config(config).eval(), tokenizer


def encoder_of(given, seed=0, **options):
    """Load what a user might give as the encoder, on the CPU."""
    return load_encoder(parse_encoder(given, options), device=torch.device("cpu"), seed=seed)


def states_of(encoder, sentences, layers=()):
    """Encode with the layers named as a user would name them."""
    return encoder.encode_in_batches(sentences, encoder.resolve_layers(layers), 8, lambda _: None)
