"""The AHA segments that the apical views show, and the arteries that usually feed them."""

from enum import IntEnum, StrEnum


class View(StrEnum):
    A4C = "a4c"
    A2C = "a2c"


class Segment(IntEnum):
    """Values are the numbers of the 17-segment model."""

    BASAL_ANTERIOR = 1
    BASAL_INFEROSEPTAL = 3
    BASAL_INFERIOR = 4
    BASAL_ANTEROLATERAL = 6
    MID_ANTERIOR = 7
    MID_INFEROSEPTAL = 9
    MID_INFERIOR = 10
    MID_ANTEROLATERAL = 12
    APICAL_ANTERIOR = 13
    APICAL_SEPTAL = 14
    APICAL_INFERIOR = 15
    APICAL_LATERAL = 16

    @property
    def key(self) -> str:
        """The name in tables and measurements, such as `apical_septal`."""
        return self.name.lower()

    @property
    def territory(self) -> str:
        """The coronary artery that usually supplies the segment."""
        if self in (3, 4, 9, 10, 15):
            return "RCA"
        return "LCX" if self in (6, 12, 16) else "LAD"


# With the apex on top: from the base on the image's left, over the apex, to the base on its right.
SEGMENTS: dict[View, tuple[Segment, ...]] = {
    View.A4C: tuple(map(Segment, (3, 9, 14, 16, 12, 6))),
    View.A2C: tuple(map(Segment, (4, 10, 15, 13, 7, 1))),
}
