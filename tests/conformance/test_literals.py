import pytest
import rdflib

from threatloom.conformance.literals import to_literal
from threatloom.conformance.triples import XSD, Literal

DATES = [XSD + name for name in ("dateTime", "date", "gYearMonth", "gYear", "string")]


@pytest.mark.parametrize(
    ("text", "lexical", "datatype"),
    [
        ("March 3rd, 2017", "2017-03-03", "date"),
        ("3 of Sept. 2017", "2017-09-03", "date"),
        ("March 2017", "2017-03", "gYearMonth"),
        ("2017", "2017", "gYear"),
        ("2017-03-03 10:20:00 UTC", "2017-03-03T10:20:00+00:00", "dateTime"),
    ],
)
def test_a_date_takes_the_datatype_of_its_own_precision(text, lexical, datatype):
    assert to_literal(text, DATES) == Literal(lexical, XSD + datatype)


@pytest.mark.parametrize("text", ["late 2017", "01/02/2017", "30 February 2017", "March 3"])
def test_a_vague_or_ambiguous_date_stays_in_words(text):
    assert to_literal(text, DATES) == Literal(text)


@pytest.mark.parametrize(
    ("text", "datatype"),
    [
        ("March 2017", "date"),
        ("3 March 2017", "dateTime"),
        ("2017-03-03", "dateTime"),
        ("2017-03-03T10:20", "dateTimeStamp"),
        ("1.5", "integer"),
        ("-1", "nonNegativeInteger"),
        ("256", "unsignedByte"),
        ("1,5", "decimal"),
        ("abc", "hexBinary"),
        ("yes", "boolean"),
        ("three days", "duration"),
    ],
)
def test_nothing_is_made_up_to_fit_a_datatype(text, datatype):
    assert to_literal(text, [XSD + datatype]) is None


@pytest.mark.parametrize(
    ("text", "datatype", "value"),
    [
        ("1,024", "integer", 1024),
        ("0", "nonNegativeInteger", 0),
        ("7.5", "double", 7.5),
        ("True", "boolean", True),
        ("0aFF", "hexBinary", b"\x0a\xff"),
    ],
)
def test_rdflib_reads_back_the_value(text, datatype, value):
    literal = to_literal(text, [XSD + datatype])
    assert rdflib.Literal(literal.text, datatype=literal.datatype).value == value


def test_a_number_stays_text_where_text_will_do():
    assert to_literal("1.10", [XSD + "decimal", XSD + "string"]) == Literal("1.10")


def test_a_listed_value_takes_the_spelling_of_the_ontology():
    assert to_literal("Remote Access Trojan", [], ["remote-access-trojan"]) == Literal(
        "remote-access-trojan"
    )
