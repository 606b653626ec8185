"""From a sentence to its subword pieces, and from each piece to the words that it serves."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import dropwhile, pairwise
from typing import Any

from probekit.runtime.errors import InputError
from probekit.text.sentence import Sentence


@dataclass(frozen=True)
class Pieces:
    """A text as the model reads it, without the special tokens round it."""

    ids: list[int]
    of_word: list[list[int]]  # for each word, the places in ``ids`` of at least one piece
    unknown_words: int

    @property
    def words_that_share(self) -> int:
        """The number of words that have a piece in common with a neighbour."""
        pairs = enumerate(pairwise(self.of_word))
        firsts = {number for number, (left, right) in pairs if left[-1] >= right[0]}
        return len(firsts | {number + 1 for number in firsts})

    @classmethod
    def join(cls, words: Sequence["Pieces"]) -> "Pieces":
        """Put words that were split alone end to end."""
        ids: list[int] = []
        of_word = []
        for word in words:
            of_word.append([len(ids) + place for place in word.of_word[0]])
            ids += word.ids
        return cls(ids, of_word, sum(word.unknown_words for word in words))


class Splitter:
    """Splits sentences into pieces, with the ``spacing`` "written" or "words".

    "written" tokenises the sentence as it was written, and gives a word the pieces that overlap
    it. "words" tokenises each word alone. Either way, the unknown token stands in for a word
    that is left with no piece, and for a piece that would be taken for a special token.
    """

    def __init__(self, name: str, tokenizer: Any, spacing: str) -> None:
        self._name = name
        self._tokenizer = tokenizer
        self._as_written = spacing == "written"
        self._special = set(tokenizer.all_special_ids)
        self._last_split: dict[str, list[int]] = {}  # the tokenizer's ids for each text
        self._is_space_marker = cache(self._decodes_to_space)
        # Byte-level BPE knows a word's start by the space before it; the others supply their own.
        the, cat, both = self._ids(["the", "cat", "the cat"])
        self._prefix = "" if the + cat == both else " "
        self._stand_in = self._choose_stand_in()

    def split(self, sentences: Sequence[Sentence]) -> list[Pieces]:
        if not self._as_written:
            alone = self.split_alone([word for sentence in sentences for word in sentence.words])
            return [Pieces.join([alone[word] for word in each.words]) for each in sentences]
        written = [sentence.written for sentence in sentences]
        texts = list(map(self._without_erased_start, written))
        pieces = []
        self._last_split = {}
        for number, tokenised in enumerate(self._tokenise(texts, offsets=True)):
            ids = self._last_split[texts[number]] = tokenised.ids
            offsets = tokenised.offsets
            if skipped := len(written[number]) - len(texts[number]):
                offsets = [(start + skipped, stop + skipped) for start, stop in offsets]
            of_word = self._overlapping(ids, offsets, sentences[number].character_spans)
            pieces.append(self._complete(ids, of_word))
        return pieces

    def split_alone(self, words: Sequence[str]) -> dict[str, Pieces]:
        """Split each distinct word as if a space came before it, and no word round it."""
        distinct = list(dict.fromkeys(words))
        found = self._ids([self._prefix + word for word in distinct])
        pieces = {}
        for word, ids in zip(distinct, found, strict=True):
            own = list(range(len(ids)))
            if self._as_written:
                own = [place for place in own if not self._is_space_marker(ids[place])]
            pieces[word] = self._complete(ids, [own])
        return pieces

    def special_tokens(self) -> tuple[list[int], list[int]]:
        """Return the tokens that the tokenizer puts before a text, and those after it."""
        marked = self._tokenizer("the", return_special_tokens_mask=True)
        ids = marked["input_ids"]
        added = marked["special_tokens_mask"]
        if all(added):
            raise self._unusable("it finds no piece in the word 'the'")
        return ids[: added.index(0)], ids[len(ids) - added[::-1].index(0) :]

    def whole_inputs(self, texts: Sequence[str]) -> list[list[int]]:
        """Return the ids of texts that need not be matched with words.

        Most are the sentences that ``split`` was last given, and those are not tokenised again.
        """
        new = [text for text in texts if text not in self._last_split]
        found = self._last_split | dict(zip(new, self._ids(new), strict=True))
        return [self._complete(found[text], []).ids for text in texts]

    def _without_erased_start(self, text: str) -> str:
        """SentencePiece's offsets all slip if its normaliser erases a text's first character."""
        normalizer = self._tokenizer.backend_tokenizer.normalizer
        if normalizer is None:
            return text
        return "".join(dropwhile(lambda character: not normalizer.normalize_str(character), text))

    def _overlapping(
        self,
        ids: Sequence[int],
        offsets: Sequence[tuple[int, int]],
        spans: Sequence[tuple[int, int]],
    ) -> list[list[int]]:
        starts = [start for start, _ in spans]
        stops = [stop for _, stop in spans]
        of_word: list[list[int]] = [[] for _ in spans]
        for place, (id, (start, stop)) in enumerate(zip(ids, offsets, strict=True)):
            if not self._is_space_marker(id):
                for word in range(bisect_right(stops, start), bisect_left(starts, stop)):
                    of_word[word].append(place)
        return of_word

    def _complete(self, ids: Sequence[int], of_word: list[list[int]]) -> Pieces:
        """Put in the stand-ins."""
        if all(of_word) and self._special.isdisjoint(ids):
            return Pieces(list(ids), of_word, 0)
        unknown = sum(not own or any(ids[p] in self._special for p in own) for own in of_word)
        runs = [self._stand_in if id in self._special else [id] for id in ids]
        order = [(place, -1) for place in range(len(ids))]  # the key that sorts each run
        runs_of_word = []
        last = -1
        for word, own in enumerate(of_word):
            if own:
                last = max(last, own[-1])
                runs_of_word.append(own)
            else:  # its stand-in follows the last piece of the words before it
                runs_of_word.append([len(runs)])
                runs.append(self._stand_in)
                order.append((last, word))
        complete: list[int] = []
        places = {}
        for run in sorted(range(len(runs)), key=order.__getitem__):
            places[run] = range(len(complete), len(complete) + len(runs[run]))
            complete += runs[run]
        own_places = [[place for run in own for place in places[run]] for own in runs_of_word]
        return Pieces(complete, own_places, unknown)

    def _decodes_to_space(self, id: int) -> bool:
        token = self._tokenizer.convert_ids_to_tokens(id)
        if token.strip("▁Ġ "):
            return False
        return "Ġ" not in self._tokenizer.convert_tokens_to_string([token])  # a Maltese letter

    def _choose_stand_in(self) -> list[int]:
        if self._tokenizer.unk_token_id is not None:
            return [self._tokenizer.unk_token_id]
        (question_mark,) = self._ids(["?"])
        if not question_mark:
            raise self._unusable("it has no unknown token, and no piece for '?' to stand in")
        return question_mark

    def _ids(self, texts: Sequence[str]) -> list[list[int]]:
        return [tokenised.ids for tokenised in self._tokenise(texts, offsets=False)]

    def _tokenise(self, texts: Sequence[str], *, offsets: bool) -> Any:
        """Call the tokenizers package itself, as transformers would take as long again."""
        backend = self._tokenizer.backend_tokenizer
        backend.no_padding()
        backend.no_truncation()
        backend.encode_special_tokens = True  # as any other text
        encode = backend.encode_batch if offsets else backend.encode_batch_fast
        try:
            return encode(list(texts), add_special_tokens=False)
        except Exception as error:  # the tokenizers package raises nothing narrower
            raise self._unusable(str(error).rstrip(".")) from error

    def _unusable(self, cause: str) -> InputError:
        return InputError(
            f"{self._name}: the tokenizer cannot split this text ({cause}). "
            "Save one beside the model whose vocabulary holds its unknown token."
        )
