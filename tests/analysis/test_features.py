from itertools import combinations, pairwise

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


POOLED_BY_HAND = {
    "mean": lambda words: words.mean(0),
    "max": lambda words: words.max(0),
    "endpoints": lambda words: np.hstack([words[0], words[-1]]),
}


@pytest.mark.parametrize("pooling", POOLED_BY_HAND)
def test_spans_are_pooled_and_their_neighbours_are_the_words_outside(planted, pooling, monkeypatch):
    monkeypatch.setattr("probekit.analysis.pooling._VALUES_AT_ONCE", 2000)
    words = planted.layer("word")
    noise = planted.layer("noise")
    spans = np.array(
        [
            span
            for start, stop in pairwise(planted.offsets[:20])
            for span in combinations(range(start, stop + 1), 2)
        ]
    )
    expected = np.array(
        [
            np.hstack(
                [
                    POOLED_BY_HAND[pooling](noise[start:stop]),
                    np.zeros(24) if start in planted.offsets else words[start - 1],
                    np.zeros(24) if stop in planted.offsets else words[stop],
                ]
            )
            for start, stop in spans
        ]
    )
    matrix = feature_matrix(planted, "noise+prev+next", "span", spans, span_pooling=pooling)
    order = np.random.default_rng(0).permutation(len(spans))
    np.testing.assert_allclose(matrix.take(order), expected[order], atol=1e-6)


def test_features_that_differ_have_different_fingerprints(planted):
    matrices = [
        feature_matrix(
            planted, "word", "span pair", np.array([pair]), span_pooling=pooling, sameness=sameness
        )
        for pair in ([[0, 2], [2, 3]], [[0, 2], [1, 3]])
        for pooling in POOLED_BY_HAND
        for sameness in (False, True)
    ]
    assert len({matrix.fingerprint for matrix in matrices}) == len(matrices)
