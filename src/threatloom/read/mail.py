"""A saved e-mail: its subject, its body, and the reports attached to it."""

import email.policy
import re
from collections.abc import Callable, Iterator
from email.errors import MessageError
from email.message import EmailMessage
from pathlib import PurePath

from threatloom.read.document import Document
from threatloom.read.limits import MAX_ATTACHMENTS, MAX_MARKUP_BYTES, Unreadable, check_size
from threatloom.read.markup import lines_of, parse, text_of
from threatloom.read.metadata import parse_date
from threatloom.read.plain import decode, read_plain
from threatloom.read.tlp import LABEL

Reader = Callable[[bytes, str], Document]
_ATTACHED = (".pdf", ".docx", ".txt", ".md", ".csv", ".html", ".htm")
_LOCKED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")


def _leaves(part: EmailMessage) -> Iterator[EmailMessage]:
    """The parts with content, those of forwarded mail too; of alternatives, the richest."""
    if part.get_content_type() in _LOCKED:
        raise Unreadable("is encrypted or sealed; save a decrypted copy.")
    if not part.is_multipart():
        yield part
        return
    children = [child for child in part.get_payload() if isinstance(child, EmailMessage)]
    if part.get_content_subtype() == "alternative":
        readable = [
            c for c in children if c.is_multipart() or c.get_content_subtype() in ("plain", "html")
        ]
        children = readable[-1:]
    for child in children:
        yield from _leaves(child)


def _body(part: EmailMessage, content: bytes) -> Document:
    check_size(len(content), MAX_MARKUP_BYTES)
    text = part.get_content() if part.get_content_charset() else decode(content)
    if part.get_content_subtype() == "html":
        return Document(text_of(line for line in lines_of(parse(text)) if line.place != "hidden"))
    text = re.sub(r"(?m)^(?:> ?)+", "", text)
    if str(part.get_param("format")).lower() == "flowed":
        text = re.sub(
            r"(?<!^--) \r?\n", "" if part.get_param("delsp") == "yes" else " ", text, flags=re.M
        )
    return read_plain(text)


def _read_part(part: EmailMessage, read: Reader) -> Document:
    name, content = part.get_filename(), part.get_payload(decode=True)
    if not isinstance(content, bytes) or not content.strip():
        return Document("")
    if not name and part.get_content_type() in ("text/plain", "text/html"):
        return _body(part, content)
    suffix = ".pdf" if part.get_content_subtype() == "pdf" else PurePath(name or "").suffix.lower()
    name = name or part.get_content_type()
    if suffix not in _ATTACHED:
        quiet = part.get_content_maintype() == "image" or "signature" in part.get_content_type()
        return Document("", warnings=() if quiet else (f"the attachment {name} was not read.",))
    try:
        attached = read(content, ".txt" if suffix == ".csv" else suffix)
    except Unreadable as error:
        return Document("", incomplete=(f"the attachment {name} {error}",))
    return Document(
        attached.text,
        margins=attached.margins,
        warnings=attached.warnings,
        incomplete=tuple(f"the attachment {name}: {gap}" for gap in attached.incomplete),
    )


def read_mail(data: bytes, read: Reader) -> Document:
    """`read` reads an attachment. Routing headers are left out: they are not the report's."""
    try:
        message = email.message_from_bytes(
            data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=email.policy.default
        )
        leaves = list(_leaves(message))
        if len(leaves) > MAX_ATTACHMENTS:
            raise Unreadable(f"has more than {MAX_ATTACHMENTS} parts; save the reports apart.")
        parts = [_read_part(leaf, read) for leaf in leaves]
        subject = " ".join(str(message.get("Subject", "")).split())
        senders = getattr(message["From"], "addresses", ())
        date = parse_date(str(message.get("Date", "")))
        marks = [f"TLP:{mark}" for mark in message.get_all("X-TLP", [])]
        cut_short = any("CloseBoundary" in type(defect).__name__ for defect in message.defects)
    except (
        MessageError,
        LookupError,
        ValueError,
        AttributeError,
        TypeError,
        RecursionError,
    ) as error:
        raise Unreadable("is not a well-formed e-mail; save it again as .eml.") from error
    marks += [label[0] for label in LABEL.finditer(subject) if label[0].isupper()]
    return Document(
        "\n\n".join(filter(None, [subject, *(part.text.strip() for part in parts)])),
        margins=(*marks, *(line for part in parts for line in part.margins)),
        title=subject or None,
        date=date,
        publisher=(senders[0].display_name or senders[0].domain or None) if senders else None,
        warnings=tuple(note for part in parts for note in part.warnings),
        incomplete=tuple(gap for part in parts for gap in part.incomplete)
        + (("is truncated: its last part has no end.",) if cut_short else ()),
    )
