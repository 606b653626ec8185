"""The sentences of a states file, as far as it stores them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from probekit.states.file import NO_HEAD, States, read_provenance
from probekit.text.column_names import STORED_FOR_WORDS
from probekit.text.sentence import COLUMNS, Sentence

_OWN_FIELDS = ("label", "split")  # the sentence columns that a ``Sentence`` has fields for


def stored_sentences(states: States) -> Iterator[Sentence]:
    """Yield the words with their columns. The file has no comments, and no multiword tokens."""
    words = {name: states.column(name).tolist() for name in states.columns}
    labels = {name: states.sentence_column(name) for name in states.sentence_columns}
    ids = states.sentence_ids()
    taggers = {
        name: [source for source in sources if source != "input"]
        for name, sources in read_provenance(states).labels.items()
    }
    tagged = tuple(name for name, sources in taggers.items() if sources)
    tagger = " and ".join(dict.fromkeys(s for sources in taggers.values() for s in sources))
    for number, (start, stop) in enumerate(pairwise(states.offsets)):
        columns = {
            name: tuple(None if value in ("", NO_HEAD) else value for value in values[start:stop])
            for name, values in words.items()
        }
        fields: dict[str, Any] = {name: columns[name] for name in COLUMNS if name in columns}
        fields |= {name: labels[name][number] or None for name in _OWN_FIELDS if name in labels}
        yield Sentence(
            tuple(words["form"][start:stop]),
            **fields,
            word_columns={k: v for k, v in columns.items() if k not in STORED_FOR_WORDS},
            sentence_columns={k: v[number] for k, v in labels.items() if k not in _OWN_FIELDS},
            id=ids[number],
            tagger=tagger or None,
            tagged=tagged,
        )
