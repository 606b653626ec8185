"""The tokenizers that can be used: those that tell which characters each piece covers."""

from typing import Any

from probekit.runtime.errors import InputError


def usable_tokenizer(name: str, tokenizer: Any) -> Any:
    """Return a fast tokenizer that gives the same ids, or refuse."""
    from transformers import ByT5Tokenizer

    if isinstance(tokenizer, ByT5Tokenizer):
        return _fast_byt5(tokenizer)
    if not getattr(tokenizer, "is_fast", False):
        raise InputError(
            f"{name}: its {type(tokenizer).__name__} cannot tell which characters a piece covers, "
            "as only a fast tokenizer does. Compute the words' states yourself, and give them to "
            "`probekit.store_states`."
        )
    # Without tokenizer files, transformers makes up one that has only special tokens and "▁".
    if not set(tokenizer.get_vocab()) - {"▁", *tokenizer.all_special_tokens}:
        raise InputError(
            f"{name} has no tokenizer. Save the model's own beside it, with `save_pretrained`."
        )
    return tokenizer


def _fast_byt5(slow: Any) -> Any:
    """ByT5 reads the bytes of UTF-8. That is byte-level BPE without any merge."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast
    from transformers.convert_slow_tokenizer import bytes_to_unicode

    special = {key: getattr(slow, key) for key in ("pad_token", "eos_token", "unk_token")}
    vocabulary = {token: slow.convert_tokens_to_ids(token) for token in special.values()}
    for byte, letter in bytes_to_unicode().items():  # type: ignore[no-untyped-call]
        vocabulary[letter] = slow.offset + byte
    backend = Tokenizer(models.BPE(vocabulary, merges=[]))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    backend.decoder = decoders.ByteLevel()
    backend.post_processor = processors.TemplateProcessing(
        single=f"$A {slow.eos_token}", special_tokens=[(slow.eos_token, slow.eos_token_id)]
    )
    return PreTrainedTokenizerFast(  # type: ignore[no-untyped-call]
        tokenizer_object=backend, model_max_length=slow.model_max_length, **special
    )
