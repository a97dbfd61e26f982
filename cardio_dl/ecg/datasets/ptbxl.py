"""PTB-XL as PhysioNet gives it: 12-lead records with cardiologists' overlapping statements."""

import re
from pathlib import Path

from cardio_dl.cohorts import cells
from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.errors import InputError
from cardio_dl.io.tables import read_rows

CREDIT = "PTB-XL (Wagner et al. 2020), labelled by its cardiologists. CC BY 4.0."
CLASSES = ("mi", "abnormal", "normal")
_SUPERCLASSES = ("NORM", "MI", "STTC", "CD", "HYP")
_TERRITORIES = {"AMI": "anterior", "IMI": "inferior", "LMI": "lateral"}
_ORDINARY_RHYTHMS, _EXTRA_BEATS = {"SR", "SARRH"}, {"PVC", "PAC", "PRC(S)"}
_DATABASE = "ptbxl_database.csv"


def load(root: Path) -> Cohort:
    """The published folds 1 to 10 are folds 0 to 9 of `split.published`.

    A record is `mi` if any statement is of infarction, and `normal` if it is NORM alone, in sinus
    rhythm at a normal rate. One without a diagnostic statement is left out, as in the benchmark.
    """
    if not (database := max([*root.glob(_DATABASE), *root.glob(f"*/{_DATABASE}")], default=None)):
        raise InputError(f"{root} has no {_DATABASE}. Set data.root to the folder of PTB-XL.")
    statements = read_rows(database.with_name("scp_statements.csv"), ["diagnostic_class"], "code")
    known = {row["code"]: row for row in statements}
    samples = []
    for row in read_rows(database, ["ecg_id", "patient_id", "scp_codes"]):
        with cells.at_row(database, row.number):
            codes = set(re.findall(r"'([^']+)'", row["scp_codes"]))
            if unknown := codes - known.keys():
                raise InputError(f"{min(unknown)} is not in scp_statements.csv. Download it again.")
            if not (found := {known[code]["diagnostic_class"] for code in codes} - {""}):
                continue
            files = [database.parent / f"{row[n]}.hea" for n in ("filename_lr", "filename_hr")]
            if not (path := next(filter(Path.is_file, files), None)):
                raise InputError(f"{files[0]} is missing. Download it, or delete the row.")
            fold = cells.read_whole(row["strat_fold"], "the fold", 1) - 1
        subclasses = {known[code]["diagnostic_subclass"] for code in codes}
        rhythms = {code for code in codes if known[code]["rhythm"] or code in _EXTRA_BEATS}
        findings = {f"finding_{name.lower()}": name in found for name in _SUPERCLASSES}
        findings |= {f"territory_{name}": code in subclasses for code, name in _TERRITORIES.items()}
        normal = found == {"NORM"} and rhythms <= _ORDINARY_RHYTHMS
        label = "mi" if "MI" in found else "normal" if normal else "abnormal"
        patient = cells.key(row["patient_id"])
        samples.append(Sample(row["ecg_id"], patient, path, label, fold=fold, findings=findings))
    return Cohort("ptbxl", tuple(samples), CLASSES, CREDIT)
