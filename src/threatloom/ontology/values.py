"""The XSD type that a value, as a report writes it, appears to have."""

import re
from collections.abc import Sequence

from threatloom.ontology.model import Property, local_name

XSD = "http://www.w3.org/2001/XMLSchema#"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY, _YEAR = r"\d\d?(st|nd|rd|th)?", r"(19|20)\d\d"
_DATE = rf"{_YEAR}-\d\d-\d\d|({_MONTH} {_DAY}|{_DAY}( of)? {_MONTH}),? {_YEAR}"
_PATTERNS = {
    "dateTime": rf"({_DATE})(T|,? |,? at )\d\d?:\d\d.{{0,20}}",
    "date": _DATE,
    "gYearMonth": rf"{_YEAR}-\d\d|{_MONTH},?( of)? {_YEAR}",
    "gYear": _YEAR,
    "integer": r"[+-]?(\d+|\d{1,3}(,\d{3})+)",
    "decimal": r"[+-]?\d*\.\d+",
    "boolean": r"true|false",
    "anyURI": r"[a-z][a-z0-9+.-]*://\S+",
    "hexBinary": r"([0-9a-f]{2}){8,}",
}
_TEXT = re.compile(r"(?i).*(string|literal|token)|anyType|anySimpleType|HTML")
# Beside its own type and text, a value of each type fits the types that match this.
_ALSO = {
    "dateTime": "dateTimeStamp",
    "gYear": "(?i).*(integer|int|long|short)|decimal",
    "integer": "(?i).*(integer|int|long|short|byte)|decimal|double|float",
    "decimal": "double|float",
}


def datatype_of(value: str) -> str:
    text = " ".join(value.split())
    kinds = (kind for kind, pattern in _PATTERNS.items() if re.fullmatch(pattern, text, re.I))
    return XSD + next(kinds, "string")


def is_aligned(value: str, datatypes: Sequence[str]) -> bool:
    """Whether a value is more than text, and of one of these types."""
    kind = local_name(datatype_of(value))
    pattern = _ALSO.get(kind, kind)
    names = map(local_name, datatypes)
    return kind != "string" and any(name == kind or re.fullmatch(pattern, name) for name in names)


def can_hold(property_: Property, value: str) -> bool:
    """Whether a property can take a value with nothing added: "2017" is not an xsd:date."""
    if property_.values:
        return value.casefold() in map(str.casefold, property_.values)
    checked = [iri for iri in property_.datatypes if iri.startswith(XSD)]
    return (
        len(checked) < max(len(property_.datatypes), 1)
        or any(_TEXT.fullmatch(local_name(iri)) for iri in checked)
        or is_aligned(value, checked)
    )
