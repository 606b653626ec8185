"""How a report's time grows with its encoders: python benchmarks/report.py [RESULTS] [--sizes N...]

Each encoder is a copy of one results folder, with another name and mistakes of its own. The time is
the CPU's, to load the folders, print the report and write its page.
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
    data["encoder"].update(name=f"encoder {number}", weights_hash=str(number))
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


def seconds_for(folders: list[Path], page: Path) -> float:
    start = time.process_time()
    report = Report.load(*folders)
    str(report)
    report.save(page, force=True)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="?", type=Path, default=next(STORED.iterdir()))
    parser.add_argument("--sizes", nargs="+", type=int, default=[4, 40, 100])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        page = Path(scratch, "report.html")
        folders = [
            copy_as_another_encoder(arguments.results, Path(scratch, str(number)), number)
            for number in range(max(arguments.sizes))
        ]
        seconds_for(folders[:2], page)  # loads the fonts and the templates
        fewest = min(arguments.sizes)
        times = {}
        print("encoders  seconds  ratio  if linear")
        for size in sorted(arguments.sizes):
            times[size] = seconds_for(folders[:size], page)
            ratio = times[size] / times[fewest]
            print(f"{size:8}  {times[size]:7.1f}  {ratio:5.1f}  {size / fewest:9.1f}", flush=True)


if __name__ == "__main__":
    main()
