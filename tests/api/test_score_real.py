"""Real models on BLiMP, against minicons (Misra 2022)."""

import numpy as np
import pytest

import probekit
from probekit.text.readers.minimal_pairs import PairSettings, read_minimal_pairs


def total(scores):
    return scores.sum().item()


@pytest.fixture(scope="module")
def pairs(data):
    """Some have words of several pieces, and in some the first word differs."""
    names = "anaphor_number_agreement", "matrix_question_npi_licensor_present", "causative"
    files = [data / "blimp" / "BLiMP.zip" / f"{name}.jsonl" for name in names]
    drawn = read_minimal_pairs(files, PairSettings(sample=20), seed=0)
    texts = [(pair.good.written, pair.bad.written) for pair in drawn]
    return [*texts[::20], *[pair for pair in texts if "n't" in pair[0]][:3]]


def test_causal_scores_are_those_of_minicons(pairs):
    from minicons.scorer import IncrementalLMScorer

    peer = IncrementalLMScorer("distilbert/distilgpt2")
    found = probekit.score("hf:distilbert/distilgpt2", pairs).frame()
    for side in "good", "bad":
        texts = found[f"sentence_{side}"].tolist()
        expected = peer.sequence_score(texts, total, bos_token=True)
        np.testing.assert_allclose(found[side], expected, atol=1e-3, rtol=0)


def test_both_masked_scores_are_those_of_minicons(pairs):
    from minicons.scorer import MaskedLMScorer

    name = "distilbert/distilbert-base-uncased"
    peer = MaskedLMScorer(name)
    found = probekit.score(f"hf:{name}", pairs, method=["original", "within-word"]).frame()
    assert abs(found["good"] - found["good:within-word"]).max() > 1
    # Its own call of the tokenizer fails on transformers 5, but it also takes a tokenised batch.
    batch = peer.tokenizer([*found.sentence_good, *found.sentence_bad], padding=True)
    for suffix, metric in ("", "original"), (":within-word", "within_word_l2r"):
        expected = peer.sequence_score(batch, total, PLL_metric=metric)
        ours = [*found[f"good{suffix}"], *found[f"bad{suffix}"]]
        np.testing.assert_allclose(ours, expected, atol=1e-3, rtol=0)
