import hashlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from threatloom.indicators.find import find_indicators

MD5, SHA1, SHA256 = (hashlib.new(name, b"heron").hexdigest() for name in ("md5", "sha1", "sha256"))
OTHER = hashlib.md5(b"newt").hexdigest()
seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def values(text):
    return [s.value for s in find_indicators(text) if not s.flaw and not s.implied]


@pytest.mark.parametrize(
    "written",
    [
        "relay[.]heron[.]net",
        "relay(.)heron{.}net",
        "relay[dot]heron(DOT)net",
        "relay [dot] heron [dot] net",
        "relay dot heron dot net",
        r"relay\.heron\.net",
        r"relay\[.\]heron\[.\]net",
        "relay.heron [.]net",
        "relay[.] heron[.] net",
        "relay.heron[.].net",
        "relay.heron[.net",
        "relay . heron . net",
        "relay.heron .net",
        "relay。heron。net",
        "RELAY.Heron[.]NET",
        "relay.he\u200bron.net",
        "relay.heron[.]\nnet",
    ],
)
def test_domain_spellings(written):
    text = f"It called {written} twice."
    (found,) = find_indicators(text)
    assert (found.type, found.value) == ("domain-name", "relay.heron.net")
    assert text[found.span.start : found.span.end] == written


@pytest.mark.parametrize(
    "scheme",
    [
        "hxxp://",
        "hXXp[:]//",
        "hxxp[://]",
        "h**p://",
        "h[tt]p://",
        "[http]://",
        "hxxp:/",
        "hххp://",
        "hxxp: //",
        "http:\\\\",
        "meow://",
        "hxxp//",
    ],
)
def test_scheme_spellings(scheme):
    assert values(f"Get {scheme}heron[.]net/A.php?x=1.") == ["http://heron.net/A.php?x=1"]


@pytest.mark.parametrize(
    ("text", "type_", "value"),
    [
        ("Write to ops[@]heron[.]net.", "email-addr", "ops@heron.net"),
        ("ops (at) heron (dot) net", "email-addr", "ops@heron.net"),
        ("ops at heron dot net", "email-addr", "ops@heron.net"),
        ("C2 at 203.0.113[.]7:443.", "ipv4-addr", "203.0.113.7"),
        ("From 203.000.113.007 it came", "ipv4-addr", "203.0.113.7"),
        ("Block 198.51.100.0/24.", "ipv4-addr", "198.51.100.0/24"),
        ("The IP 5.2.8.11 answered.", "ipv4-addr", "5.2.8.11"),
        ("It used 2001:DB8::7a1.", "ipv6-addr", "2001:db8::7a1"),
        ("It used 2001[:]db8[:][:]7a1", "ipv6-addr", "2001:db8::7a1"),
        ("(see https://heron.net/a_(b))", "url", "https://heron.net/a_(b)"),
        ("[it](https://heron.net/a).", "url", "https://heron.net/a"),
        ("http://[2001:db8::7]:8080/x", "url", "http://[2001:db8::7]:8080/x"),
        ("heron[.]net:8080/Gate.php", "url", "heron.net:8080/Gate.php"),
        ("203.0.113[.]7/a.exe", "url", "203.0.113.7/a.exe"),
        ("blue[-]heron.net", "domain-name", "blue-heron.net"),
        ("It called xn--hron-bpa.com.The end", "domain-name", "xn--hron-bpa.com"),
        ("It called hérön[.]com", "domain-name", "hérön.com"),
        ("The domain invoices.zip was new.", "domain-name", "invoices.zip"),
        ("It sent invoices[.]zip to staff.", "file", "invoices.zip"),
        ("We saw update[.]zip too.", "domain-name", "update.zip"),
        (r"It wrote C:\O'Heron\a.exe", "file", r"C:\O'Heron\a.exe"),
        ("It ran setup.py first.", "file", "setup.py"),
        ("It sent “Annual Report 7.pdf.lnk” twice", "file", "Annual Report 7.pdf.lnk"),
        (
            r"In C:\Program Files (x86)\Heron\a.dll, it",
            "file",
            r"C:\Program Files (x86)\Heron\a.dll",
        ),
        (r"C:\Users\<user>\.ssh\k.txt.", "file", r"C:\Users\<user>\.ssh\k.txt"),
        (r'"C:\\Temp\\a.exe"', "file", r"C:\Temp\a.exe"),
        (r"It made %APPDATA%\Heron and left", "directory", r"%APPDATA%\Heron"),
        ("It wrote /tmp/.x/run.sh.", "file", "/tmp/.x/run.sh"),
        (
            r"(HKCU\Software\Windows NT\Heron).",
            "windows-registry-key",
            r"HKCU\Software\Windows NT\Heron",
        ),
        ("cve‑2031‑10001", "cve", "CVE-2031-10001"),
        ("CWE-79", "cwe", "CWE-79"),
        ("in ASN 64500", "autonomous-system", "AS64500"),
        (f"MD5{MD5}Size", "md5", MD5),
        (f"{SHA256.upper()}.exe", "sha256", SHA256),
        (f"Pay 0x{SHA1}", "cryptocurrency-wallet", f"0x{SHA1}"),
        (
            "1A1zP1eP5QGefi2DMPTfTL5SLmv7DivfNa",
            "cryptocurrency-wallet",
            "1A1zP1eP5QGefi2DMPTfTL5SLmv7DivfNa",
        ),
    ],
)
def test_kinds(text, type_, value):
    assert [(s.type, s.value) for s in find_indicators(text) if not s.implied] == [(type_, value)]


