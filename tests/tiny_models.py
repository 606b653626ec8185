"""Tiny random transformers of four families, built here so that nothing is downloaded."""

import string

import transformers as tf
from tokenizers import ByteLevelBPETokenizer, SentencePieceBPETokenizer
from tokenizers.processors import TemplateProcessing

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
