"""An encoder that is no part of probekit has an ability by having its methods."""

from dataclasses import replace

import pytest

import probekit
from probekit import InputError
from probekit.models.encoder import Redescribed
from probekit.text.trees.given import own_tree
from support import PlantedEncoder


class OwnBatches(PlantedEncoder):
    def encode_in_batches(self, sentences, layers, batch_size, on_batch):
        self.asked_for = (layers, batch_size)
        return self.encode(sentences)


class LosesASentence(PlantedEncoder):
    def encode_in_batches(self, sentences, layers, batch_size, on_batch):
        return self.encode(sentences[1:])


class FollowsHeads(PlantedEncoder):
    def input_trees(self, sentences):
        return [own_tree(sentence, arcs=True) for sentence in sentences]

    def encode_with_trees(self, sentences, trees):
        assert [tree.parse for tree in trees] == [tuple(s.head) for s in sentences]
        return self.encode(sentences)


def test_an_encoder_with_its_own_batches_is_told_the_layers(tmp_path, treebank):
    encoder = OwnBatches()
    states = probekit.extract(encoder, treebank, tmp_path / "s.h5", layers=["noise"], batch_size=7)
    assert encoder.asked_for == (["word", "noise"], 7)
    assert list(states.layers) == ["word", "noise"]


def test_its_shapes_are_checked_too(tmp_path, treebank):
    with pytest.raises(InputError, match="one row for each word"):
        probekit.extract(LosesASentence(), treebank, tmp_path / "s.h5")


def test_the_trees_that_an_encoder_takes_are_stored_under_any_description(tmp_path, treebank):
    inner = FollowsHeads()
    encoder = Redescribed(inner, replace(inner.info, name="another"))
    states = probekit.extract(encoder, treebank, tmp_path / "s.h5", batch_size=7)
    assert states.column("input_head").tolist() == states.column("head").tolist()
    assert states.provenance["trees"]["head_agreement"] == 1
    assert states.provenance["encoder"]["name"] == "another"
