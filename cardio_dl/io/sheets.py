"""A printed sheet, saved as JPEG, PNG, TIFF or PDF, to a grey array."""

import threading
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from cardio_dl.errors import InputError, decoding
from cardio_dl.io.clips import file_format
from cardio_dl.io.frames import to_bytes
from cardio_dl.io.images import open_image

SHEET_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".pdf", ".bmp", ".webp")

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP")
_ENOUGH_PX = 2200  # along the longer side: about 200 dpi
# PDFium may not be used by two threads at once.
_PDFIUM = threading.Lock()


def read_sheet(path: Path) -> np.ndarray:
    """(height, width) uint8 luma, upright by its EXIF tag, with transparency as white paper."""
    is_pdf = file_format(path) == "pdf"
    with decoding(path, "a JPEG, PNG, TIFF or unprotected PDF file", "Save the sheet again."):
        return _render_pdf(path) if is_pdf else _decode(path)


def _decode(path: Path) -> np.ndarray:
    with open_image(path, _FORMATS) as image:
        if image.format == "TIFF":
            _require_one_page(path, getattr(image, "n_frames", 1))
        shrink = max(1, max(image.size) // _ENOUGH_PX)
        image.draft("L", (max(1, image.width // shrink), max(1, image.height // shrink)))
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F")):
            return to_bytes(np.asarray(image)[None])[0]
        if image.has_transparency_data:
            paper = Image.new("RGBA", image.size, "white")
            return np.asarray(Image.alpha_composite(paper, image.convert("RGBA")).convert("L"))
        return np.asarray(image if image.mode == "L" else image.convert("L"))


def _render_pdf(path: Path) -> np.ndarray:
    import pypdfium2

    with _PDFIUM, pypdfium2.PdfDocument(path) as document:
        _require_one_page(path, len(document))
        page = document[0]
        scale = 1.1 * _ENOUGH_PX / max(page.get_size())
        with closing(page.render(scale=scale, grayscale=True)) as bitmap:
            return np.asarray(bitmap.to_pil().convert("L"))


def _require_one_page(path: Path, pages: int) -> None:
    if pages != 1:
        raise InputError(f"{path} has {pages} pages. Save each ECG sheet as a file of its own.")
