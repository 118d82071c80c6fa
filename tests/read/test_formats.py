import io
import json
import zipfile
from email.message import EmailMessage
from html import escape

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given, settings
from hypothesis import strategies as st
from read.pdfs import column, make_pdf

from threatloom.errors import ThreatloomError
from threatloom.graph_json import to_json
from threatloom.read.formats import read_bytes

PARAGRAPHS = [
    f"In week {week} Copper Heron sent letters to the clerks of {bank}, and each letter held a "
    "file that installed its backdoor as soon as somebody at the desk opened it."
    for week, bank in enumerate(["a bank", "a port", "an insurer", "a ministry"])
]


def word_file(*paragraphs):
    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    return document


def saved(document):
    data = io.BytesIO()
    document.save(data)
    return data.getvalue()


def test_a_page_gives_its_article_with_tables_and_code(read):
    page = f"""<!doctype html><html><head><title>Heron returns</title>
    <meta property="og:site_name" content="Newt Labs">
    <meta property="article:published_time" content="2021-03-04"></head><body>
    <header>TLP:GREEN</header><nav><a href="/">Home</a> <a href="/buy">Buy our product</a></nav>
    <article><p>{"</p><p>".join(PARAGRAPHS)}</p><script>track("newt.org")</script>
    <pre>rule heron {{\n  condition: true\n}}</pre>
    <p>That is all that we know of the group today.</p></article>
    <div class="widget"><h2>IOCs</h2>
    <table><tr><td><a href="#">heron[.]<b>net</b></a></td><td><p>C2</p></td></tr></table></div>
    <div id="comments"><p>Nice post, visit spam[.]org for more of the very best prices</p></div>
    <footer>All rights reserved by the lab</footer></body></html>"""
    report = read("a.html", page).report
    assert [line for line in report.text.splitlines() if line] == [
        *PARAGRAPHS,
        *("rule heron {", "  condition: true", "}", "That is all that we know of the group today."),
        *("IOCs", "heron[.]net | C2"),
    ]
    found = report.title, report.date, report.publisher, report.tlp
    assert found == ("Heron returns", "2021-03-04", "Newt Labs", "green")


@pytest.mark.parametrize("control", ["\x02", "&#2;", "&#x1F;", "\uffff"])
def test_control_characters_in_a_page_are_spaces(read, control):
    page = "".join(
        f"<p>{text} <a href='/'>More</a>{control}<b>soon</b>.</p>" for text in PARAGRAPHS
    )
    assert read("a.html", page).report.text.count("More soon.") == len(PARAGRAPHS)


def test_markdown_loses_its_syntax_but_not_its_paths(read):
    source = (
        "---\ndate: 2031-03-04\ntlp: amber\n---\n# Heron *returns*\n\n"
        "The **group** wrote to [the clerks](https://newt.org) of a bank and\n"
        "stole C:\\Users\\<user>\\a\\_b.txt\n\n"
        "| IOC | Note |\n|---|---|\n| `heron[.]net` | C2 |\n\n"
        "```\nrun --all\n```\nnewt.org\nnewt.net\n"
    )
    report = read("a.md", source).report
    assert [line for line in report.text.splitlines() if line] == [
        "Heron returns",
        r"The group wrote to the clerks of a bank and stole C:\Users\<user>\a_b.txt",
        *("IOC | Note", "heron[.]net | C2", "run --all", "newt.org", "newt.net"),
    ]
    assert (report.title, report.date, report.tlp) == ("Heron returns", "2031-03-04", "amber")


