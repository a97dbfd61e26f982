"""`cardio-dl`. Libraries are imported only once the command is known, so that help is instant."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cardio_dl import __version__
from cardio_dl.cli.process import explained, prepare_process
from cardio_dl.errors import InputError

if TYPE_CHECKING:
    from cardio_dl.api.outputs import Rows

# These take Hydra's KEY=VALUE arguments, and give their own help.
_HYDRA = {
    "train": "train an experiment on one fold, or sweep over several",
    "evaluate": "pool folds and compare experiments, or score a model on another cohort",
}
# With more inputs than this, only failures get a line of their own.
_MOST_LISTED = 20


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="cardio-dl",
        description="Infarction from echo and ECG, and valve regurgitation from Doppler.",
        epilog="Research software, not a medical device.",
    )
    parser.add_argument("--version", action="version", version=f"cardio-dl {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, summary, models in [
        ("predict", "write tables of verdicts and a report for clips or ECGs", ", ecg-mi"),
        ("segment", "outline the left heart in every frame, as <input's name>.npz", ""),
    ]:
        command = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog="The exit status is 1 if a file could not be read, and 2 if nothing could run.",
        )
        add = command.add_argument
        add("paths", nargs="+", metavar="PATH", help="a file, a folder, or a CSV or Excel table")
        add("--out", required=True, type=Path, metavar="DIR", help="the folder for results")
        add("--model", default="echo-mi", help=f"echo-mi (default){models}, or a model's folder")
        if name == "predict":
            add("--view", metavar="a4c|a2c", help="what the files show (default: as recognised)")
            add("--by", metavar="study|folder|file", help="which files get one verdict together")
            add("--tags", default="", metavar="KEYWORDS", help="DICOM tags to copy into the tables")
            add("--traces", action="store_true", help="also write each ECG's signals as CSV")
            add(
                "--speed",
                type=float,
                metavar="MM/S",
                help="an ECG's paper speed (default: as read)",
            )
            add("--gain", type=float, metavar="MM/MV", help="an ECG's gain (default: its pulse's)")
        else:
            add("--format", default="npz", help="npz (default), or nifti or png for a viewer")
        add("--jobs", type=int, metavar="N", help="files at a time (default: one for each core)")
    summary = "teach an ECG model a new class from a few sheets, without training"
    add = commands.add_parser("add-class", help=summary, description=summary).add_argument
    add("paths", nargs="+", metavar="PATH", help="sheets of the new class, or folders of them")
    add("--name", required=True, help="the new class")
    add("--model", required=True, metavar="FOLDER", help="a model of the ecg_siamese experiment")
    add("--out", required=True, type=Path, metavar="DIR", help="a new folder for the new model")
    summary = "copy a model without the patients' ids and pictures that version 0.1 kept in it"
    add = commands.add_parser("clean-model", help=summary, description=summary).add_argument
    add("model", metavar="MODEL", help="the folder of a model or of a run")
    add("--out", required=True, type=Path, metavar="DIR", help="a new folder for the copy")
    for name, summary in _HYDRA.items():
        commands.add_parser(name, help=summary)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    if argv and argv[0] in _HYDRA:
        return importlib.import_module(f"cardio_dl.cli.{argv[0]}").main(argv[1:]) or 0
    parser = _parser()
    options = vars(parser.parse_args(argv))
    if not (command := options.pop("command")):
        parser.print_help()
        return 0
    prepare_process()
    # Starting BLAS's threads takes longer than any of a prediction's products.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        return _run(command, options)
    except (InputError, OSError) as error:
        print(f"cardio-dl: {explained(error) or error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted. The same command resumes.", file=sys.stderr)
        return 130


def _run(command: str, options: dict[str, Any]) -> int:
    from cardio_dl import api

    out = options["out"]
    if command in ("add-class", "clean-model"):
        from cardio_dl.api.models import add_class, clean_model

        model = add_class(**options) if command == "add-class" else clean_model(**options)
        _say(f"Wrote {out}, a model of: {', '.join(model.classes)}.")
        return 0
    rows = api.predict(**options) if command == "predict" else api.segment(**options)
    _summarise(rows)
    return int(any(row["status"] == "error" for row in rows))


def _summarise(rows: Rows) -> None:
    from cardio_dl.api.outputs import account

    # Most files of a study are rejected as a matter of course, so the study speaks for them.
    shown = rows.studies if 0 < len(rows.studies) < len(rows) else rows
    for row in rows:
        if row["status"] == "error":
            named = row["file"] in row["reason"]
            _say(f"error: {'' if named else row['file'] + ': '}{row['reason']}", error=True)
    for row in shown:
        name = row.get("file") or row["study"]
        name += f" (in {row['folder']})" if row.get("folder", "") not in name else ""
        name += f", page {row['page']}" if "page" in row else ""
        if row["status"] == "rejected":
            _say(f"{name}: rejected. {row['reason']}")
        elif row["status"] == "ok" and len(shown) <= _MOST_LISTED:
            label = row.get("label")
            found = f"{label} (probability {row[f'p_{label}']:.2f})" if label else row["output"]
            _say(f"{name}: {found}")
    statuses = [row["status"] for row in shown]
    counts = [f"{statuses.count(s)} {s}" for s in ("ok", "rejected", "error") if s in statuses]
    opening = "" if shown is rows else f"Studies, from {len(rows)} inputs: "
    simulated = any(row.get("simulated") for row in rows)
    origin = " (the model learned from simulated data)" if simulated else ""
    for line in account(rows, f"{opening}{', '.join(counts)}{origin}."):
        _say(line)


def _say(text: str, error: bool = False) -> None:
    """A file's name can hold characters that the terminal lacks, or would obey."""
    stream = sys.stderr if error else sys.stdout
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream)
