"""A network that says what a clip shows, which way round it lies, and where the ventricle is."""

from dataclasses import dataclass
from functools import cache

from cardio_dl.cohorts.cohort import Cohort, Sample
from cardio_dl.cohorts.segments import View
from cardio_dl.core.model_folder import load_model
from cardio_dl.core.network import Network
from cardio_dl.core.pipeline import Prediction
from cardio_dl.echo.anatomy.sighting import CLASSES, PREVIEWS, sight
from cardio_dl.errors import InputError
from cardio_dl.io.clips import read_clip
from cardio_dl.training.pipeline import NetworkPipeline
from cardio_dl.training.workspace import Workspace
from cardio_dl.ultrasound.sector import find_sector

SHIPPED = "echo-views"


@dataclass(kw_only=True)
class Finder(NetworkPipeline):
    """Its network maps `network_input`s to a logit for each of CLASSES and then, flattened, for
    each pixel of the ventricle at MAP_SIZE. Its verdict is the view: `a4c`, `a2c` or `other`."""

    module = "cardio_dl.echo.anatomy.finder_module.FinderModule"

    def fit(self, cohort: Cohort, workspace: Workspace) -> float | None:
        from cardio_dl.echo.anatomy.screens import Screens

        return self.fit_network(self.select(cohort), Screens, workspace, num_classes=len(CLASSES))[
            1
        ]

    def predict(self, sample: Sample) -> Prediction:
        clip = read_clip(sample.path, previews=PREVIEWS)
        found = sight(self.graphs["network"], clip, find_sector(clip.frames))
        apical = {view.value: found.probabilities[view] for view in View}
        return Prediction(
            apical | {"other": max(1 - sum(apical.values()), 0)},
            {"mirrored": 1 in found.flip, "apex_down": 0 in found.flip},
        )


@cache
def finder_network(model: str | None = None) -> Network:
    """That of a model which `experiment=heart_finder` made, by default the shipped one."""
    if not isinstance(finder := load_model(model or SHIPPED).pipeline, Finder):
        raise InputError(f"finder={model} is no heart finder. Train experiment=heart_finder.")
    return finder.graphs["network"]
