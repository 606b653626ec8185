from itertools import pairwise

import numpy as np
import pytest

from probekit.analysis.features import feature_matrix
from support import features, vector


@pytest.fixture
def sentences(planted):
    forms = planted.column("form")
    return [[vector(word) for word in forms[a:b]] for a, b in pairwise(planted.offsets)]


def test_neighbours_stay_within_the_sentence(planted, sentences):
    expected = []
    for words in sentences:
        padded = [np.zeros(24), *words, np.zeros(24)]
        expected += [np.hstack([w, padded[i], padded[i + 2]]) for i, w in enumerate(words)]
    np.testing.assert_array_equal(features(planted, "word+prev+next"), expected)


def test_a_pair_is_its_words_side_by_side(planted, sentences):
    actual = features(planted, "word", "pair", [[2, 0]])
    np.testing.assert_array_equal(actual, [np.hstack([sentences[0][2], sentences[0][0]])])


def test_a_sentence_has_its_vector_and_the_mean_of_its_words(planted, sentences):
    actual = features(planted, "sentence+word", "sentence", [7])
    expected = [len(sentences[7]), 1, *np.mean(sentences[7], axis=0)]
    np.testing.assert_allclose(actual, [expected], atol=1e-6)


def test_many_sentences_in_any_order_get_their_own_means(planted, sentences):
    rows = np.random.default_rng(0).permutation(len(sentences))
    expected = [np.sum(sentences[row][1:], axis=0) / len(sentences[row]) for row in rows]
    np.testing.assert_allclose(features(planted, "next", "sentence", rows), expected, atol=1e-6)


def test_examples_share_a_kind_just_when_their_vectors_are_equal(planted):
    rows = np.arange(planted.offsets[-1])
    *repeated, other = feature_matrix(planted, "word+prev+next+oracle", "word", rows).parts
    assert other.kinds is None
    for part in repeated:
        vectors = np.unique(part.read(rows), axis=0, return_inverse=True)[1]
        assert len(set(zip(vectors, part.kinds, strict=True))) == len(set(vectors))
        assert len(set(part.kinds)) == len(set(vectors))
