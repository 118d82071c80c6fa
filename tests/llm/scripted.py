"""An OpenAI-compatible server on loopback that answers from a script, and a report to ask about."""

import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from threatloom.graph import Entity, Fact, Graph, Report, Span, entity_id, fact_id

TEXT = (
    "Copper Heron, also tracked as TA9901, deployed GLASSNEWT in March 2031. "
    "The backdoor may have targeted Orvane Bank. "
    "Copper Heron did not use Tinwhistle."
)


@dataclass
class Raw:
    """An HTTP response as it is. Status 0 drops the connection."""

    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


def error(status, message, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Raw(status, {"error": {"message": message}}, headers)


def completion(content, finish="stop", usage=None, tokens=None, **message):
    """`tokens` are pairs of text and log-probability."""
    text = json.dumps(content) if isinstance(content, dict) else content
    listed = [{"token": token, "logprob": logprob} for token, logprob in tokens or ()]
    choice = {
        "message": {"role": "assistant", "content": text} | message,
        "finish_reason": finish,
        "logprobs": {"content": listed} if tokens else None,
    }
    return Raw(200, {"choices": [choice], "usage": usage})


def task(body):
    return body["response_format"]["json_schema"]["name"]


def shown(body):
    return body["messages"][-1]["content"]


def fact(sentence, subject, phrase, object_, modality="asserted"):
    words = {"subject": subject, "phrase": phrase, "object": object_}
    return {"sentence": sentence, **words, "modality": modality}


def judgement(evidence, supported="yes", modality="asserted", explicit=True):
    return {
        "supported": supported,
        "explicit": explicit,
        "modality": modality,
        "evidence": evidence,
    }


def honest(body):
    """What a good model would say of `TEXT`, or of any part of it."""
    text = re.search(r"<report>\n(.*)\n</report>|$", shown(body), re.DOTALL)[1] or ""

    def sentence(words):
        return next((n for n, line in enumerate(text.splitlines(), 1) if words in line), None)

    match task(body):
        case "entities":
            hints = {
                "Copper Heron": "threat actor",
                "TA9901": "threat actor",
                "GLASSNEWT": "backdoor",
            }
            hints |= {"Orvane Bank": "bank", "Tinwhistle": "hacking tool"}
            dates = {"GLASSNEWT": [{"phrase": "was deployed in", "value": "March 2031"}]}
            listed = [
                {"name": n, "hint": h, "attributes": dates.get(n, [])} for n, h in hints.items()
            ]
            return {"entities": [entity for entity in listed if entity["name"] in text]}
        case "references":
            said = {"sentence": sentence("The backdoor"), "words": "The backdoor"}
            return {"references": [said | {"entity": "GLASSNEWT"}] if said["sentence"] else []}
        case "facts":
            facts = [
                fact(sentence("deployed"), "Copper Heron", "deployed", "GLASSNEWT"),
                fact(sentence("targeted"), "GLASSNEWT", "targeted", "Orvane Bank", "hedged"),
                fact(sentence("did not"), "Copper Heron", "used", "Tinwhistle", "denied"),
            ]
            return {"facts": [said for said in facts if said["sentence"]]}
        case "verdict":
            hedged = "may have" in text
            quotation = "may have targeted Orvane Bank" if hedged else "deployed GLASSNEWT"
            return judgement(quotation, modality="hedged" if hedged else "asserted")
        case "curation":
            return {"merges": [{"keep": "Copper Heron", "absorb": "TA9901"}], "bridges": []}
    return {"choice": re.search(r"^- ([^:\[\n]*[^:\[\s])", shown(body), re.MULTILINE)[1]}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(self.server.pages.get(self.path, Raw(404, "404 page not found")))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server = self.server
        with server.lock:
            server.requests.append(body)
            server.keys.append(self.headers["Authorization"])
            queued = server.queue.pop(0) if server.queue else None
        if self.path != "/v1/chat/completions":
            queued = Raw(404, "404 page not found")
        answer = server.script(body) if queued is None else queued
        self._send(answer if isinstance(answer, Raw) else completion(answer))

    def _send(self, answer):
        if answer.status:
            body = answer.body if isinstance(answer.body, str) else json.dumps(answer.body)
            self.send_response(answer.status)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *args):
        pass


class ScriptedServer(ThreadingHTTPServer):
    """Answers from `queue` while it lasts, then from `script`."""

    request_queue_size = 32

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.queue, self.pages = honest, [], {}
        self.requests, self.keys, self.lock = [], [], threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def answer(self, **replies):
        """Answer these tasks so, and the others honestly."""
        self.script = lambda body: replies.get(task(body)) or honest(body)

    def handle_error(self, request, client_address):
        if not self.requests:  # otherwise it is a client that stopped waiting
            super().handle_error(request, client_address)

    def __exit__(self, *args):
        self.shutdown()
        self.server_close()


def report(text=TEXT, **fields):
    return Report("report-1", "heron.txt", text, **fields)


def span(text, words):
    return Span(text.index(words), text.index(words) + len(words))


def graph(text, names, *statements):
    """Each statement is a subject, a phrase, an object and its evidence."""
    entities = tuple(
        Entity(entity_id(name), name, tuple(Span(*m.span()) for m in re.finditer(name, text)))
        for name in names
    )
    facts = []
    for subject, phrase, object_, evidence in statements:
        one, other = entity_id(subject), entity_id(object_)
        facts.append(Fact(fact_id(one, phrase, other), one, phrase, (span(text, evidence),), other))
    return Graph(report(text), entities, tuple(facts), stage="type")
