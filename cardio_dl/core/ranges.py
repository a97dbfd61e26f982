"""The check of a numeric setting."""

from cardio_dl.errors import InputError


def check_range(name: str, value: object, low: int, high: int, whole: bool = True) -> None:
    """Raise `InputError` unless the setting `name` is a number from `low` to `high`."""
    if not isinstance(value, int if whole else int | float) or not low <= value <= high:
        kind = "whole number" if whole else "number"
        raise InputError(f"{name}={value} must be a {kind} from {low} to {high}.")
