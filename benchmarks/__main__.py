"""Time every feature beside what a user would otherwise run, and print a Markdown table.

python -m benchmarks [TOPIC ...]    real data is read from $CARDIO_DATA
"""

import argparse
import importlib
import os
from pathlib import Path

from benchmarks.harness import compare

TOPICS = ("clips", "files", "commands", "evaluation", "papers", "ecg", "doppler")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", help=f"default: {' '.join(TOPICS)}")
    topics = parser.parse_args().topics or TOPICS
    if unknown := set(topics) - set(TOPICS):
        parser.error(f"there is no topic {min(unknown)}; choose from {', '.join(TOPICS)}")
    data = Path(os.environ.get("CARDIO_DATA", "~/.cache/cardio-data")).expanduser()
    if not data.is_dir():
        parser.error(f"{data} is absent; set CARDIO_DATA as docs/performance.md describes")
    print("| Work | Beside | Ours, s | Beside, s | Speed-up | Target | Our peak, MB |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for topic in topics:
        for case in importlib.import_module(f"benchmarks.{topic}").cases(data):
            ours, theirs, peak = compare(case)
            figures = f"{ours:.3g} | {theirs:.3g} | {theirs / ours:.3g} | {case.target:.3g}"
            print(f"| {case.work} | {case.beside} | {figures} | {peak / 1e6:.0f} |", flush=True)


if __name__ == "__main__":
    main()
