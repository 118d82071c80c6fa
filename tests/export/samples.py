"""Invented reports, with graphs written out by hand."""

import random
from dataclasses import replace
from itertools import pairwise

from threatloom.graph import (
    FALLBACK_ATTRIBUTE,
    FALLBACK_CLASS,
    FALLBACK_RELATION,
    Entity,
    Fact,
    Graph,
    Indicator,
    Rejected,
    Report,
    Span,
    content_id,
    entity_id,
    fact_id,
)

STIX = "http://docs.oasis-open.org/cti/ns/stix#"
SHA256 = "9f" * 32
HOSTILE_NAMES = [
    "</script><img src=x onerror=document.title='broken'>",
    'O\'Brien "Quoted" \\ Back\\',
    '=HYPERLINK("x");+1',
    "x'}) DETACH DELETE n; //\\u0027",
    "![pixel](http://pixel.example/p.png) $data `Tick` 🦉",
]


def thing(name, class_=None, **fields):
    return Entity(
        entity_id(name), name, (), class_=STIX + class_ if class_ else FALLBACK_CLASS, **fields
    )


def value(name, type_, role="malicious", class_=None):
    return thing(name, class_, indicator=Indicator(type_, name, role, f"listed as {role}"))


def says(subject, phrase, end, property_=None, **fields):
    """A fact, whose sentence is these three parts. An `end` that names no entity is a value."""
    return subject, phrase, end, property_, fields


def graph_of(entities, statements=(), lead="", ontology="stix", **report):
    text, facts, names = lead, [], {entity.name for entity in entities}
    for subject, phrase, end, property_, fields in statements:
        sentence = f"{subject} {phrase} {end}."
        span = Span(len(text), len(text) + len(sentence))
        text += sentence + " "
        object_, literal = (entity_id(end), None) if end in names else (None, end)
        fallback = FALLBACK_RELATION if object_ else FALLBACK_ATTRIBUTE
        iri = STIX + property_ if property_ else fallback
        id_ = fact_id(entity_id(subject), phrase, object_, literal)
        fact = Fact(id_, entity_id(subject), phrase, (span,), object_, literal, iri, confidence=0.9)
        facts.append(replace(fact, **fields))
    known = [name for entity in entities for name in (entity.name, *entity.aliases)]
    text += "".join(f"\nAlso: {name}." for name in known if name not in text)
    placed = [replace(e, mentions=_places(text, e.name, *e.aliases)) for e in entities]
    report = Report(
        content_id("report", text), report.pop("source", "sample.txt"), text or ".", **report
    )
    return Graph(report, tuple(placed), tuple(facts), stage="conform", ontology=ontology)


def _places(text, *names):
    spans = []
    for name in names:
        start = text.find(name)
        while start >= 0:
            spans.append(Span(start, start + len(name)))
            start = text.find(name, start + len(name))
    return tuple(sorted(spans))


def heron(**report):
    entities = [
        thing("Copper Heron", "IntrusionSet", aliases=("TA9901",), category="threat actor"),
        thing("GLASSNEWT", "Malware", hint="backdoor", category="malware"),
        thing(
            "Mimikatz", "Tool", external_ids=("S0002",), standard_name="Mimikatz", category="tool"
        ),
        thing("energy firms", "Identity", external_ids=("sector:energy",), standard_name="Energy"),
        thing("Norway", "Location", external_ids=("iso3166:NO",), standard_name="Norway"),
        thing("Peru", "Location", external_ids=("iso3166:PE",), standard_name="Peru"),
        thing("browser passwords", category="credential"),
        thing(
            "PowerShell (T1059.001)",
            "AttackPattern",
            external_ids=("T1059.001",),
            standard_name="PowerShell",
            origin="techniques",
        ),
        value("CVE-2031-40001", "cve", "reference", "Vulnerability"),
        value("relay.example", "domain-name", class_="DomainName"),
        value(SHA256, "sha256", class_="File"),
        value("vendor.example", "domain-name", "reference", "DomainName"),
        value("10.0.0.5", "ipv4-addr", "private", "IPv4Address"),
    ]
    statements = [
        says("GLASSNEWT", "was deployed by", "Copper Heron", "uses", inverse=True),
        says("Copper Heron", "ran", "Mimikatz", "uses", confidence=0.6),
        says("Copper Heron", "targeted", "energy firms", "targets"),
        says("energy firms", "are based in", "Norway", "located-at"),
        says("Copper Heron", "may operate from", "Peru", "originates-from", modality="hedged"),
        says("GLASSNEWT", "exploits", "CVE-2031-40001", "exploits"),
        says("GLASSNEWT", "calls", "relay.example", "communicates-with"),
        says("GLASSNEWT", "steals", "browser passwords", meaning="steals"),
        says("GLASSNEWT", "appeared in", "March 2031", meaning="dated"),
        says("Copper Heron", "uses", "PowerShell (T1059.001)", "uses"),
        says(SHA256, "indicates", "GLASSNEWT", meaning="indicates"),
    ]
    lead = "🦉🦉 A note on herons. Copper Heron did not attack Chile.\n"
    graph = graph_of(
        entities, statements, lead, **{"title": "Copper Heron", "date": "2031-04-02"} | report
    )
    denial = Span(lead.index("Copper"), len(lead) - 1)
    denied = Rejected(
        "verify", "the report denies it", "Copper Heron", "attack", "Chile", (denial,)
    )
    return replace(graph, rejected=(denied,))


def hostile():
    entities = [thing(name, "Malware") for name in HOSTILE_NAMES]
    entities.append(value("http://bad.example/it's\\a b?q=[1]", "url"))
    names = [entity.name for entity in entities]
    statements = [says(a, "<b>drops</b>", b, "drops") for a, b in pairwise(names)]
    return graph_of(entities, statements, title="<i>Title</i>'\\", tlp="red")


def crowded(size):
    """A few hubs and many leaves, as a long report gives."""
    draw = random.Random(7)
    classes = ["Malware", "Tool", "Identity", "AttackPattern", "Infrastructure", "Location"]
    words = ["Amber", "Brisk", "Cedar", "Dusk", "Ember", "Flint", "Gale", "Hollow"]
    names = [f"{draw.choice(words)} {draw.choice(words)} {number:03}" for number in range(size)]
    entities = [thing(name, draw.choice(classes)) for name in names]
    pairs = {(names[int(n * draw.random() ** 3)], names[n]) for n in range(1, size)}
    pairs |= {tuple(draw.sample(names[: size // 3], 2)) for _ in range(size // 8)}
    return graph_of(entities, [says(a, "uses", b, "uses") for a, b in sorted(pairs)])
