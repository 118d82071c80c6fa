"""PDF, through PDFium: text in reading order, page by page, without running headers."""

import re
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from threading import Lock

import pypdfium2
import pypdfium2.raw as pdfium

from threatloom.read import limits, ocr
from threatloom.read.document import CELL_BREAK, INDICATOR_LIKE, Document, page_list
from threatloom.read.glyphs import find_ligatures
from threatloom.read.layout import levels, rows_of
from threatloom.read.limits import Unreadable, check_length
from threatloom.read.metadata import find_publisher
from threatloom.read.paragraphs import write_pages
from threatloom.read.running import article_end, running_lines
from threatloom.read.runs import Run, runs_of
from threatloom.read.tlp import LABEL

_PDFIUM = Lock()  # it is not thread-safe, even across documents
_FEWEST_CHARACTERS = 20  # on a page that has text of its own
_NOT_A_TITLE = re.compile(r"(?i)^(?:microsoft \w+ -|untitled|powerpoint|document\d*$)|\.\w{3,4}$")


@dataclass
class _Notes:
    margins: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    incomplete: list[str] = field(default_factory=list)


def _open(data: bytes, is_whole: bool) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise Unreadable("is encrypted; save a copy without the password.") from error
        cause = "damaged, or has no pages" if is_whole else "truncated"
        raise Unreadable(f"is {cause}; fetch or save it again.") from error


def _read_pages(document: pypdfium2.PdfDocument, notes: _Notes) -> list[list[Run]]:
    pages: list[list[Run]] = []
    sideways, failed, characters = [], [], 0
    for index in range(len(document)):
        try:
            with closing(document[index]) as page, closing(page.get_textpage()) as text:
                characters += text.count_chars()
                check_length(characters)
                runs, turned = runs_of(text)
        except pypdfium2.PdfiumError:
            runs, turned = [], Run(0, 0, 0, 0)
            failed.append(index + 1)
        pages.append(runs)
        sideways.append(turned)
    if failed:
        notes.incomplete.append(f"{page_list(failed)}: damaged, and not read.")
    ligatures = find_ligatures(word for page in pages for run in page for word in run.words())
    for run in (*sideways, *(run for page in pages for run in page)):
        run.spell(ligatures)
    if ligatures:
        read_as = ", ".join(sorted(set(ligatures.values())))
        notes.warnings.append(f"its ligatures are damaged; {read_as} were restored from context.")
    pages = [[run for run in page if run.text] for page in pages]
    texts = [run.text for run in sideways]
    for page, turned_text in zip(pages, texts, strict=True):
        if turned_text and (texts.count(turned_text) > 1 or LABEL.fullmatch(turned_text)):
            notes.margins.append(turned_text)  # a watermark
        elif turned_text:
            bottom = max((run.bottom for run in page), default=0)
            page.append(Run(0, bottom + 20, 1, bottom + 30, turned_text, len(page)))
    return pages


def _drop_running(pages: Sequence[Sequence[Run]], notes: _Notes) -> list[list[Run]]:
    lines = [levels(page) for page in pages]
    texts = [[CELL_BREAK.join(run.text for run in line) for line in page] for page in lines]
    kept: list[list[Run]] = []
    for page, page_texts, running in zip(lines, texts, running_lines(texts), strict=True):
        if not kept and page:  # the title is often the running header, in larger type
            tallest = max(line[0].height for line in page)
            running = {i for i in running if page[i][0].height < max(tallest, 18)}
        notes.margins += [page_texts[index] for index in sorted(running)]
        kept.append([run for i, line in enumerate(page) if i not in running for run in line])
    return kept


def _read_scans(document: pypdfium2.PdfDocument, pages: list[list[Run]], notes: _Notes) -> None:
    scans = []
    for index, runs in enumerate(pages):
        if sum(len(run.text) for run in runs) < _FEWEST_CHARACTERS:
            with suppress(pypdfium2.PdfiumError), closing(document[index]) as page:
                scans += [index] * ocr.is_picture(page)
    if not scans:
        return
    if not ocr.is_available():
        notes.incomplete.append(
            f"{page_list(index + 1 for index in scans)}: scanned, with no text; to read scans, "
            "install Tesseract and the ocr extra."
        )
        return
    done: dict[int, list[Run]] = {}
    cause = f"past the limit of {limits.MAX_OCR_PAGES} scanned pages"
    try:
        for index in scans[: limits.MAX_OCR_PAGES]:
            with closing(document[index]) as page:
                done[index] = ocr.recognise(page)
    except (Unreadable, pypdfium2.PdfiumError) as error:
        cause = str(error).rstrip(".")
    for index, runs in zip(done, _drop_running(list(done.values()), notes), strict=True):
        pages[index] = runs or pages[index]
    if read := [index + 1 for index, runs in done.items() if runs]:
        notes.warnings.append(f"{page_list(read)}: read by OCR; check indicators against the page.")
    if unread := [index + 1 for index in scans if index not in done]:
        notes.incomplete.append(f"{page_list(unread)}: scanned, and not read: {cause}.")


def _title(stated: str, first_page: Sequence[Run]) -> str | None:
    """The file's own, unless a program made it up; else the largest type on the first page."""
    if len(stated.split()) > 1 and not _NOT_A_TITLE.search(stated):
        return " ".join(stated.split(CELL_BREAK)[0].split())
    runs = [run for run in first_page if len(run.text) > 3 and not LABEL.search(run.text)]
    heights = sorted(run.height for run in runs)
    if not runs or heights[-1] < 1.15 * heights[0]:
        return None
    title = " ".join(run.text for run in runs if run.height > 0.9 * heights[-1])
    return title if len(title) <= 200 else None


def _drop_menu(page: Sequence[Run]) -> list[Run]:
    """A printed web page starts with rows of short links, above its title."""
    lines = levels(page)
    title = max(range(len(lines)), key=lambda index: lines[index][0].height, default=0)

    def is_menu(line: Sequence[Run]) -> bool:
        text = " ".join(run.text for run in line)
        return len(line) >= 3 and not re.search(r"[\d.:]", text) and not INDICATOR_LIKE.search(text)

    return [run for i, line in enumerate(lines) if i >= title or not is_menu(line) for run in line]


def read_pdf(data: bytes) -> Document:
    notes, is_whole = _Notes(), b"%%EOF" in data[-4096:].rstrip(b"\0") or data.endswith(b"\0")
    with _PDFIUM, closing(_open(data, is_whole)) as document:
        if len(document) > limits.MAX_PAGES:
            raise Unreadable(f"has more than the limit of {limits.MAX_PAGES:,} pages; split it.")
        pages = _drop_running(_read_pages(document, notes), notes)
        _read_scans(document, pages, notes)
        try:
            stated = document.get_metadata_value("Title")
        except UnicodeError:
            stated = ""
    if not is_whole:
        notes.incomplete.append("is truncated, so pages may be missing; fetch it again.")
    pages[0] = _drop_menu(pages[0])
    text, starts, warnings = write_pages([list(rows_of(page)) for page in pages])
    margins, lines = tuple(dict.fromkeys(notes.margins)), text.split("\n")
    end = article_end(lines)
    article = "\n".join(lines[:end])
    return Document(
        article,
        tuple(min(start, len(article)) for start in starts),
        (*margins, *filter(LABEL.search, lines[end:])),
        title=_title(stated, pages[0]),
        publisher=find_publisher(text, margins),
        warnings=(*notes.warnings, *warnings),
        incomplete=tuple(notes.incomplete),
    )
