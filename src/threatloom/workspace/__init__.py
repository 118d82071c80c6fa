"""Many reports in one SQLite file: joined entities, queries, and an analyst's decisions."""

from threatloom.workspace.records import as_json
from threatloom.workspace.store import Workspace

__all__ = ["Workspace", "as_json"]
