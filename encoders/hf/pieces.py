"""From words to subword pieces.

Each word is tokenised alone, so its pieces are its own by construction: no offset has to be
matched, and no piece can straddle two words.
"""

from collections.abc import Sequence
from typing import Any


class Pieces:
    """``opening`` and ``closing`` are the special tokens that the model expects round an input."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._special = set(tokenizer.all_special_ids)
        # Byte-level BPE knows a word's start by the space before it; the others supply their own.
        the, cat, both = self._encode(["the", "cat", "the cat"])
        self._prefix = "" if the + cat == both else " "
        unknown = tokenizer.unk_token_id
        self._stand_in: list[int] = self._encode(["?"])[0] if unknown is None else [unknown]

        marked = tokenizer("the", return_special_tokens_mask=True)
        ids, added = marked["input_ids"], marked["special_tokens_mask"]
        self.opening: list[int] = ids[: added.index(0)]
        self.closing: list[int] = ids[len(ids) - added[::-1].index(0) :]

    def split(self, words: Sequence[str]) -> tuple[list[list[int]], int]:
        """Return at least one piece for each word, and the number of unknown words.

        The unknown token stands in for a word that the tokenizer erases, and for a piece that
        would be taken for a special token.
        """
        distinct = list(dict.fromkeys(words))
        pieces = dict(
            zip(distinct, self._encode([self._prefix + w for w in distinct]), strict=True)
        )
        unknown = {word for word, ids in pieces.items() if not ids or self._special & set(ids)}
        for word in unknown:
            runs = [self._stand_in if id in self._special else [id] for id in pieces[word]]
            pieces[word] = [id for run in runs for id in run] or self._stand_in
        return [pieces[word] for word in words], sum(word in unknown for word in words)

    def _encode(self, texts: list[str]) -> list[list[int]]:
        encoded = self._tokenizer(
            texts,
            add_special_tokens=False,
            split_special_tokens=True,
            return_attention_mask=False,
            return_token_type_ids=False,
            verbose=False,
        )
        return list(encoded["input_ids"])
