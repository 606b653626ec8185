"""Scan well-known models with the quick suite, and store their scores in the package.

    python benchmarks/reference_scores.py scratch/

Each scan resumes in a folder of its own. Its states are deleted when it is done.
"""

import argparse
import json
import shutil
import sys
from pathlib import Path

import probekit
from probekit.results import references
from probekit.results.boards import make_boards
from probekit.results.gathering import gather
from probekit.runtime.versions import versions
from probekit.study.scan.suite import SUITES

MODELS = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "distilbert/distilgpt2",
    "EleutherAI/pythia-70m",
    "google-t5/t5-small",
    "distilbert/distilbert-base-uncased",
    "google-bert/bert-base-cased",
    "openai-community/gpt2",
    "FacebookAI/roberta-base",
]


def scores_of(model, scratch):
    folder = scratch / model.rpartition("/")[2]
    if probekit.scan(model, folder).failures:
        sys.exit(f"The scan of {model} failed, so nothing was stored.")
    shutil.rmtree(folder / "states", ignore_errors=True)
    boards = make_boards(gather([folder]).entries, None)
    return [references.as_reference(board, board.lines[0]) for board in boards]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scratch", type=Path)
    scratch = parser.parse_args().scratch
    found = references.References(
        suite=SUITES["quick"].name,
        command="python benchmarks/reference_scores.py scratch/",
        versions=versions(),
        scores=[score for model in MODELS for score in scores_of(model, scratch)],
    )
    path = Path(references.__file__).with_name(references.FILE)
    path.write_text(json.dumps(found.to_json(), indent=1) + "\n", encoding="utf-8")
    print(f"Wrote {len(found.scores)} scores in {path}")


if __name__ == "__main__":
    main()
