import re
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from threatloom.errors import ThreatloomError
from threatloom.read import NOT_ENGLISH, read_text
from threatloom.read.chunks import chunks, is_prose, sentences

seeded = settings(max_examples=120, derandomize=True, deadline=None, database=None)
PROSE = (
    "Copper Heron sent letters to the clerks of a bank in the spring, and each letter held a file "
    "that installed GLASSNEWT when a clerk at the café opened it for the “first” time that week."
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_give_one_report(read, encoding, newline):
    report = read("a.txt", f"Title{newline}{PROSE}".encode(encoding)).report
    assert (report.id, report.text) == (read_text(f"Title\n{PROSE}").report.id, f"Title\n{PROSE}")


def test_utf8_with_icon_glyphs_is_still_utf8(read):
    text = "\ue904 \ue913 \ue915 PC\ue004 and \ue004ervers"
    assert read("a.txt", text).report.text == text


@pytest.mark.parametrize("width", range(45, 110, 7))
def test_hard_wraps_are_rejoined(width):
    assert read_text(textwrap.fill(PROSE, width)).report.text == PROSE


@pytest.mark.parametrize(
    ("wrapped", "expected"),
    [
        (
            "Its infra-\nstructure is new infrastructure.",
            "Its infrastructure is new infrastructure.",
        ),
        ("It is a second-\nstage tool.", "It is a second-stage tool."),
        ("See dns-\nheron[.]club now.", "See dns-heron[.]club now."),
        ("See heron-\nmail[.]pw (heronmail.pw).", "See heronmail[.]pw (heronmail.pw)."),
        ("See mail[.]hero\nnpost[.]org now.", "See mail[.]heronpost[.]org now."),
        ("See hxxp://hero\nnpost[.]org/a", "See hxxp://heronpost[.]org/a"),
        ("cdn.heronpo\nrtal.com", "cdn.heronportal.com"),
        ("It is CVE-2031-\n10001.", "It is CVE-2031-10001."),
    ],
)
def test_broken_words_and_values(wrapped, expected):
    assert read_text(wrapped).report.text == expected


@pytest.mark.parametrize(
    "text",
    [
        f"  A Heading Of Some Length About Copper Heron\n{PROSE}\n\n{PROSE}\n",
        "hxxp://heron[.]net/a/very/long/route/\n0123456789abcdef0123456789abcdef\nnewt[.]org/a",
        "The tool is able to do the following things\n- steal files\n- take pictures",
        "heron[.]net\nnewt[.]org\nrun[.]vbe\nnewt[.]net\n203.0.113[.]7\nnewt[.]ru",
    ],
)
def test_other_text_is_unchanged(text):
    assert read_text(text).report.text == text


def test_form_feeds_are_pages():
    report = read_text(
        "".join(f"Newt Labs\nPart {c}.\n{n}\n\f" for n, c in enumerate("ABC"))
    ).report
    assert (report.text, report.pages) == ("Part A.\nPart B.\nPart C.", (0, 8, 16))


@pytest.mark.parametrize(
    ("line", "level"),
    [
        ("TLP:AMBER+STRICT", "amber+strict"),
        ("**TLP: White**", "clear"),
        ("tlp-red", "red"),
        ("Newt Labs | TLP GREEN | 2031", "green"),
        ("Classification: TLP:AMBER", "amber"),
        ("Traffic Light Protocol (TLP): AMBER", "amber"),
        ("[TLP:RED] Copper Heron returns", "red"),
        ("TLP:AMBER - share only with those who need to know.", "amber"),
        ("This report is marked TLP:GREEN. Do not post it.", "green"),
        ("TLP:CLEAR\nTLP:RED", "red"),
        ("TLP:GREEN\nTLP:RED | Named only\nTLP:AMBER | Limited\nTLP:GREEN | Community", "green"),
        ("The actor stole documents marked TLP:RED from the agency.", None),
        ("TLP:RED reports were among the files.", None),
        ("A longer version is available under TLP:AMBER.", None),
    ],
)
def test_tlp(line, level):
    assert read_text(f"{line}\n\n{PROSE}").report.tlp == level


@pytest.mark.parametrize(
    ("line", "date"),
    [
        ("Published: 4th March 2031", "2031-03-04"),
        ("MAR. 4, 2031", "2031-03-04"),
        ("2031/03/04", "2031-03-04"),
        ("Date: 24.03.2031", "2031-03-24"),
        ("March 2031", "2031-03"),
        ("Date: 03/04/2031", None),
        ("On March 4, 2031 the group came back.", None),
    ],
)
def test_title_date_and_publisher(line, date):
    report = read_text(
        f"TLP:CLEAR\nHeron returns\n{line}\n\n{PROSE}\n© 2031 Newt Labs. Ours."
    ).report
    assert (report.title, report.date, report.publisher) == ("Heron returns", date, "Newt Labs")


@pytest.mark.parametrize(
    ("text", "foreign"),
    [
        ("Die Gruppe hat eine Datei an die Bank geschickt, und sie wurde nicht erkannt.", True),
        ("Группа отправила в банк письмо с вредоносным вложением.", True),
        ("该组织向银行发送了一封带有恶意附件的电子邮件并窃取了密码。", True),
        (f"{PROSE} It was called Приглашение на конференцию.", False),
        ("heron.de\nnewt.la\nnewt.es\nnewt.se\nnewt.de", False),
    ],
)
def test_language(text, foreign):
    assert (NOT_ENGLISH in read_text(text).incomplete) == foreign


def test_sentences():
    expected = [
        "Dr. Newt of the U.S. Army saw a.exe, e.g. in Fig. 2.",
        "njRAT ran (twice).",
        "1. Go",
    ]
    text = f"{expected[0]} {expected[1]}\n{expected[2]}"
    assert [text[span.start : span.end] for span in sentences(text)] == expected


@pytest.mark.parametrize(
    "first", ["It ran GLASSNEWT.2", "It ran (twice).12,13", "It said “go.”3", "It ran in 2031.²"]
)
def test_a_footnote_mark_ends_its_sentence(first):
    text = f"{first} Heron came later."
    assert [text[s.start : s.end] for s in sentences(text)] == [first, "Heron came later."]


@pytest.mark.parametrize(
    "name",
    [
        "Hermes 2.1",
        "v.2",
        "TLS1.2",
        "X.509",
        "No.2",
        "Fig.2",
        "10.0.0[.]92",
        "Trojan.Heron.2",
        "version.3",
    ],
)
def test_a_version_number_ends_no_sentence(name):
    assert len(sentences(f"It used {name} Server for a year.")) == 1


def test_a_marking_is_not_prose():
    markings = ["TLP:CLEAR", "TLP: AMBER+STRICT", "TLP WHITE", "UNCLASSIFIED // TLP:GREEN"]
    markings += ["Classification: Internal", "Security classification: For official use only"]
    assert not any(map(is_prose, markings))
    assert is_prose("They stole TLP:RED documents.")
    assert is_prose("Classification: GLASSNEWT is a loader that Copper Heron uses.")


def test_prose_is_told_from_rows_and_code():
    assert all(map(is_prose, [PROSE, "APT28 used X-Agent.", "It called heron[.]net"]))
    assert not any(map(is_prose, ["a.exe | loader | 2031", "if (x == 1) {", "C2: heron[.]net"]))


words = st.sampled_from(
    ["Heron", "ran.", "the", "a-", " ", " ", "\n", "\f", "x" * 45, "[.]", "TLP:RED"]
)
texts = st.lists(st.one_of(words, st.characters()), max_size=60).map("".join)


@seeded
@given(texts, st.integers(1, 80), st.integers(0, 40))
def test_chunks_fit_and_hold_every_character_once_as_fresh(text, size, overlap):
    found = chunks(text, size, overlap)
    assert all(chunk.span.end - chunk.span.start <= size for chunk in found)
    fresh = [text[s.start : s.end] for chunk in found for s in chunk.sentences[chunk.fresh :]]
    assert all(fresh) and "".join("".join(fresh).split()) == "".join(text.split())


@seeded
@given(texts.map(lambda text: text.replace("\f", "")))
def test_reading_loses_no_letter(text):
    try:
        kept = read_text(text).report.text
    except ThreatloomError:
        kept = ""
    assert list(filter(str.isalnum, kept)) == list(filter(str.isalnum, text))


def test_an_assignment_in_a_rule_is_not_prose():
    assert not is_prose('author = "Acme CERT"')


@pytest.mark.parametrize(
    "parts",
    [
        ["The group, also known as", "TA9901", ", has been using the", "NEWT", "against banks."],
        ["Copper Heron", "first struck in March."],
        ["The loader drops a copy of", "LARK", "."],
        ["It belongs to", "Orvane", "’s red team."],
    ],
)
def test_a_sentence_broken_at_its_links_is_whole_again(parts):
    paragraph = "This paragraph is one long line, as those of a web page are. " * 4
    text = read_text("\n".join([paragraph.strip(), *parts])).report.text
    assert text.split("\n")[1:] == [re.sub(" (?=[,.’])", "", " ".join(parts))]


@pytest.mark.parametrize(
    "lines",
    [
        ["It can:", "steal passwords", "take pictures of the screen."],
        ["Figure 2: the routine being called", "After that, it sleeps."],
        ["Domains", "relay.example", "mirror.example"],
    ],
)
def test_a_list_or_a_caption_keeps_its_lines(lines):
    paragraph = "This paragraph is one long line, as those of a web page are. " * 4
    assert read_text("\n".join([paragraph.strip(), *lines])).report.text.split("\n")[1:] == lines
