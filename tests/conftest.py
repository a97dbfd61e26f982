import os
from pathlib import Path

import pytest

os.environ["WANDB_MODE"] = "offline"


@pytest.fixture(scope="session")
def real_data():
    """`real_data("hmcqu")` is that set's folder under $CARDIO_DATA. The test skips without it."""

    def find(name):
        folder = Path(os.environ.get("CARDIO_DATA", "~/.cache/cardio-data")).expanduser() / name
        if not folder.is_dir():
            pytest.skip(f"{folder} is absent")
        return folder

    return find


def pytest_collection_modifyitems(items):
    """The longest tests go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.name != "test_readme.py")
