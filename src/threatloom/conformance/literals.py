"""The report's words as typed literals. Nothing is added: "March 2017" is never given a day."""

import re
from collections.abc import Sequence
from datetime import datetime

from threatloom.conformance.triples import RDF, RDFS, XSD, Literal

_ANY = float("inf")
_INTEGERS = {
    "integer": (-_ANY, _ANY),
    "nonNegativeInteger": (0, _ANY),
    "positiveInteger": (1, _ANY),
    "nonPositiveInteger": (-_ANY, 0),
    "negativeInteger": (-_ANY, -1),
    **{
        name: bounds
        for size, bits in (("Byte", 8), ("Short", 16), ("Int", 32), ("Long", 64))
        for name, bounds in (
            (size.lower(), (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)),
            (f"unsigned{size}", (0, 2**bits - 1)),
        )
    },
}
_NUMBER = re.compile(r"[+-]?([0-9]{1,30}|[0-9]{1,3}(,[0-9]{3}){1,9})(?P<fraction>\.[0-9]{1,30})?")
# How a report may write a date, and how much of its ISO form the datatype takes.
_CALENDAR = {
    "date": (("%Y-%m-%d", "%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y"), 10),
    "gYearMonth": (("%Y-%m", "%B %Y", "%b %Y"), 7),
    "gYear": (("%Y",), 4),
}
_DATE_FILLER = re.compile(r"(?<=[0-9])(st|nd|rd|th)\b|\bof\b|(?<=\bsep)t\b|[.,]", re.IGNORECASE)
_PATTERNS = {
    "hexBinary": r"([0-9a-fA-F]{2})+",
    "base64Binary": r"([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?",
    "anyURI": r"[A-Za-z][A-Za-z0-9+.-]*:\S+",
    "normalizedString": r"[^\t\r\n]*",
    "token": r"\S+( \S+)*",
}
_STRINGS = (XSD + "string", RDFS + "Literal", RDF + "PlainLiteral")


def _date(text: str, name: str) -> str | None:
    forms, length = _CALENDAR[name]
    words = " ".join(_DATE_FILLER.sub(" ", text).split())
    for form in forms:
        try:
            return datetime.strptime(words, form).isoformat()[:length]
        except ValueError:
            continue
    return None


def _moment(text: str, needs_zone: bool) -> str | None:
    if not re.match(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:", text):
        return None
    try:
        moment = datetime.fromisoformat(re.sub(r" ?(UTC|GMT)$", "Z", text))
    except ValueError:
        return None
    return None if needs_zone and not moment.tzinfo else moment.isoformat()


def _number(text: str, name: str) -> str | None:
    if not (match := _NUMBER.fullmatch(text)):
        return None
    digits = text.replace(",", "")
    if name not in _INTEGERS:
        return digits
    least, most = _INTEGERS[name]
    return str(int(digits)) if not match["fraction"] and least <= int(digits) <= most else None


def _lexical(text: str, name: str) -> str | None:
    """`text` as the XSD datatype `name` spells it, or None if it is not such a value."""
    if name in _INTEGERS or name in ("decimal", "double", "float"):
        return _number(text, name)
    if name in _CALENDAR:
        return _date(text, name)
    if name in ("dateTime", "dateTimeStamp"):
        return _moment(text, needs_zone=name == "dateTimeStamp")
    if name == "boolean":
        return text.lower() if text.lower() in ("true", "false") else None
    return text if name in _PATTERNS and re.fullmatch(_PATTERNS[name], text) else None


def listed(text: str, values: Sequence[str]) -> str | None:
    """The one of `values` that `text` spells, whatever its case, spaces and hyphens."""

    def key(words: str) -> str:
        return re.sub(r"[\s_-]", "", words.casefold())

    return text if text in values else next((v for v in values if key(v) == key(text)), None)


def to_literal(text: str, datatypes: Sequence[str], values: Sequence[str] = ()) -> Literal | None:
    """`text` in the most exact of `datatypes` that holds it, or None if none does.

    `values` are the ontology's own spellings, which are preferred to the report's.
    """
    text = listed(text, values) or text
    takes_text = not datatypes or any(datatype in _STRINGS for datatype in datatypes)
    names = [datatype.removeprefix(XSD) for datatype in datatypes if datatype.startswith(XSD)]
    for name in sorted(names, key=lambda name: (name not in _INTEGERS, name)):
        # Where text will do, only dates are converted: version "1.10" is not the number 1.1.
        wanted = not takes_text or name in (*_CALENDAR, "dateTime")
        if wanted and (lexical := _lexical(text, name)):
            return Literal(lexical, XSD + name)
    if takes_text:
        return Literal(text)
    if RDF + "langString" in datatypes:
        return Literal(text, language="en")
    return next((Literal(text, own) for own in datatypes if not own.startswith(XSD)), None)
