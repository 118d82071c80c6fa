"""From `--llm`, `--model` and a TOML team file to a client for each role that an LLM fills."""

import tomllib
import weakref
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import ValidationError

from threatloom.agents.llm.client import Client
from threatloom.agents.llm.endpoint import Endpoint
from threatloom.agents.llm.meter import Meter
from threatloom.errors import UsageError
from threatloom.settings import Settings

ROLES = ("extractor", "typer", "verifier", "curator")


def _read(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}.") from error
    except UnicodeDecodeError:
        raise UsageError(f"{path}: not UTF-8, which TOML requires. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: not valid TOML: {error}.") from error
    for role in ROLES:
        if not isinstance(table.get(role, {}), dict):
            raise UsageError(f"{path}: {role} must be a table, written [{role}].")
    return table


def _check_names(table: dict[str, Any], place: str) -> None:
    known = ["team", *Endpoint.model_fields]
    for name in table.keys() - known:
        if "key" in name or name == "token":
            raise UsageError(
                f"{place}: {name}: keys stay out of files. Name a variable in key_env."
            )
        raise UsageError(f"{place}: {name} is unknown. Choose from: {', '.join([*ROLES, *known])}.")


def _endpoint(shared: dict[str, Any], own: dict[str, Any], place: str) -> Endpoint | None:
    """None for a role that the embedded team fills."""
    _check_names(own, place)
    if own.get("url", shared.get("url")) != shared.get("url"):
        shared = {k: v for k, v in shared.items() if k != "key_env"}  # another server's key
    if own.keys() - {"team"}:
        shared = shared | {"team": "llm"}
    values = shared | own
    team = values.pop("team", "llm" if "url" in values else "embedded")
    if team not in ("embedded", "llm"):
        raise UsageError(f'{place}: team must be "embedded" or "llm".')
    if team == "embedded":
        return None
    try:
        return Endpoint.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]  # without its input, which may be a misplaced key
        name, problem = first["loc"][0], first["msg"].removeprefix("Value error, ")
        if first["type"] == "missing":
            problem = f"is missing; give {'--llm URL' if name == 'url' else '--model NAME'}"
        raise UsageError(f"{place}: {name}: {problem}.") from None


def endpoints(settings: Settings) -> dict[str, Endpoint]:
    """By role. A role's own table comes first, then the options, then the top of the file."""
    table = _read(settings.team) if settings.team else {}
    shared = {name: value for name, value in table.items() if name not in ROLES}
    _check_names(shared, str(settings.team))
    if settings.llm is not None and shared.get("url", settings.llm) != settings.llm:
        shared.pop("key_env", None)
    given = {"url": settings.llm, "model": settings.model}
    shared |= {name: value for name, value in given.items() if value is not None}
    found = {}
    for role in ROLES:
        place = f"{settings.team} [{role}]" if settings.team else "--llm"
        if endpoint := _endpoint(shared, table.get(role, {}), place):
            found[role] = endpoint
    if not found and "model" in shared and "url" not in shared:
        raise UsageError("A model needs a server: give --llm URL as well.")
    if not found and settings.team and not table:
        raise UsageError(f"{settings.team}: is empty. Give it a url and a model.")
    return found


def clients(settings: Settings) -> dict[str, Client]:
    by_role, meter = endpoints(settings), Meter()
    one_server = len({urlsplit(endpoint.url).netloc for endpoint in by_role.values()}) == 1
    made = {
        role: Client(role, endpoint, endpoint.key(one_server), meter, settings.send_restricted)
        for role, endpoint in by_role.items()
    }
    if "typer" in made:  # it is asked one question at a time, and never told of the last
        weakref.finalize(made["typer"], meter.report)
    return made
