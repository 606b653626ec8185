import numpy as np
import pytest
from sklearn.model_selection import GroupKFold

import probekit
from probekit.analysis.splits import Sample, Split
from probekit.plugins import load_task
from support import PlantedEncoder


@pytest.fixture(scope="module")
def split(tmp_path_factory, treebank):
    """Every sentence three times over."""
    path = tmp_path_factory.mktemp("repeats") / "s.h5"
    return Split.whole(probekit.extract(PlantedEncoder(), [treebank] * 3, path))


def test_a_fifth_is_held_out_with_equal_sentences_in_one_split(split):
    train, test = split.hold_out(seed=0)
    assert (train.chosen.sum(), test.chosen.sum()) == (360, 90)
    assert test.count_shared_with(train) == 0
    assert test.count_shared_with(split) == 90


def test_the_seed_decides_what_is_held_out(split):
    first, again, other = (split.hold_out(seed)[1].chosen.tolist() for seed in (0, 0, 1))
    assert first == again != other


def test_folds_share_no_sentence_and_cover_every_word(split):
    sample = Sample.of(load_task("pos"), split)
    folds = sample.folds(3, seed=0)
    for rows in folds:
        train, test = ({split.texts[s] for s in sample.sentences[part]} for part in rows)
        assert not train & test
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(split.words))


@pytest.mark.parametrize("seed", [0, 2**32 - 1])
def test_the_folds_are_scikit_learns(split, seed):
    sample = Sample.of(load_task("pos"), split.hold_out(seed)[0])
    splitter = GroupKFold(3, shuffle=True, random_state=seed)
    expected = list(splitter.split(sample.labels, groups=sample.groups))
    np.testing.assert_equal(sample.folds(3, seed), expected)