@pytest.mark.parametrize(
    "text",
    [
        "Upgrade to v3.2.0.14 or version 10.4.55.1.",
        "Versions 7.1.0.2, 7.2.0.1 and 7.3.0.9 are affected.",
        "Java 1.8.0.251, Chrome 114.0.57.110 and Heron Gateway 12.1.55.18",
        "Chrome/96.0.4.110 and OID 1.3.6.1.4.1.311 and 300.1.1.1",
        "It is written in ASP.NET, Asp.net and Node.js, and calls System.Net.WebClient.",
        "WScript.Shell reads user.name and calls os.run(x) in com.heron.app",
        "It was detected as Trojan.Win32.Heron.cc after the attack.It left.",
        "In the dot com years the [.]com zone grew, and obfuscated .net code too.",
        "At 10:20:30 Face::add saw 00:1a:2b:3c:4d:5e on an AS400.",
        f"{'0' * 32} {MD5}{MD5[:20]} 12345678901234567890123456789012",
    ],
)
def test_look_alikes_are_no_indicators(text):
    assert values(text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{SHA256[:40]}\n{SHA256[40:]}", [SHA256]),
        (f"{SHA256[:24]}\n{SHA256[24:48]}\n{SHA256[48:]}", [SHA256]),
        (f"SHA-256: {SHA256[:32]}\n{SHA256[32:]}", [SHA256]),
        (f"{SHA256[:32]} {SHA256[32:]} is {SHA256}", [SHA256, SHA256]),
        (f"{MD5}\n{OTHER}", [MD5, OTHER]),
        (f"{MD5} 20310104", [MD5]),
        (f"{MD5[:20]}\n{MD5[20:]}\n{OTHER[:20]}\n{OTHER[20:]}", [MD5, OTHER]),
        ("heron[.]net[.]\nnewt[.]org[.] Then", ["heron.net", "newt.org"]),
        ("blueheron[.]net, or blue- heron[.]net", ["blueheron.net", "blueheron.net"]),
    ],
)
def test_wrapped_values(text, expected):
    assert values(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        f"{SHA256[:32]}${SHA256[34:]}",
        f"MD5: {MD5[:31]}",
        f"SHA256: {SHA256[:32]}...",
        'no"hheron[.]org',
        "o\ufffdce-heron[.]org",
        "hxxp://heron[.]org/pro\ufffdle.php",
        "blue- heron[.]net",
        "#le-heron[.]org",
        "heron-sta$[.]org",
        'hxxps://suppo"[.]heron[.]org/a',
    ],
)
def test_damage_gives_a_reason_and_no_fragment(text):
    assert values(text) == []
    assert all(sighting.flaw for sighting in find_indicators(text)) and find_indicators(text)


def test_a_range_is_covered_by_networks():
    found = {sighting.value for sighting in find_indicators("Block 203.0.113.8-203.0.113.15.")}
    assert found == {"203.0.113.8", "203.0.113.15", "203.0.113.8/29"}


labels = st.from_regex(r"[a-z][a-z0-9]{5,9}q", fullmatch=True)
domains = st.builds("{}.{}".format, labels, st.sampled_from(["com", "ru", "co.uk", "shop"]))
addresses = st.ip_addresses(v=4).map(str)
urls = st.builds("https://{}/{}".format, domains, labels)
hashes = st.binary().map(lambda data: hashlib.sha256(data).hexdigest())


@seeded
@given(
    st.lists(st.one_of(domains, addresses, urls, hashes), min_size=1, max_size=6),
    st.sampled_from(["[.]", "(.)", "[dot]", " [.] ", "{.}"]),
    st.sampled_from([", ", "\n", " | ", " and ", ") (", ".\n* "]),
)
def test_defanged_values_come_back(planted, dot, glue):
    text = glue.join(value.replace(".", dot).replace("https", "hxxps") for value in planted)
    assert values(f"Seen: {text}.") == planted


pieces = [
    "[.]",
    ".",
    "com",
    "a",
    "1",
    "10.",
    "://",
    "hxxp",
    "@",
    "\\",
    "C:",
    "/",
    " ",
    "\n",
    "-",
    MD5,
]


@seeded
@given(st.lists(st.one_of(st.sampled_from(pieces), st.characters()), max_size=40).map("".join))
def test_spans_lie_in_the_text_and_in_order(text):
    end = 0
    for sighting in find_indicators(text):
        assert sighting.value and sighting.span.start < sighting.span.end <= len(text)
        assert sighting.implied or sighting.span.start >= end
        end = sighting.span.end


@pytest.mark.parametrize("quotes", ['""', "“”", "''", "``"])
@pytest.mark.parametrize(
    "path",
    [
        r"C:\Users\Public\evil loader.exe",
        r"%TEMP%\new files\copy of invoice.pdf.exe",
        r"C:\Users\o'brien\my tools",
        r"HKCU\Software\Heron\last run",
    ],
)
def test_quotes_keep_a_path_whole(path, quotes):
    assert values(f"It wrote {quotes[0]}{path}{quotes[1]} and left.") == [path]


@pytest.mark.parametrize(
    ("quoted", "expected"),
    [
        (r"C:\Temp\evil loader.exe /s b.dll", [r"C:\Temp\evil loader.exe", "b.dll"]),
        (r"C:\Windows\System32\rundll32 b.dll", [r"C:\Windows\System32\rundll32", "b.dll"]),
        (r"C:\Temp is where it hides", [r"C:\Temp"]),
    ],
)
def test_a_quoted_command_or_sentence_is_not_one_path(quoted, expected):
    assert values(f'We saw "{quoted}".') == expected


@pytest.mark.parametrize(
    ("written", "user"),
    [("o'brien@{}", "o'brien"), ("Pat.O’Brien[@]{}", "pat.o'brien"), ("b'pat@{}'", "pat")],
)
def test_an_apostrophe_within_a_mailbox(written, user):
    assert values(f"It came from {written.format('heron[.]net')}.") == [f"{user}@heron.net"]
