"""The baseline that all encoders share: each word's most frequent training tag."""

from collections import Counter, defaultdict
from collections.abc import Iterable


def most_frequent_tags(
    train_words: Iterable[str], train_tags: Iterable[str], words: Iterable[str]
) -> list[str]:
    """Tag the words, as written. Ties and unseen words go to the tag that is commoner overall."""
    by_word: defaultdict[str, Counter[str]] = defaultdict(Counter)
    overall: Counter[str] = Counter()
    for word, tag in zip(train_words, train_tags, strict=True):
        by_word[word][tag] += 1
        overall[tag] += 1

    def commonest(counts: Counter[str]) -> str:
        return min(counts, key=lambda tag: (-counts[tag], -overall[tag], tag))

    table = {word: commonest(counts) for word, counts in by_word.items()}
    default = commonest(overall)
    return [table.get(word, default) for word in words]
