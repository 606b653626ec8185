"""An encoder that is no part of probekit has an ability by having its methods."""

from dataclasses import replace

import numpy as np
import pytest

import probekit
from probekit import EncoderInfo, Encoding, InputError, Sentence
from probekit.models.encoder import Redescribed
from probekit.states.encoding import encode_blocks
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


class WordsOnly(PlantedEncoder):
    def encode(self, sentences):
        return Encoding(layers=super().encode(sentences).layers)


class NoVector(PlantedEncoder):
    def encode(self, sentences):
        return replace(super().encode(sentences), sentences=np.empty((len(sentences), 0)))


class Twinned(PlantedEncoder):
    def twin(self, seed):
        return PlantedEncoder(weights_hash=f"random {seed}")


class ItsOwnTwin(PlantedEncoder):
    def twin(self, seed):
        return self


def test_a_sentence_vector_that_is_left_out_is_the_last_layers_mean(tmp_path, treebank, planted):
    states = probekit.extract(WordsOnly(), treebank, tmp_path / "s.h5", layers=["oracle"])
    means = [words.mean(0) for words in np.split(planted.layer("noise"), planted.offsets[1:-1])]
    np.testing.assert_allclose(states.sentence_vectors(), means, atol=1e-6)


def test_an_encoder_can_have_no_sentence_vector_stored(tmp_path, treebank):
    states = probekit.extract(NoVector(), treebank, tmp_path / "s.h5")
    with pytest.raises(InputError, match="has no sentence vectors"):
        states.sentence_vectors()


def test_an_encoders_own_twin_is_marked_as_untrained(tmp_path, treebank):
    encoder = Twinned(weights_hash="trained")
    twin = probekit.extract(encoder, treebank, tmp_path / "s.h5", untrained=True, seed=3)
    assert twin.provenance["encoder"]["weights_hash"] == "random 3"
    assert twin.provenance["encoder"]["settings"] == {"untrained": True}


@pytest.mark.parametrize(
    ("encoder", "message"), [(PlantedEncoder(), "has no twin"), (ItsOwnTwin(), "encoder itself")]
)
def test_a_twin_must_be_another_encoder(tmp_path, treebank, encoder, message):
    with pytest.raises(InputError, match=message):
        probekit.extract(encoder, treebank, tmp_path / "s.h5", untrained=True)


def test_a_wide_encoder_gets_blocks_of_half_a_gigabyte():
    """Broadcast rows take no memory."""
    width = 33 * 4096

    class Wide:
        info = EncoderInfo(name="wide", layers=["word"])

        def encode_in_batches(self, sentences, layers, batch_size, on_batch):
            rows = np.broadcast_to(np.float32(0), (sum(map(len, sentences)), width))
            return Encoding(layers={"word": rows}, sentences=np.zeros((len(sentences), 1)))

    sentences = [Sentence(("a",) * 10)] * 300
    blocks = encode_blocks(Wide(), sentences, ["word"], 8, lambda _: None)
    assert [len(block.sentences) for block in blocks] == [1, 100, 100, 99]
