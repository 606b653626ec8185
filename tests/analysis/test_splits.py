import numpy as np
import pytest

import probekit
from probekit.analysis.splits import Sample, Side
from probekit.plugins import load_task
from support import PlantedEncoder


@pytest.fixture(scope="module")
def side(tmp_path_factory, treebank):
    """Every sentence three times over."""
    path = tmp_path_factory.mktemp("repeats") / "s.h5"
    return Side.whole(probekit.extract(PlantedEncoder(), [treebank] * 3, path))


def test_a_fifth_is_held_out_with_equal_sentences_on_one_side(side):
    train, test = side.hold_out(seed=0)
    assert (train.chosen.sum(), test.chosen.sum()) == (360, 90)
    assert test.count_shared_with(train) == 0
    assert test.count_shared_with(side) == 90


def test_the_seed_decides_what_is_held_out(side):
    first, again, other = (side.hold_out(seed)[1].chosen.tolist() for seed in (0, 0, 1))
    assert first == again != other


def test_folds_share_no_sentence_and_cover_every_word(side):
    sample = Sample.of(load_task("pos"), side)
    folds = sample.folds(3, seed=0)
    for rows in folds:
        train, test = ({side.texts[s] for s in sample.sentences[part]} for part in rows)
        assert not train & test
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(side.words))
