"""What the pipelines share that end in a head."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cardio_dl.core.pipeline import Pipeline
from cardio_dl.heads.head import Head


@dataclass(kw_only=True)
class WithHeads(Pipeline):
    """Its fitted `heads`, whose names start with `head`, are saved and loaded with it."""

    heads: dict[str, Head] = field(default_factory=dict, init=False)

    def keeps(self) -> str:
        return any(head.keeps_rows for head in self.heads.values()) * (
            "Its head keeps training rows: the features and class of single training samples, "
            "without ids. Share it only where you could share such a table."
        )

    def save(self, folder: Path) -> None:
        super().save(folder)
        for name, head in self.heads.items():
            head.save(folder / name)

    def load(self, folder: Path) -> None:
        super().load(folder)
        self.heads = {path.name: Head.load(path) for path in folder.glob("head*/")}


@dataclass(kw_only=True)
class HeadPipeline(WithHeads):
    """`head` is a `HeadSettings`. The fitted `heads` go by their folders, named `head*`."""

    head: dict[str, Any]

    def fit_head(self, name: str, settings: dict[str, Any], *arguments: Any) -> Head:
        """Keep what `search.fit_head` gives. Only fitting pays for importing scikit-learn."""
        from cardio_dl.heads.search import fit_head

        self.heads[name] = fit_head(settings, *arguments)
        return self.heads[name]
