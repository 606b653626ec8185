import numpy as np

from probekit.encoders.vectors import load
from support import sentence


def test_words_are_tried_as_written_and_then_lowercased(tmp_path):
    (tmp_path / "v.txt").write_text("us 1 2\nUS 3 4\nthe 5 6\n")
    encoding = load(str(tmp_path / "v.txt")).encode([sentence("The US"), sentence("Us them")])
    np.testing.assert_array_equal(encoding.layers["word"], [[5, 6], [3, 4], [1, 2], [0, 0]])
    np.testing.assert_array_equal(encoding.sentences, [[4, 5], [0.5, 1]])
    assert encoding.unknown_words == 1
