"""Which reader a file gets. Content decides where it can, since downloads are often misnamed."""

import re

from threatloom.read.document import Document
from threatloom.read.limits import MAX_CHARACTERS, Unreadable, check_length, check_size
from threatloom.read.plain import decode, read_plain

_HTML = (".html", ".htm", ".xhtml")
_MARKDOWN = (".md", ".markdown")
SUFFIXES = (".pdf", ".docx", *_HTML, *_MARKDOWN, ".txt", ".text", ".eml")

_PDF_START = re.compile(rb"(?:\A|[\r\n])(?:\xef\xbb\xbf)?\s*%PDF-\d")
_HTML_START = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*|<!--[^>]*>\s*)*<(?:!doctype html|html|head|body)\b",
    re.IGNORECASE,
)
_MAIL_START = re.compile(rb"(?:[\w-]+:.*\n(?:[ \t].*\n)*)+?(?:MIME-Version|Message-ID):", re.I)
_JSON_START = re.compile(r'[\ufeff\s\[]*\{\s*"')
_GRAPH_FIELDS = (r'"format"\s*:\s*\d', r'"id"\s*:\s*"report-[0-9a-f]+"')
_OFFICE = b"\xd0\xcf\x11\xe0"
_REFUSED = {
    _OFFICE: "is an old Office or Outlook file; save it as DOCX, PDF or .eml.",
    b"{\\rtf": "is RTF; save it as DOCX or PDF.",
    b"\x1f\x8b": "is compressed; unpack it first.",
    b"7z\xbc\xaf": "is an archive; unpack it first.",
    b"Rar!\x1a": "is an archive; unpack it first.",
    b"\x89PNG": "is an image; save it as PDF to have it read by OCR.",
    b"\xff\xd8\xff": "is an image; save it as PDF to have it read by OCR.",
}


def read_bytes(data: bytes, suffix: str) -> Document:
    """Raises `Unreadable`. Each reader is imported only when it is needed."""
    check_size(len(data))
    suffix, head = suffix.lower(), data[:8192]
    if not data:
        raise Unreadable("is empty.")
    if data.startswith(_OFFICE) and "EncryptedPackage".encode("utf-16-le") in data:
        raise Unreadable("is encrypted; save a copy without the password.")
    if refusal := next((why for start, why in _REFUSED.items() if data.startswith(start)), None):
        raise Unreadable(refusal)
    if data.startswith(b"%PDF-") or (suffix in (".pdf", "") and _PDF_START.search(head[:1024])):
        from threatloom.read.pdf import read_pdf

        return read_pdf(data)
    if data.startswith(b"PK\x03\x04"):
        from threatloom.read.docx import read_docx

        return read_docx(data)
    if suffix in (".pdf", ".docx"):
        found = "a web page" if _HTML_START.match(head) else "something else"
        raise Unreadable(f"is not a {suffix[1:].upper()} file but {found}; fetch or save it again.")
    if suffix == ".eml" or (suffix not in SUFFIXES and _MAIL_START.match(head)):
        from threatloom.read.mail import read_mail

        return read_mail(data, read_bytes)
    if suffix in _HTML or (suffix not in _MARKDOWN and _HTML_START.match(head)):
        from threatloom.read.html import read_html

        return read_html(data)
    if len(data) > 4 * MAX_CHARACTERS:
        check_length(len(data))
    text = decode(data)
    if _JSON_START.match(text) and all(re.search(field, text) for field in _GRAPH_FIELDS):
        raise Unreadable(
            "is a saved Threatloom graph, not a report; use `threatloom rerun` to run stages "
            "on it again, or `threatloom export` to convert it."
        )
    if suffix in _MARKDOWN:
        from threatloom.read.markdown import read_markdown

        return read_markdown(text)
    return read_plain(text)
