"""Scanned pages, through Tesseract."""

import importlib.util
import shutil

import pypdfium2
import pypdfium2.raw as pdfium

from threatloom.read.limits import Unreadable
from threatloom.read.runs import Run

_SCALE = 300 / 72  # the resolution that Tesseract is trained for
_LONGEST_SIDE = 5_000  # pixels
_SECONDS_A_PAGE = 120
_OUTLINES = 300  # drawn shapes, on a page whose letters were turned into curves


def is_available() -> bool:
    return bool(importlib.util.find_spec("pytesseract") and shutil.which("tesseract"))


def is_picture(page: pypdfium2.PdfPage) -> bool:
    """Whether images cover a third of the page, or it is drawn in many shapes."""
    covered = shapes = 0.0
    for item in page.get_objects():
        if item.type == pdfium.FPDF_PAGEOBJ_IMAGE or item.type == pdfium.FPDF_PAGEOBJ_FORM:
            left, bottom, right, top = item.get_bounds()
            covered += (right - left) * (top - bottom)
        shapes += item.type == pdfium.FPDF_PAGEOBJ_PATH
    return bool(covered > page.get_width() * page.get_height() / 3 or shapes > _OUTLINES)


def recognise(page: pypdfium2.PdfPage) -> list[Run]:
    """A run for each line that Tesseract finds."""
    import pytesseract

    scale = min(_SCALE, _LONGEST_SIDE / max(*page.get_size(), 1))
    image = page.render(scale=scale, grayscale=True).to_pil()
    try:
        found = pytesseract.image_to_data(image, "eng", output_type="dict", timeout=_SECONDS_A_PAGE)
    except (RuntimeError, OSError) as error:
        raise Unreadable(f"Tesseract failed: {error}") from error
    runs: list[Run] = []
    for index, level in enumerate(found.get("level", ())):
        left, top, width, height = (
            found[key][index] / scale for key in ("left", "top", "width", "height")
        )
        if level == 4:  # a line; its words follow. Its box hugs the ink, unlike a font's.
            runs.append(Run(left, top - height / 5, left + width, top + height * 1.2, order=index))
        elif level == 5:
            runs[-1].text = f"{runs[-1].text} {found['text'][index]}".strip()
    return [run for run in runs if run.text]
