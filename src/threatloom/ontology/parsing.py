"""One file of RDF as triples. Nothing that a file names is fetched."""

import json
import logging
import re
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from rdflib import Graph

from threatloom.errors import UsageError
from threatloom.ontology.sources import SourceFile
from threatloom.read.limits import Unreadable
from threatloom.read.plain import decode

_XML = re.compile(r"<[?!]|<[\w:.-]+\s+[\w:]+\s*=")
_JSON = re.compile(r"\{|\[\s*\{")
_SYNTAXES = {"xml": "RDF/XML", "json-ld": "JSON-LD", "turtle": "Turtle or N-Triples"}
_OTHER_SYNTAX = re.compile(r"(<\?.*?\?>\s*)?<Ontology\b|Prefix\s*[(:]|Ontology\s*[(:]")
MAX_CAUSE = 160  # characters of a parser's message


@lru_cache(256)  # a first run reads each file for its imports, and then for its terms
def parse(file: SourceFile) -> Graph:
    """The syntax is told from the content, since `.owl` is used for all of them."""
    text = _text(file)
    if _OTHER_SYNTAX.match(text.lstrip()):
        raise UsageError(
            f"{file.path}: OWL/XML, functional and Manchester syntax are not RDF. "
            "Save the ontology as Turtle or RDF/XML."
        )
    syntax = "xml" if _XML.match(text.lstrip()) else "turtle"
    syntax = "json-ld" if _JSON.match(text.lstrip()) else syntax
    if syntax == "xml":  # the text is decoded already, whatever its declaration says
        text = re.sub(r"^\s*<\?xml\s.*?\?>", "", text, count=1)
    log = logging.getLogger("rdflib.term")  # it prints a traceback for each ill-typed literal
    was_disabled, log.disabled = log.disabled, True
    try:
        if syntax == "json-ld":
            _refuse_outside_contexts(json.loads(text), file)
        # This base keeps relative IRIs the same wherever the file lies.
        base = f"file:///{quote(file.path.name, errors='replace')}"
        return Graph(bind_namespaces="none").parse(data=text, format=syntax, publicID=base)
    except UsageError:
        raise
    except Exception as error:  # rdflib's parsers share no exception class
        raise UsageError(
            f"{file.path}: not valid {_SYNTAXES[syntax]}: {_cause(error)}. Correct the file."
        ) from error
    finally:
        log.disabled = was_disabled


def _text(file: SourceFile) -> str:
    try:
        return re.sub(r"\r\n?", "\n", decode(file.content))
    except Unreadable as error:
        raise UsageError(
            f"{file.path}: is not text. Give Turtle, RDF/XML, JSON-LD or N-Triples, in UTF-8."
        ) from error


def _refuse_outside_contexts(node: Any, file: SourceFile) -> None:
    if isinstance(node, list):
        for item in node:
            _refuse_outside_contexts(item, file)
    elif isinstance(node, dict):
        for address in _strings([node.get("@context"), node.get("@import")]):
            raise UsageError(
                f"{file.path}: its JSON-LD context is at {address}, and nothing is fetched. "
                "Paste that context into the file."
            )
        _refuse_outside_contexts(list(node.values()), file)


def _strings(value: Any) -> list[str]:
    if isinstance(value, list):
        return [string for item in value for string in _strings(item)]
    return [value] if isinstance(value, str) else []


def _cause(error: Exception) -> str:
    if isinstance(error, IndexError | AssertionError):
        return "a statement or string is unfinished"
    message = " ".join(str(error).split())
    if bad := re.match(r"at line (\d+) of <.*?>: Bad syntax \((.*?)\) at \^", message):
        message = f"line {bad[1]}: {bad[2]}"
    message = re.sub(r"^\S*:(\d+):\d+: ", r"line \1: ", message)
    return message[:MAX_CAUSE].rstrip(".")
