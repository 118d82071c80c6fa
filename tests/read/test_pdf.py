import io

import pypdfium2
import pytest
from read.pdfs import LOCK, column, make_pdf

from threatloom.errors import ThreatloomError
from threatloom.graph import Span
from threatloom.read import limits, ocr

FIRST = [
    "the group sent letters to clerks at a bank,",
    "and each of the letters held a small file that",
    "ran when it was opened and then called the",
    "server of the group for more of its orders.",
]
SECOND = [
    "the second stage was a tool that stole all",
    "of the passwords that the browser had kept",
    "and sent them on to another server, which",
    "the group had rented only the week before.",
]


def test_running_headers_go_and_a_sentence_runs_on_across_pages(read):
    bodies = [FIRST[:2], FIRST[2:], ["203.0.113.7"], ["203.0.113.8"]]
    pages = [
        [(72, 760, "Newt Labs - TLP:AMBER"), *column(body), (300, 30, f"Page {number} of 4")]
        for number, body in enumerate(bodies, 1)
    ]
    report = read("a.pdf", make_pdf(*pages)).report
    assert report.text == " ".join(FIRST) + "\n203.0.113.7\n203.0.113.8"
    assert report.tlp == "amber"
    starts = [report.text.index(word) for word in ("clerks", "ran when", "113.8")]
    assert [report.page_of(Span(start, start + 1)) for start in starts] == [1, 2, 4]


@pytest.mark.parametrize("across", [False, True])
def test_columns_are_read_in_order_however_they_were_drawn(read, across):
    drawn = column(SECOND, left=330) + column(FIRST)
    if across:
        drawn.sort(key=lambda line: (-line[1], line[0]))
    assert read("a.pdf", make_pdf(drawn)).report.text.split() == " ".join(FIRST + SECOND).split()


def test_a_turned_page_reads_as_an_upright_one(read):
    assert read("a.pdf", make_pdf(column(FIRST), turned=True)).report.text == " ".join(FIRST)


def test_table_rows_keep_their_cells_and_wrapped_values(read):
    rows = [
        (["heronnewson-", "line.pw"], ["Second stage", "server"]),
        (["copperheronmail.", "com"], ["Seen with heronnewsonline.pw"]),
        (["heron-secure-log", "in.net"], ["Phishing"]),
    ]
    page = [
        line
        for number, (value, note) in enumerate(rows)
        for line in column(value, top=700 - 40 * number) + column(note, 200, 700 - 40 * number)
    ]
    assert read("a.pdf", make_pdf(page)).report.text.splitlines() == [
        "heronnewsonline.pw | Second stage server",
        "copperheronmail.com | Seen with heronnewsonline.pw",
        "heron-secure-login.net | Phishing",
    ]


def test_ligatures_are_restored_from_the_words_that_they_break(read):
    graph = read("a.pdf", make_pdf(column(["The #rst #le was modi#ed and con#gured: #lenewt.org"])))
    assert graph.report.text == "The first file was modified and configured: filenewt.org"
    assert "ligatures" in graph.warnings[0]


@pytest.fixture(scope="module")
def partly_scanned():
    pytest.importorskip("PIL")
    picture = io.BytesIO()
    page = pypdfium2.PdfDocument(make_pdf(column(SECOND)))[0]
    page.render(scale=2.5, grayscale=True).to_pil().save(picture, "PDF", resolution=180)
    document, saved = pypdfium2.PdfDocument(make_pdf(column(FIRST), [])), io.BytesIO()
    document.import_pages(pypdfium2.PdfDocument(picture.getvalue()))
    document.save(saved)
    return saved.getvalue()


def test_without_ocr_scanned_pages_are_named_and_blank_ones_are_not(
    read, partly_scanned, monkeypatch
):
    monkeypatch.setattr(ocr, "is_available", lambda: False)
    (gap,) = read("a.pdf", partly_scanned).incomplete
    assert gap.startswith("page 3: scanned") and "Tesseract" in gap


@pytest.mark.skipif(not ocr.is_available(), reason="needs Tesseract")
def test_ocr_reads_scanned_pages(read, partly_scanned):
    graph = read("a.pdf", partly_scanned)
    assert "stole all of the passwords" in graph.report.text[graph.report.pages[2] :]
    assert not graph.incomplete and graph.warnings[0].startswith("page 3: read by OCR")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (make_pdf(column(FIRST), trailer=LOCK), "encrypted"),
        (make_pdf(column(FIRST))[:300], "truncated"),
        (make_pdf([]), "empty"),
        (b"<html><body>Please log in</body></html>", "a web page"),
        (make_pdf([], [], [], []), "limit of 3 pages"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(read, monkeypatch, content, cause):
    monkeypatch.setattr(limits, "MAX_PAGES", 3)
    with pytest.raises(ThreatloomError, match=rf"a\.pdf: .*{cause}"):
        read("a.pdf", content)


def test_text_at_an_impossible_place_does_not_stop_the_rest(read):
    data = make_pdf([*column(FIRST), (10**50, 100, "lost")])
    assert " ".join(FIRST) in read("a.pdf", data).report.text
