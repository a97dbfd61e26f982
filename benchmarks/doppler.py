"""Texture features beside mahotas, and the level set beside scikit-image's."""

from collections.abc import Iterator
from pathlib import Path

from mahotas.features import haralick
from skimage.segmentation import chan_vese

from benchmarks.harness import Timing, compare
from cardio_dl.doppler.frames import preprocess
from cardio_dl.doppler.level_set import segment
from cardio_dl.doppler.reading import read_doppler
from cardio_dl.doppler.texture import texture_features


def cases(data: Path) -> Iterator[Timing]:
    clip = read_doppler(data / "clips" / "dicom" / "US-PAL-8-10x-echo")
    frames = [preprocess(frame, clip.sector) for frame in clip.frames]
    images = [image for image, _ in frames] * 10
    yield compare(
        work="19 texture features of 100 real frames, 224 px, four directions",
        beside="mahotas's 13 Haralick features",
        ours=lambda: [texture_features(image) for image in images],
        theirs=lambda: [haralick(image, return_mean=True) for image in images],
        target=2,
        repeats=7,
    )
    yield compare(
        work="Fuzzy c-means and level set on 3 real frames, 224 px",
        beside="scikit-image's Chan-Vese level set, each to its own stopping rule",
        ours=lambda: [segment(image, region) for image, region in frames[:3]],
        theirs=lambda: [chan_vese(image) for image, _ in frames[:3]],
        target=2,
    )
