"""How a report grows with its encoders: python benchmarks/report.py [RESULTS...] [--sizes N...]

Each encoder is a copy of the results folders, with another name and mistakes of its own. Its stored
scores are left as they were, so the page's numbers mean nothing. The time is the CPU's, to load the
folders, print the report and write its page. The page of 40 encoders should be under 15 MB.
"""

import argparse
import csv
import json
import random
import shutil
import tempfile
import time
from pathlib import Path

from probekit import Report

STORED = Path(__file__).parents[1] / "tests/compatibility/format-1/study/results"


def copy_as_another_encoder(source: Path, folder: Path, number: int) -> Path:
    shutil.copytree(source, folder)
    data = json.loads((folder / "results.json").read_text(encoding="utf-8"))
    encoder = data["encoder"]
    encoder.update(name=f"encoder {number}", weights_hash=f"{encoder['weights_hash']}-{number}")
    (folder / "results.json").write_text(json.dumps(data))

    with (folder / "predictions.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    headlines = {task["task"]: task["headline"] for task in data["tasks"]}
    for row in random.Random(number).sample(rows, len(rows) // 10):
        row[f"predicted:{headlines[row['task']]}"] = rows[0]["gold"]
    with (folder / "predictions.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return folder


def seconds_for(encoders: list[list[Path]], page: Path) -> float:
    start = time.process_time()
    report = Report.load(*(folder for folders in encoders for folder in folders))
    str(report)
    report.save(page, force=True)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="*", type=Path, default=[min(STORED.iterdir())])
    parser.add_argument("--sizes", nargs="+", type=int, default=[4, 40, 100])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        page = Path(scratch, "report.html")
        encoders = [
            [
                copy_as_another_encoder(source, Path(scratch, str(number), source.name), number)
                for source in arguments.results
            ]
            for number in range(max(arguments.sizes))
        ]
        seconds_for(encoders[:1], page)  # the first report also pays for imports
        fewest = min(arguments.sizes)
        times = {}
        print("encoders  seconds  ratio  if linear  page MB")
        for size in sorted(arguments.sizes):
            times[size] = seconds_for(encoders[:size], page)
            ratio = times[size] / times[fewest]
            megabytes = page.stat().st_size / 1e6
            timing = f"{times[size]:7.1f}  {ratio:5.1f}  {size / fewest:9.1f}"
            print(f"{size:8}  {timing}  {megabytes:7.1f}", flush=True)


if __name__ == "__main__":
    main()
