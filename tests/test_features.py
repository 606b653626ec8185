from itertools import pairwise

import numpy as np
import pytest

from probekit.features import build_features
from support import vector


@pytest.fixture
def sentences(planted):
    forms = planted.column("form")
    return [[vector(word) for word in forms[a:b]] for a, b in pairwise(planted.offsets)]


def test_neighbours_stay_within_the_sentence(planted, sentences):
    expected = []
    for words in sentences:
        padded = [np.zeros(24), *words, np.zeros(24)]
        expected += [np.hstack([w, padded[i], padded[i + 2]]) for i, w in enumerate(words)]
    rows = np.arange(len(expected))
    np.testing.assert_array_equal(build_features(planted, "word+prev+next", "word", rows), expected)


def test_a_pair_is_its_words_side_by_side(planted, sentences):
    actual = build_features(planted, "word", "pair", np.array([[2, 0]]))
    np.testing.assert_array_equal(actual, [np.hstack([sentences[0][2], sentences[0][0]])])


def test_a_sentence_has_its_vector_and_the_mean_of_its_words(planted, sentences):
    actual = build_features(planted, "sentence+word", "sentence", np.array([7]))
    expected = [len(sentences[7]), 1, *np.mean(sentences[7], axis=0)]
    np.testing.assert_allclose(actual, [expected], atol=1e-6)
