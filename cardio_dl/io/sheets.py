"""A printed sheet, saved as JPEG, PNG, TIFF, PDF or DICOM, to an array."""

import threading
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from cardio_dl.errors import InputError, decoding
from cardio_dl.io.clips import file_format, read_clip
from cardio_dl.io.frames import to_bytes
from cardio_dl.io.images import open_image

SHEET_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".pdf", ".bmp", ".webp")

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP")
_KIND, _REMEDY = "a JPEG, PNG, TIFF or unprotected PDF file", "Save the sheet again."
_ENOUGH_PX = 2200  # along the longer side: about 200 dpi
# PDFium may not be used by two threads at once.
_PDFIUM = threading.Lock()


def page_count(path: Path) -> int:
    """That of a PDF or a TIFF. Anything else has one, and so has a file that cannot be read."""
    with suppress(InputError), decoding(path, _KIND, _REMEDY):
        if (content := _pdf_in(path)) is not None:
            import pypdfium2

            with _PDFIUM, pypdfium2.PdfDocument(content) as document:
                return len(document)
        if file_format(path) == "images":
            with open_image(path, ("TIFF",)) as image:
                return getattr(image, "n_frames", 1)
    return 1


def read_sheet(path: Path, page: int | None = None) -> np.ndarray:
    """(height, width, 3) uint8 RGB, upright by its EXIF tag, with transparency as white paper.

    A file of several pages needs `page`, counted from 1.
    """
    if page is None and (pages := page_count(path)) != 1:
        raise InputError(f"{path} has {pages} pages. Save each ECG sheet as a file of its own.")
    with decoding(path, _KIND, _REMEDY):
        if (content := _pdf_in(path)) is not None:
            return _render_pdf(content, (page or 1) - 1)
        if file_format(path) == "dicom":
            return read_clip(path, color=True).frames[0]
        return _decode(path, (page or 1) - 1)


def is_document(path: Path) -> bool:
    with decoding(path, _KIND, _REMEDY):
        return _pdf_in(path) is not None


def _pdf_in(path: Path) -> Path | bytes | None:
    """A PDF, bare or wrapped in DICOM."""
    if (kind := file_format(path)) == "dicom":
        import pydicom

        return pydicom.dcmread(path, force=True, stop_before_pixels=True).get(
            "EncapsulatedDocument"
        )
    return path if kind == "pdf" else None


def _decode(path: Path, page: int) -> np.ndarray:
    with open_image(path, _FORMATS) as image:
        image.seek(page)
        shrink = max(1, max(image.size) // _ENOUGH_PX)
        image.draft("RGB", (max(1, image.width // shrink), max(1, image.height // shrink)))
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F")):
            return np.dstack([to_bytes(np.asarray(image)[None])[0]] * 3)
        if image.has_transparency_data:
            paper = Image.new("RGBA", image.size, "white")
            return np.asarray(Image.alpha_composite(paper, image.convert("RGBA")).convert("RGB"))
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _render_pdf(content: Path | bytes, number: int) -> np.ndarray:
    import pypdfium2

    with _PDFIUM, pypdfium2.PdfDocument(content) as document:
        page = document[number]
        with closing(page.render(scale=1.1 * _ENOUGH_PX / max(page.get_size()))) as bitmap:
            return np.asarray(bitmap.to_pil().convert("RGB"))
