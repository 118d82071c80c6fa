"""What the served page asks of a workspace."""

import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path, PureWindowsPath
from typing import Any, cast

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from threatloom.errors import ThreatloomError, UsageError
from threatloom.export import Format, render_all
from threatloom.export.html import view_of
from threatloom.graph import Tlp
from threatloom.ontology import Term, load_ontology
from threatloom.read import Source
from threatloom.read.limits import MAX_BYTES, MEGABYTE
from threatloom.serve.web_decisions import decide
from threatloom.workspace import Workspace, as_json
from threatloom.workspace.batch import Outcome

_REPORTS_A_PAGE = 200
_MOST_STATEMENTS = 500

Add = Callable[[list[Source]], Iterable[Outcome]]


class Api:
    """Plain methods run on worker threads, and the others hand their work to one."""

    def __init__(self, workspace: Workspace, add: Add) -> None:
        self.workspace, self.add = workspace, add

    def routes(self) -> list[Route]:
        return [
            Route("/reports", self.reports),
            Route("/reports", self.upload, methods=["POST"]),
            Route("/reports/{report}", self.report),
            Route("/reports/{report}/terms", self.terms),
            Route("/reports/{report}/decisions", self.decide, methods=["POST"]),
            Route("/reports/{report}/decisions/{number:int}", self.undo, methods=["DELETE"]),
            Route("/search", self.search),
            Route("/entities/{entity}", self.entity),
            Route("/export", self.export),
        ]

    def reports(self, request: Request) -> Response:
        """The latest first."""
        offset = request.query_params.get("offset", "0")
        if not offset.isdecimal() or len(offset) > 18:
            raise UsageError("The offset must be a whole number.")
        total = self.workspace.count_reports()
        end = max(0, total - int(offset))
        start = max(0, end - _REPORTS_A_PAGE)
        held = self.workspace.reports(end - start, start)
        rows = [as_json(report) | {"title": report.title or report.source} for report in held]
        return JSONResponse(
            {"reports": rows[::-1], "total": total, "next": start and total - start}
        )

    def report(self, request: Request) -> Response:
        report = request.path_params["report"]
        review = {
            "accepted": sorted(self.workspace.accepted(report)),
            "decisions": as_json(self.workspace.decisions(report)),
        }
        return JSONResponse(view_of(self.workspace.graph(report)) | review)

    def terms(self, request: Request) -> Response:
        """What an entity or a fact of this report can be retyped to."""
        graph = self.workspace.graph(request.path_params["report"])
        ontology = load_ontology(graph.ontology or "stix")
        properties = ontology.properties.values()
        terms = {
            "classes": _choices(c for c in ontology.classes.values() if c.kind == "entity"),
            "relations": _choices(p for p in properties if p.relation),
            "attributes": _choices(p for p in properties if p.attribute),
        }
        return JSONResponse(terms)

    async def decide(self, request: Request) -> Response:
        body = await _body(request, MEGABYTE, "A decision")
        await run_in_threadpool(decide, self.workspace, request.path_params["report"], body)
        return await run_in_threadpool(self.report, request)

    def undo(self, request: Request) -> Response:
        report, number = request.path_params["report"], request.path_params["number"]
        if all(ruling.number != number for ruling in self.workspace.decisions(report)):
            raise UsageError(f"This report has no decision {number} to undo.")
        self.workspace.undo(number)
        return self.report(request)

    def search(self, request: Request) -> Response:
        return JSONResponse(as_json(self.workspace.search(request.query_params.get("query", ""))))

    def entity(self, request: Request) -> Response:
        profile = self.workspace.show(request.path_params["entity"], limit=_MOST_STATEMENTS)
        return JSONResponse(as_json(profile))

    def export(self, request: Request) -> Response:
        """The workspace and the exporters check the level and the format."""
        given = request.query_params
        reports = [given["report"]] if given.get("report") else []
        graphs = self.workspace.graphs(reports, max_tlp=cast(Tlp | None, given.get("tlp")))
        if not graphs:
            raise UsageError("No report is at or below that TLP level, so nothing was exported.")
        text = render_all(graphs, cast(Format, given.get("format", "json")))
        return PlainTextResponse(text, headers={"Content-Disposition": "attachment"})

    async def upload(self, request: Request) -> Response:
        """The body is the file itself, and `name` its name."""
        name = PureWindowsPath(request.query_params.get("name", "")).name  # splits at both slashes
        if not name.strip(".") or "\0" in name:
            raise UsageError("An upload needs its file's name, as ?name=report.pdf.")
        content = await _body(request, MAX_BYTES, name)
        return JSONResponse(await run_in_threadpool(self._store, name, content))

    def _store(self, name: str, content: bytes) -> Any:
        with tempfile.TemporaryDirectory(prefix="threatloom-") as folder:
            path = Path(folder, name)
            try:
                path.write_bytes(content)
            except OSError as error:
                raise ThreatloomError(f"{name}: cannot be received: {error.strerror}.") from error
            [outcome] = self.add([Source(name, path.stem, path)])
        if outcome.report is None:
            raise ThreatloomError(" ".join(outcome.notes).replace(str(path), name))
        return {"id": outcome.report, "status": outcome.status}


def _choices(terms: Iterable[Term]) -> list[dict[str, str]]:
    current = sorted((t for t in terms if not t.deprecated), key=lambda t: t.label.casefold())
    return [{"iri": t.iri, "label": t.label, "note": t.description[:100]} for t in current]


async def _body(request: Request, limit: int, what: str) -> bytes:
    refusal = HTTPException(413, f"{what} is over the limit of {limit // MEGABYTE} MB.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise refusal
    return bytes(body)
