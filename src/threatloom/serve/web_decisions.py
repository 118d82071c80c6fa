"""The decisions that the page can send, each a call on the workspace."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from threatloom.errors import UsageError
from threatloom.graph import Modality, Role, Span
from threatloom.workspace import Workspace


class _Decision(BaseModel):
    """Fields are named as the arguments of the `Workspace` method that carries it out."""

    model_config = ConfigDict(extra="forbid")
    note: str = ""


class _Verdict(_Decision):
    action: Literal["accept", "reject"]
    item: str


class _Retyping(_Decision):
    action: Literal["retype"]
    item: str
    term: str | None = None
    inverse: bool = False
    modality: Modality | None = None
    role: Role | None = None


class _Merger(_Decision):
    action: Literal["merge"]
    keep: str
    absorb: str


class _Split(_Decision):
    action: Literal["split"]
    entity: str
    name: str


class _Addition(_Decision):
    action: Literal["add"]
    subject: str
    phrase: str
    object: str
    evidence: Span | str | None = None
    property: str | None = None
    modality: Modality = "asserted"
    subject_class: str | None = None
    object_class: str | None = None


_Any = _Verdict | _Retyping | _Merger | _Split | _Addition
_READER: TypeAdapter[_Any] = TypeAdapter(Annotated[_Any, Field(discriminator="action")])


def decide(workspace: Workspace, report: str, body: bytes) -> None:
    try:
        arguments = dict(_READER.validate_json(body))
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"{part}: " for part in first["loc"])
        raise UsageError(f"Not a decision: {place}{first['msg']}.") from error
    action = arguments.pop("action")
    getattr(workspace, "add_fact" if action == "add" else action)(report, **arguments)
