import json

import pytest

from probekit import InputError
from probekit.text.readers.snli import read_pair_records, read_snli

PAIRS = [('"Stop," he says.', "n/a"), ('"Stop," he says.', 'An open " quote')]
HEADER = "gold_label\tSentence1\tSentence2\tlabel5\n"


def read(tmp_path, text):
    (tmp_path / "a").write_text(text)
    return [item.text for item in read_snli(tmp_path / "a")]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(
            json.dumps({"gold_label": "-", "sentence1": p, "sentence2": h}) for p, h in PAIRS
        ),
        "\n".join(json.dumps({"hypothesis": h, "premise": p, "label": -1}) for p, h in PAIRS),
        HEADER + "".join(f"-\t{p}\t{h}\t\n" for p, h in PAIRS),
    ],
    ids=["jsonl", "hugging face", "tab-separated"],
)
def test_every_sentence_is_kept_as_written(tmp_path, text):
    assert read(tmp_path, text) == [sentence for pair in PAIRS for sentence in pair]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"sentence1": "a", "sentence2": "b"}\n{"sentence1": ', "a:2: not valid JSON"),
        ('{"sentence1": "a", "sentence2": "b"}\n[1]', "a:2: expected a JSON object"),
        ('{"sentence1": "a", "sentence2": null}', "a:1: sentence2 is None"),
        ('{"sentence1": "a", "sentence2": "\\ud83d"}', "a:1: sentence2 is"),
        ('{"text": "a"}', "a:1: an SNLI file has the fields"),
        ("left\tright\n", "a:1: an SNLI file has the fields"),
        (HEADER + "-\tone\n", "a:2: the row has 2 tab-separated fields"),
        (HEADER + "-\ta\tb\tc\td\n", "a:2: the row has 5 tab-separated fields"),
    ],
)
def test_a_malformed_line_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_the_size_of_snli(data):
    assert sum(1 for _ in read_snli(data / "snli/snli_1.0_dev.jsonl.gz")) == 2 * 10_000
    assert sum(1 for _ in read_pair_records(data / "snli/train-subset.tsv.gz")) == 183_844