def test_word_keeps_order_accepts_changes_and_reads_its_header(read):
    document = word_file("Before")
    document.sections[0].header.paragraphs[0].text = "TLP:RED"
    table = document.add_table(1, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "heron[.]net"
    table.cell(0, 2).text = "C2"
    paragraph = document.add_paragraph("Blamed on ")._p
    paragraph.append(
        parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>Newt</w:delText></w:r></w:del>")
    )
    paragraph.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>Heron</w:t></w:r></w:ins>"))
    report = read("a.docx", saved(document)).report
    assert (report.text, report.tlp) == ("Before\nheron[.]net | C2\nBlamed on Heron", "red")


def test_mail_gives_its_body_once_and_its_attached_reports(read):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "Newt Labs <intel@newt.org>", "Fwd: [TLP:AMBER] Héron"
    mail["Date"] = "Tue, 04 Mar 2031 10:00:00 +0000"
    mail.set_content(PARAGRAPHS[0])
    mail.add_alternative(f"<p>{PARAGRAPHS[0]}</p>", subtype="html")
    mail.add_attachment(make_pdf(column(["heron[.]net"])), "application", "pdf", filename="a.pdf")
    mail.add_attachment(b"%PDF-1.4 cut", "application", "pdf", filename="b.pdf")
    mail.add_attachment(b"MZ", "application", "octet-stream", filename="c.exe")
    graph = read("a.eml", bytes(mail))
    report = graph.report
    assert report.text == f"Fwd: [TLP:AMBER] Héron\n\n{PARAGRAPHS[0]}\n\nheron[.]net"
    assert (report.tlp, report.date, report.publisher) == ("amber", "2031-03-04", "Newt Labs")
    assert "b.pdf is truncated" in graph.incomplete[0] and "c.exe" in graph.warnings[0]


def archive(name, size):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        file.writestr(name, b" " * size)
    return data.getvalue()


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.txt", lambda: b"", "empty"),
        ("a.md", lambda: b" \n", "empty"),
        ("a.txt", lambda: bytes(range(256)) * 4, "not PDF, DOCX"),
        ("a.txt", lambda: b"a " * 2_600_000, "limit of 5,000,000 characters"),
        ("a.html", lambda: b"<html><script>load()</script></html>", "no text"),
        ("a.docx", lambda: saved(word_file("Heron"))[:5000], "truncated"),
        ("a.docx", lambda: archive("notes.txt", 9), "not a Word document"),
        ("a.docx", lambda: archive("word/document.xml", 51 << 20), "limit of 50 MB"),
        (
            "a.docx",
            lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"),
            "encrypted",
        ),
        ("a.eml", lambda: b"Content-Type: multipart/encrypted; boundary=x\n\n--x--", "encrypted"),
    ],
)
def test_refusals_name_the_file_and_the_cause(read, name, make, cause):
    with pytest.raises(ThreatloomError, match=f"{name}: .*{cause}"):
        read(name, make())


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.from_regex(r"[A-Z][a-z]{2,8}( [a-z]{2,8}){4,7}\.", fullmatch=True),
        min_size=1,
        max_size=5,
        unique=True,
    )
)
def test_every_format_gives_the_same_words(paragraphs):
    files = {
        ".txt": "\n\n".join(paragraphs).encode(),
        ".md": "\n\n".join(paragraphs).encode(),
        ".html": "".join(f"<p>{escape(text)}</p>" for text in paragraphs).encode(),
        ".eml": ("From: a@newt.org\n\n" + "\n\n".join(paragraphs)).encode(),
        ".docx": saved(word_file(*paragraphs)),
        ".pdf": make_pdf(column(paragraphs)),
    }
    for suffix, data in files.items():
        assert read_bytes(data, suffix).text.split() == " ".join(paragraphs).split(), suffix


def test_a_saved_graph_is_refused_but_other_json_is_read(read):
    saved = to_json(read("a.txt", "Copper Heron returned."))
    resorted = json.dumps(json.loads(saved), sort_keys=True)
    for content in (saved, resorted, f"[{saved}]", saved[:-40], saved.encode("utf-16")):
        for name in ("graph.json", "graph.txt"):
            with pytest.raises(ThreatloomError, match=r"saved Threatloom graph.*rerun.*export"):
                read(name, content)
    assert "Heron" in read("a.json", '{"format": 1, "report": "Heron returned."}').report.text
