"""Read-only tools over a workspace. The docstrings are what a client reads."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from pydantic import Field

from threatloom.graph import Tlp
from threatloom.graph_json import Json
from threatloom.workspace import Workspace, as_json

Name = Annotated[str, Field(min_length=1, max_length=1000, description="A name or an id.")]
Kind = Annotated[str | None, Field(description='In plain words: "threat actor", "tool".')]
Limit = Annotated[int, Field(ge=1, le=200)]


class WorkspaceTools:
    def __init__(self, path: Path, max_tlp: Tlp) -> None:
        self._workspace = Workspace(path, read_only=True, max_tlp=max_tlp)
        # In every answer, so that a report which is hidden is not taken for one that is absent.
        self._cap: Json = {"max_tlp": max_tlp}

    def tools(self) -> list[Callable[..., Json]]:
        return [self.list_reports, self.search_workspace, self.show_entity, self.find_paths]

    def list_reports(self, limit: Limit = 50, offset: Annotated[int, Field(ge=0)] = 0) -> Json:
        """List the stored reports. Here and in every tool, those above `max_tlp` are hidden."""
        reports = as_json(self._workspace.reports(limit, offset))
        return {"reports": reports, "total": self._workspace.count_reports()} | self._cap

    def search_workspace(
        self,
        query: Annotated[str, Field(min_length=1, max_length=1000)],
        kind: Kind = None,
        limit: Limit = 20,
    ) -> Json:
        """Find entities with these words in a name, and stored reports with them in the text."""
        found: Json = as_json(self._workspace.search(query, kind=kind, limit=limit))
        return found | self._cap

    def show_entity(
        self,
        entity: Name,
        kind: Kind = None,
        relation: Annotated[str | None, Field(description='Such as "uses".')] = None,
        other_kind: Kind = None,
        limit: Limit = 50,
    ) -> Json:
        """Show what the stored reports say of an entity, since when, with the sentences.

        `kind` picks among namesakes. `relation` and `other_kind` keep only such statements.
        """
        filters = {"kind": kind, "relation": relation, "other_kind": other_kind}
        profile: Json = as_json(self._workspace.show(entity, limit=limit, sources=3, **filters))
        return profile | self._cap

    def find_paths(
        self, start: Name, end: Name, hops: Annotated[int, Field(ge=1)] = 3, limit: Limit = 10
    ) -> Json:
        """Find chains of facts between two entities, the shortest first, with their sources."""
        routes = self._workspace.paths(start, end, hops=hops, limit=limit)
        return {"paths": as_json(routes)} | self._cap
