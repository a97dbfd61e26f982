"""Time every feature beside what a user would otherwise run, and print a Markdown table.

python -m benchmarks [TOPIC ...]    real data is read from $CARDIO_DATA
"""

import argparse
import importlib
import os
from pathlib import Path

from benchmarks.harness import HEADER

TOPICS = (
    "clips",
    "files",
    "cores",
    "evaluation",
    "papers",
    "ecg",
    "doppler",
    "training",
)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", help=f"default: {' '.join(TOPICS)}")
    topics = parser.parse_args().topics or TOPICS
    if unknown := set(topics) - set(TOPICS):
        parser.error(f"there is no topic {min(unknown)}; choose from {', '.join(TOPICS)}")
    data = Path(os.environ.get("CARDIO_DATA", "~/.cache/cardio-data")).expanduser()
    if not data.is_dir():
        parser.error(f"{data} is absent; set CARDIO_DATA as docs/performance.md describes")
    print(HEADER)
    for topic in topics:
        for timing in importlib.import_module(f"benchmarks.{topic}").cases(data):
            print(timing, flush=True)


if __name__ == "__main__":
    main()
