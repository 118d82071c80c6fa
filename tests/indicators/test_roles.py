import hashlib
import re

import pytest

from threatloom.indicators import add_indicators
from threatloom.indicators.lexicon import _compiled
from threatloom.read import read_text
from threatloom.wordlists import word_table

MD5 = hashlib.md5(b"heron").hexdigest()
IP = "203.0.113.7"

CASES = {
    "malicious": [
        (f"We have not ruled out {IP} as a C2 server.", IP),
        (f"We couldn't rule out {IP}.", IP),
        (f"{IP} cannot be ruled out as a C2 server.", IP),
        (f"{IP} is not a false positive.", IP),
        (f"IOCs\n{IP} | C2, not a false positive", IP),
        (f"{IP} was not a C2 server but a staging host.", IP),
        (f"{IP} was not the only C2 server.", IP),
        (f"If the malware does not connect to {IP}, it sleeps.", IP),
        (f"The malware does not contact {IP} directly.", IP),
        (f"{IP} is no longer a C2 server.", IP),
        (f"We ruled out 198.51.100.2, but {IP} is the C2.", IP),
        (f"We ruled out phishing and traced the beacon to {IP}.", IP),
        (f"There is no evidence that {IP} is offline.", IP),
        (f"{IP} is not a C2 server.\n\nIOCs\n{IP} | Payload host", IP),
        ("The Newt Research Center found the phishing site heron.net.", "heron.net"),
        ("It beacons to heron.net every hour.", "heron.net"),
        ("C2 servers:\nheron.net", "heron.net"),
        ("It used pastebin.com/raw/Ab1 for C2.", "pastebin.com/raw/Ab1"),
        (r"It read \\203.0.113.7\c$\a.dll", IP),
        ("We also saw heron[.]net.", "heron.net"),
        (f"Traffic went to {IP}.", IP),
        ("Indicators of Compromise\nheron.net\nnewt.org", "newt.org"),
        ("It loads hxxps://heron[.]net/a.js.", "heron.net"),
        ("It used a legitimate-looking domain, heron[.]net.", "heron.net"),
        ("It poses as a legitimate update from heron[.]net.", "heron.net"),
        ("The spoofed domain heron[.]net imitates newt.com.", "heron.net"),
        ("The domain heron[.]net has been sinkholed.", "heron.net"),
        ("The C2 is heron.duckdns.org.", "heron.duckdns.org"),
        ("It used heron[.]azurewebsites[.]net.", "heron.azurewebsites.net"),
        ("It used microsoft.com.heron[.]net.", "microsoft.com.heron.net"),
        ("It fetches hxxps://github[.]com/h/x.ps1.", "https://github.com/h/x.ps1"),
        ("The compromised site hxxp://newt[.]org/x.php served it.", "http://newt.org/x.php"),
        ("Stolen passwords are sent to heron[@]gmail[.]com.", "heron@gmail.com"),
        (f"A trojanized legitimate installer (MD5: {MD5}) ran.", MD5),
        (f"IOCs\n{IP} | Victim's logs | C2", IP),
        (r"It drops C:\Users\Public\svchost.exe.", r"C:\Users\Public\svchost.exe"),
    ],
    "reference": [
        (f"We ruled out {IP} as a C2 server.", IP),
        (f"We ruled out 198.51.100.2 and {IP} as C2 servers.", IP),
        ("The domain heron[.]net was later ruled out as C2.", "heron.net"),
        (f"{IP}, first flagged as C2, turned out to be a false positive.", IP),
        (f"The C2 alert on {IP} was a false positive.", IP),
        (f"We listed {IP} as a C2 server, but it was a false positive.", IP),
        (f"We mistakenly listed {MD5} as a loader.", MD5),
        (f"{IP} is not a C2 server.", IP),
        (f"{IP} is not associated with any malware.", IP),
        (f"{IP} was not a sign of the NEWT backdoor.", IP),
        (f"The NEWT malware does not communicate with {IP}.", IP),
        (f"The implant never contacted {IP}.", IP),
        (f"{IP} was never used for exfiltration.", IP),
        (f"We found no evidence that {IP} was malicious.", IP),
        ("We do not believe heron[.]net is attacker-controlled.", "heron.net"),
        (f"Neither {IP} nor 198.51.100.2 is a C2 server.", IP),
        (f"IOCs\n{IP} | C2 (ruled out)", IP),
        ("Staff liked www.phishing-malware.org a lot.", "www.phishing-malware.org"),
        ("Learn to spot phishing with the Anti-Phishing Working Group (newt.org).", "newt.org"),
        ("The Ransomware Task Force runs newt.org.", "newt.org"),
        ("An anti-malware vendor runs newt.org.", "newt.org"),
        ("For more information, see https://newt.org/heron.", "https://newt.org/heron"),
        ("References\nhttps://newt.org/a\nhttps://newt.org/b", "https://newt.org/b"),
        ("The domain heron[.]net imitates newt.com.", "newt.com"),
        ("Contact us at intel@newt.org about this malware.", "intel@newt.org"),
        ("Published by: Newt Labs\nThe malware connects out, newtlabs.com says.", "newtlabs.com"),
        (f"It now resolves to a sinkhole at {IP}.", IP),
        (f"IOCs\n{MD5} | Legitimate signed binary", MD5),
        (f"IOCs\nImphash: {MD5}", MD5),
        (f"IOCs\n{hashlib.md5(b'').hexdigest()}", hashlib.md5(b"").hexdigest()),
        ("The address 203.0.113[.]7 is not malicious.", IP),
        ("The backdoor runs cmd.exe.", "cmd.exe"),
        ("It exploits CVE-2031-10001.", "CVE-2031-10001"),
    ],
    "private": [
        ("IOCs\n10.2.3[.]4", "10.2.3.4"),
        ("The C2 was http://127.0.0.1:8080/a.", "http://127.0.0.1:8080/a"),
        ("The malware reached dc1.heron[.]local.", "dc1.heron.local"),
    ],
    "victim": [
        (f"It ran on the victim's server, {IP}.", IP),
        ("The group defaced newt[.]org.", "newt.org"),
        ("The phishing email was sent to clerk@newt.org.", "clerk@newt.org"),
        ("Targeted banks:\nnewt.org\nnewtbank.com\nnewtpay.com", "newtbank.com"),
    ],
    "abused-service": [
        ("It fetches hxxps://github[.]com/h/x.ps1.", "github.com"),
        ("IOCs\napi[.]ipify[.]org", "api.ipify.org"),
        ("It sends DNS queries to 8.8.8.8.", "8.8.8.8"),
        ("The C2 is under duckdns[.]org.", "duckdns.org"),
        ("The compromised site hxxp://newt[.]org/x.php served it.", "newt.org"),
        ("It uses these legitimate domains:\nnewt[.]org\nnewt[.]net", "newt.net"),
        ("It checks for an internet connection with newt[.]org.", "newt.org"),
    ],
}


@pytest.mark.parametrize(
    ("role", "text", "value"), [(role, *case) for role, cases in CASES.items() for case in cases]
)
def test_role(role, text, value):
    graph = add_indicators(read_text(text))
    (indicator,) = [e.indicator for e in graph.entities if e.name == value]
    assert (indicator.role, bool(indicator.reason)) == (role, True)


def test_the_reason_quotes_the_report():
    (entity,) = add_indicators(read_text("It is on the legitimate site newt[.]org.")).entities
    assert entity.indicator.reason == 'the report says "legitimate site"'


def test_what_is_left_out_is_rejected_with_a_reason():
    graph = add_indicators(read_text(f"Fixed in version 4.1.0.2. MD5: {MD5[:9]}'{MD5[11:]}"))
    assert not graph.entities
    assert ["version" in graph.rejected[0].reason, "damaged" in graph.rejected[1].reason] == [1, 1]
    assert "damaged" in graph.warnings[0]


def test_every_list_named_in_a_cue_is_filled_in():
    assert not [
        name
        for name in word_table("indicators/data/cues")
        if re.search(r"<[\w-]+>", _compiled(name).pattern)
    ]
