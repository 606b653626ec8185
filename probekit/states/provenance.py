"""Where a states file comes from. docs/formats.md says what the keys mean."""

from probekit.models.identity import EncoderRecord
from probekit.runtime.records import Number, Record
from probekit.text.trees.given import TreesRecord


class CorpusFile(Record):
    name: str
    format: str
    doubt: str | None


class CorpusRecord(Record):
    files: list[CorpusFile]
    hash: str
    labels_hash: str | None = None
    sentences: int
    words: int
    sample: int | None = None  # the words that were asked for, of a random sample


class Provenance(Record):
    encoder: EncoderRecord
    source: str | None = None  # the ENCODER that loads it again, from any working folder
    corpus: CorpusRecord
    seed: Number | None = None  # of an extraction
    versions: dict[str, str]
    dtype: str
    labels: dict[str, list[str]]
    trees: TreesRecord | None = None
    unknown_word_rate: float
