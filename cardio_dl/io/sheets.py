"""A printed sheet, saved as JPEG, PNG, TIFF or PDF, to a grey array."""

import threading
import warnings
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from cardio_dl.errors import InputError
from cardio_dl.io.frames import MAX_FRAME_PIXELS, check_size, to_bytes

SHEET_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".pdf", ".bmp", ".webp")

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP")
_ENOUGH_PX = 2200  # along the longer side: about 200 dpi
# Neither PDFium nor `catch_warnings` may be used by two threads at once.
_PDFIUM, _WARNINGS = threading.Lock(), threading.Lock()


def read_sheet(path: Path) -> np.ndarray:
    """(height, width) uint8 luma, upright by its EXIF tag, with transparency as white paper."""
    try:
        with path.open("rb") as file:
            is_pdf = file.read(5) == b"%PDF-"
        return _render_pdf(path) if is_pdf else _decode(path)
    except Image.DecompressionBombError:
        raise InputError(
            f"{path} is past the limit of {MAX_FRAME_PIXELS:,} pixels. Save it at 200 to 600 dpi."
        ) from None
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{path} cannot be opened ({error.strerror}). Check the path.") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise InputError(
            f"{path} is damaged, or is not a JPEG, PNG, TIFF or PDF file. Save the sheet again."
        ) from error


def _decode(path: Path) -> np.ndarray:
    with (
        _WARNINGS,
        warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
    ):
        image = Image.open(path, formats=_FORMATS)
    with image:
        check_size(path, 1, image.height, image.width)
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

    try:
        with _PDFIUM, pypdfium2.PdfDocument(path) as document:
            _require_one_page(path, len(document))
            page = document[0]
            scale = 1.1 * _ENOUGH_PX / max(page.get_size())
            with closing(page.render(scale=scale, grayscale=True)) as bitmap:
                return np.asarray(bitmap.to_pil().convert("L"))
    except pypdfium2.PdfiumError as error:
        raise InputError(
            f"{path} is a damaged or password-protected PDF. Save the sheet again, unprotected."
        ) from error


def _require_one_page(path: Path, pages: int) -> None:
    if pages != 1:
        raise InputError(f"{path} has {pages} pages. Save each ECG sheet as a file of its own.")
