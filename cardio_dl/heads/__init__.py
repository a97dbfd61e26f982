"""Heads: scikit-learn classifiers of feature vectors, their search, and how they are stored."""

from typing import Any

from cardio_dl.heads.head import Head


def fit_head(*arguments: Any, **options: Any) -> Head:
    """`search.fit_head`. Only fitting pays for importing scikit-learn."""
    from cardio_dl.heads import search

    return search.fit_head(*arguments, **options)
