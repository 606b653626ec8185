"""Phrases that describe an encoder or a run, which several tables share."""

from probekit.models.identity import EncoderRecord


def describe_accuracy(encoder: EncoderRecord) -> tuple[str, str]:
    """Name the encoder's NLI accuracy, and give it with all that qualifies it."""
    if encoder.nli_accuracy is None:
        return "SNLI accuracy", "not measured"
    text = f"{encoder.nli_accuracy:.1%}"
    nli = encoder.nli
    if nli is None:
        return "SNLI accuracy", text
    text += (
        f", {nli.mode}, trained on {nli.train_pairs:,} pairs and tested on "
        f"{nli.test_pairs:,} from {nli.test_file}"
    )
    if nli.test_pairs_also_in_training:
        text += f", {nli.test_pairs_also_in_training:,} of them also in training"
    if nli.test_pairs_also_in_dev:
        text += f", {nli.test_pairs_also_in_dev:,} of them also in dev"
    if nli.diverged_at_step:
        text += "; training diverged and ended early"
    on_snli = "snli" in (nli.test_file or "").lower()
    return "SNLI accuracy" if on_snli else "NLI accuracy", text
