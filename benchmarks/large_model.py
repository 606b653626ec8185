"""Measure the peak memory of extracting a billion-parameter model in bfloat16, and probe it.

    python benchmarks/large_model.py en_ewt-ud-dev.conllu.gz

The model has TinyLlama's shape and random weights. It is saved in bfloat16, which takes 2.1 GB in
the temporary folder. A new process then loads it and stores all its layers. The exit code is 1 if
the peak of that process, or of the GPU, is more than 2 GB above the weights.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import torch
from setting import first_words, in_new_process, read_sentences, timed
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoModel, LlamaConfig, PreTrainedTokenizerFast

import probekit

TARGET_EXCESS = 2e9
BLOCKS = 22
WORDS = 2800  # enough to fill one block of states, which is all that an extraction holds
SHAPE = {
    "vocab_size": 32_000,
    "hidden_size": 2048,
    "intermediate_size": 5632,
    "num_attention_heads": 32,
    "num_key_value_heads": 4,
}


def save_model(folder, treebank, blocks):
    """Return the number of parameters. The tokenizer is trained on the treebank."""
    backend = ByteLevelBPETokenizer()
    texts = [sentence.written for sentence in read_sentences(treebank)]
    backend.train_from_iterator(
        texts, SHAPE["vocab_size"], special_tokens=["<s>"], show_progress=False
    )
    backend.save(str(folder / "tokenizer.json"))
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "tokenizer.json"), bos_token="<s>"
    )
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    config = LlamaConfig(num_hidden_layers=blocks, **SHAPE)
    model = AutoModel.from_config(config, dtype=torch.bfloat16)
    model.save_pretrained(folder)
    return model.num_parameters()


def extract(folder, corpus, output, device, untrained):
    """Return the seconds, loading included, and the GPU's peak."""
    options = {"precision": "bfloat16", "device": device, "untrained": untrained}
    seconds, _ = timed(probekit.extract, f"hf:{folder}", corpus, output, **options)
    return seconds, torch.cuda.max_memory_allocated() if device == "cuda" else 0


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("treebank", type=Path)
    parser.add_argument("--words", type=int, default=WORDS, help="use only the first so many")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--blocks", type=int, default=BLOCKS, help="fewer make a smaller model")
    parser.add_argument("--untrained", action="store_true", help="extract the model's twin")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "model")
        folder.mkdir()
        output = Path(scratch, "states.h5")
        corpus = first_words(arguments.treebank, arguments.words, Path(scratch, "first.conllu"))
        parameters, _ = in_new_process(save_model, folder, arguments.treebank, arguments.blocks)
        weights = 2 * parameters
        (seconds, gpu_peak), peak = in_new_process(
            extract, folder, corpus, output, arguments.device, arguments.untrained
        )
        states = probekit.States(output)
        print(f"{parameters / 1e9:.2f} billion parameters, {weights / 1e9:.2f} GB of weights")
        print(f"{states.offsets[-1]:,} words and {len(states.layers)} layers in {seconds:.0f} s")
        print(f"peak of the process: {peak / 1e9:.2f} GB; of the GPU: {gpu_peak / 1e9:.2f} GB")
        print(f"the target: {(weights + TARGET_EXCESS) / 1e9:.2f} GB", flush=True)

        middle = arguments.blocks // 2
        options = {"tasks": ["pos"], "features": [middle], "device": arguments.device}
        seconds, results = timed(probekit.probe, states, **options)
        print(f"probed in {seconds:.0f} s")
        for probe in results.data["probes"]:
            print(f"{probe['features']:<20}{probe['accuracy']:.1%}")
    sys.exit(int(max(peak, gpu_peak) > weights + TARGET_EXCESS))


if __name__ == "__main__":
    main()
