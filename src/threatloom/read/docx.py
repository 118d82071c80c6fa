"""Word documents, with their tables, text boxes and notes, and tracked changes accepted."""

import io
import zipfile
import zlib
from collections.abc import Iterator

import docx
from docx.opc.exceptions import OpcError
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from lxml import etree
from lxml.etree import _Element as Element

from threatloom.read.document import CELL_BREAK, Document
from threatloom.read.limits import MAX_MARKUP_BYTES, MAX_UNPACKED_BYTES, Unreadable, check_size
from threatloom.read.running import without_running_lines

_PARAGRAPH, _ROW, _CELL, _BOX = map(qn, ("w:p", "w:tr", "w:tc", "w:txbxContent"))
_CHARACTERS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
# A drawing's fallback repeats its text; a paragraph's properties hold tab stops, not tabs.
_UNREAD = {
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
    *map(qn, ("w:del", "w:moveFrom", "w:pPr")),
}
_DAMAGE = (zipfile.BadZipFile, zlib.error, etree.LxmlError, EOFError, NotImplementedError)


def _nearest(element: Element, *tags: str) -> Iterator[Element]:
    """The outermost descendants with one of the tags."""
    for child in element:
        if child.tag in tags:
            yield child
        elif child.tag not in _UNREAD:
            yield from _nearest(child, *tags)


def _lines(container: Element) -> Iterator[str]:
    for block in _nearest(container, _PARAGRAPH, _ROW):
        if block.tag == _ROW:
            cells = [list(_lines(cell)) for cell in _nearest(block, _CELL)]
            if len(cells) == 1 or any(CELL_BREAK in line for cell in cells for line in cell):
                yield from (line for cell in cells for line in cell)  # a frame, not data
            elif any(cells):
                if sum(map(bool, cells)) < len(cells) / 3:  # a grid that only positions text
                    cells = list(filter(None, cells))
                yield CELL_BREAK.join(" ".join(cell) for cell in cells).strip()
            continue
        parts = list(_nearest(block, qn("w:t"), _BOX, *_CHARACTERS))
        text = "".join(_CHARACTERS.get(p.tag, p.text or "") for p in parts if p.tag != _BOX)
        yield from filter(None, map(str.strip, text.split("\n")))
        for box in (part for part in parts if part.tag == _BOX):
            yield from _lines(box)


def _sections(body: Element) -> list[list[str]]:
    """A document converted from PDF has a section a page, with its header as ordinary text."""
    sections: list[list[str]] = [[]]
    for block in list(body):
        holder = etree.Element("block")
        holder.append(block)
        sections[-1] += _lines(holder)
        if block.find(f"{qn('w:pPr')}/{qn('w:sectPr')}") is not None:
            sections.append([])
    return sections


def _check_package(data: bytes) -> None:
    entries = zipfile.ZipFile(io.BytesIO(data)).infolist()
    check_size(sum(entry.file_size for entry in entries), MAX_UNPACKED_BYTES, "unpacks to")
    markup = sum(entry.file_size for entry in entries if entry.filename.endswith((".xml", ".rels")))
    check_size(markup, MAX_MARKUP_BYTES, "has text and formatting")
    if any(entry.flag_bits & 1 for entry in entries):
        raise Unreadable("is an encrypted archive; unpack it first.")


def read_docx(data: bytes) -> Document:
    try:
        _check_package(data)
        document = docx.Document(io.BytesIO(data))
        title = document.core_properties.title
        sections = _sections(document.element.body)
        parts: dict[str, list[str]] = {"header": [], "footer": [], "footnotes": [], "endnotes": []}
        for link in document.part.rels.values():
            kind = link.reltype.rpartition("/")[2]
            if kind in parts and not link.is_external:
                parts[kind] += _lines(parse_xml(link.target_part.blob))
    except (*_DAMAGE, RecursionError) as error:
        raise Unreadable("is truncated or damaged; fetch or save it again.") from error
    except (OpcError, KeyError, ValueError, AttributeError, TypeError) as error:
        raise Unreadable(
            "is an archive but not a Word document; save it as DOCX or PDF."
        ) from error
    sections, margins = without_running_lines(sections)
    lines = [line for section in sections for line in section]
    return Document(
        "\n".join(lines + parts["footnotes"] + parts["endnotes"]),
        margins=(*parts["header"], *parts["footer"], *margins),
        title=title if title and title != "Word Document" else None,  # python-docx's stand-in
    )
