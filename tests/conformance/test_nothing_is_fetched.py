"""Shapes that name a server, which here is the test's own, are reported and not obeyed."""

from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from conformance.cases import conformed, entity, write_ontology

from threatloom.conformance.verdict import validate_graph

NEEDS_HASH = "[] sh:targetClass ex:Malware ; sh:property [ sh:path ex:hash ; sh:minCount 1 ] ."
CONSTRAINT = 'ex:Remote sh:targetClass ex:Group ; sh:sparql [ sh:select "SELECT $this %s" ] .'
TARGET = 'ex:Remote sh:class ex:Place ; sh:target [ sh:select "SELECT ?this %s" ] .'


@pytest.fixture(scope="module")
def server():
    class Recorder(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests.append(self.path)
            self.send_error(404)

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Recorder) as listener:
        listener.requests = []
        Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        yield listener
        listener.shutdown()


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        (CONSTRAINT % "FROM <URL> WHERE { $this ?p ?o }", "nothing is ever fetched"),
        (CONSTRAINT % "FROM NAMED <URL> WHERE { $this ?p ?o }", "nothing is ever fetched"),
        (CONSTRAINT % "WHERE { SERVICE <URL> { $this ?p ?o } }", "SERVICE"),
        (TARGET % "WHERE { SERVICE SILENT <URL> { ?this ?p ?o } }", "nothing is ever fetched"),
        (
            TARGET % "WHERE { ?this ?p ?o FILTER NOT EXISTS { SERVICE <URL> { ?a ?b ?c } } }",
            "nothing is ever fetched",
        ),
        (
            TARGET
            % "WHERE { { SELECT ?this WHERE { OPTIONAL { SERVICE <URL> { ?this ?p 1 } } } } }",
            "nothing is ever fetched",
        ),
        (
            """ex:Remote sh:targetClass ex:Group ; owl:imports <URL> ; sh:js [
                sh:jsFunctionName "f" ; sh:jsLibrary [ sh:jsLibraryURL "URL"^^xsd:anyURI ] ] .""",
            "SHACL-JS is never run",
        ),
        (
            CONSTRAINT % "WHERE { FILTER (<urn:x:far>($this)) }"
            + """<urn:x:far> a sh:SPARQLFunction ; sh:parameter [ sh:path ex:a ] ;
                sh:ask "ASK { SERVICE <URL> { ?a ?b ?c } }" .""",
            "nothing is ever fetched",
        ),
        (CONSTRAINT % "WHERE { not a query", "ill-formed"),
        ('ex:Remote sh:targetClass ex:Group ; sh:pattern "(" .', "ill-formed"),
    ],
)
def test_the_shape_is_reported_and_the_others_still_run(tmp_path, server, capfd, shape, cause):
    url = f"http://127.0.0.1:{server.server_port}/data"
    ontology = write_ontology(
        tmp_path, NEEDS_HASH + shape.replace("URL>", f"{url}>").replace('"URL"', f'"{url}"')
    )
    graph = conformed(ontology, entity("Copper Heron", "Group"), entity("GLASSNEWT", "Malware"))
    [warning] = graph.warnings
    assert "ex:Remote was not checked" in warning and cause in warning
    assert [bool(entity.flags) for entity in graph.entities] == [False, True]
    assert validate_graph(graph, ontology).notes
    assert server.requests == []
    assert "Error" not in capfd.readouterr().err
