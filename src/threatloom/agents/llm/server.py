"""One OpenAI-compatible server: single requests, in its dialect, and what its errors mean."""

import re
import threading
import time
import weakref
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from pathlib import Path, PureWindowsPath
from typing import Any

import httpx

from threatloom.agents.llm.endpoint import KEY_VARIABLE, Endpoint
from threatloom.agents.llm.faults import Resend, TooLong, Unavailable
from threatloom.errors import AgentError, UsageError

Json = dict[str, Any]

_CONNECT_SECONDS = 10
_SHORTEST_KEY = 8  # shorter ones are placeholders such as "ollama", which a report may mention
_TOO_LONG = re.compile(r"context.(size|length|window)|(prompt|input).{0,30}too long|max.model.len")
_NO_MODEL = re.compile(r"model.{0,120}(not.found|not exist)|(invalid|unknown|no such) model")
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance")
_BAD_KEY = re.compile(r"api.key")
# Parts of a request that some server refuses, with the words in which it does.
_OPTIONAL = {
    "max_tokens": re.compile(r"use .?max_completion_tokens"),
    "logprobs": re.compile(r"logprobs"),
    "temperature": re.compile(r"temperature"),
    "response_format": re.compile(r"response_format|schema|grammar"),
    "system": re.compile(r"system role|role.{0,30}system|roles must alternate"),
}


@dataclass(frozen=True)
class Served:
    """How to ask this server for the role's model and adapter."""

    selection: Json  # fields of a request
    identity: list[Any] = field(default_factory=list)  # changes when the weights do, if known
    window: int | None = None  # tokens, where prompt and output cap together must fit


def _retry_after(response: httpx.Response) -> float | None:
    """The header holds seconds or a date."""
    header = response.headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", header):
        return float(header)
    try:
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    except ValueError:
        return None


def _file_names(path: str) -> set[str]:
    file = PureWindowsPath(path)  # splits at either kind of slash
    return {path, file.name, file.name.removesuffix(".gguf")}


class Server:
    def __init__(self, endpoint: Endpoint, key: str | None) -> None:
        self.endpoint = endpoint
        self._key = key
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(endpoint.timeout, connect=_CONNECT_SECONDS),
            limits=httpx.Limits(max_connections=None),
            trust_env=not endpoint.is_loopback,  # a proxy would take the report off the machine
            follow_redirects=False,
        )
        weakref.finalize(self, self._http.close)
        self._lock = threading.Lock()
        self._served: Served | None = None
        self._offered: list[str] = []
        self._refused: set[str] = set()
        self._answered = False  # once it has, a fault is an outage and not a wrong URL

    def served(self) -> Served:
        """Look the model and adapter up, once. Servers that list nothing are taken on trust."""
        with self._lock:
            self._served = self._served or self._look_up()
            return self._served

    def _listing(self, url: str) -> list[Json]:
        try:
            listed = self._http.get(url, timeout=_CONNECT_SECONDS).json()
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL) as error:
            raise self._unreachable(error) from None
        except (httpx.HTTPError, ValueError):
            return []
        items = listed.get("data") if isinstance(listed, dict) else listed
        return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []

    def _look_up(self) -> Served:
        endpoint = self.endpoint
        models = {str(item.get("id")): item for item in self._listing(f"{endpoint.url}/models")}
        self._offered = list(models)
        if any(item.get("owned_by") == "llamacpp" for item in models.values()):
            return self._look_up_llama_cpp(models)
        name = endpoint.adapter or endpoint.model
        item = models.get(name) or models.get(f"{name}:latest") or {}
        # Only Ollama's `created` is the model's own date, and only vLLM has a `root`.
        dated = item.get("created") if item.get("owned_by") == "library" else None
        identity = [dated, item.get("root"), self._modified(item.get("root"))]
        window = models.get(endpoint.model, {}).get("max_model_len")
        return Served({"model": name}, identity, window if isinstance(window, int) else None)

    def _look_up_llama_cpp(self, models: dict[str, Json]) -> Served:
        """It answers to any model name and any adapter id, so both are checked here."""
        model, adapter = self.endpoint.model, self.endpoint.adapter
        named = [n for n, m in models.items() if model in {*_file_names(n), *m.get("aliases", ())}]
        if not named:
            raise self._no_model(model)
        loaded = self._listing(f"{self.endpoint.url.removesuffix('/v1')}/lora-adapters")
        paths = {item.get("id"): str(item.get("path")) for item in loaded}
        chosen = [id_ for id_, path in paths.items() if adapter in _file_names(path)]
        if adapter and len(chosen) != 1:
            raise UsageError(
                f"{self.endpoint.url}: has {len(chosen) or 'no'} adapters named {adapter}; it "
                f"loaded {', '.join(paths.values()) or 'none'}. Name one, or add it with --lora."
            )
        selection: Json = {"model": named[0]}
        if paths:  # a request that names none gets them all at once
            selection["lora"] = [{"id": id_, "scale": float(id_ in chosen)} for id_ in paths]
            selection["cache_prompt"] = False  # or it reuses what another adapter computed
        files = [(paths[id_], self._modified(paths[id_])) for id_ in chosen]
        return Served(selection, [models[named[0]].get("meta"), files])

    def _modified(self, path: object) -> int | None:
        """When weights on this machine last changed, so that retraining voids cached replies."""
        if self.endpoint.is_loopback and isinstance(path, str):
            with suppress(OSError, ValueError):
                return max(f.stat().st_mtime_ns for f in [Path(path), *Path(path).glob("*")])
        return None

    def complete(self, request: Json) -> Json:
        """Send one request. Raises `UsageError` if none can work, else an `AgentError`."""
        refused = frozenset(self._refused)
        body = _without(request, refused) | self.served().selection | self.endpoint.extra
        try:
            response = self._http.post(f"{self.endpoint.url}/chat/completions", json=body)
        except httpx.ReadTimeout:
            raise Unavailable(
                f"no reply within the timeout of {self.endpoint.timeout:g} s"
            ) from None
        except httpx.HTTPError as error:
            if not self._answered and isinstance(error, httpx.ConnectError | httpx.ProxyError):
                raise self._unreachable(error) from None
            raise Unavailable(f"the connection failed ({type(error).__name__})") from None
        if response.status_code != 200:
            raise self._fault(response, refused)
        completion = self._json(response)
        if isinstance(completion, dict) and "choices" in completion:
            self._answered = True
            return completion
        if self._answered or (isinstance(completion, dict) and "error" in completion):
            raise Unavailable("the server's answer was not a chat completion")
        raise self._wrong_url("does not answer with chat completions")

    def _json(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except (ValueError, RecursionError):
            return None

    def conceal(self, text: str) -> str:
        """Text from the server, without the key, should it be echoed."""
        secret = self._key and len(self._key) >= _SHORTEST_KEY
        return text.replace(str(self._key), "[key]") if secret else text

    def _said(self, response: httpx.Response) -> str:
        said = self._json(response) or response.text
        for part in ("error", "message"):
            said = said.get(part, said) if isinstance(said, dict) else said
        return " ".join(self.conceal(str(said)).split())[:200].rstrip(".")

    def _fault(self, response: httpx.Response, refused: frozenset[str]) -> Exception:
        status, text, url = response.status_code, response.text[:4000].lower(), self.endpoint.url
        said = f"HTTP {status}: {self._said(response)}"
        if status == 402 or _NO_CREDIT.search(text):
            return UsageError(f"{url}: the account has no credit left. Top it up and run again.")
        if status == 413 or (status in (400, 422, 500) and _TOO_LONG.search(text)):
            return TooLong("the prompt does not fit the model's context")
        if status in (400, 403, 422, 500):
            for part, wording in _OPTIONAL.items():
                passing = status == 500 and part != "system"  # a chat template's refusal is a 500
                if part not in refused and not passing and wording.search(text):
                    self._refused.add(part)
                    return Resend(said)
        if status < 500 and _NO_MODEL.search(text):
            return self._no_model(self.endpoint.adapter or self.endpoint.model)
        if status in (401, 403, 407) or (status == 400 and _BAD_KEY.search(text)):
            # What the server says is left out: some quote a part of the key.
            return UsageError(
                f"{url}: {'refused the key' if self._key else 'needs a key'} (HTTP {status}). Put "
                f"it in {KEY_VARIABLE}, or in the variable that key_env names in the team file."
            )
        if 300 <= status < 400:
            return self._wrong_url(f"redirects (HTTP {status}), and reports follow no redirect")
        if status == 404 and "model" in text:
            return self._no_model(self.endpoint.adapter or self.endpoint.model)
        if status in (404, 405, 501):
            return self._wrong_url(f"has no chat completions (HTTP {status})")
        if status in (408, 409, 429) or status >= 500:
            return Unavailable(said, _retry_after(response))
        return AgentError(said)

    def _unreachable(self, error: Exception) -> UsageError:
        return UsageError(
            f"{self.endpoint.url}: cannot connect ({self.conceal(str(error))}). "
            "Start the server, or correct the URL."
        )

    def _wrong_url(self, cause: str) -> UsageError:
        return UsageError(f"{self.endpoint.url}: {cause}. Give the API's URL; most end in /v1.")

    def _no_model(self, name: str) -> UsageError:
        offered = self.conceal(", ".join(self._offered[:12]))
        remedy = f"Choose from: {offered}" if offered else "Check the name, or load the model"
        return UsageError(f"{self.endpoint.url}: has no model {name}. {remedy}.")


def _without(request: Json, refused: frozenset[str]) -> Json:
    body = {name: value for name, value in request.items() if name not in refused}
    if "max_tokens" in refused:
        body["max_completion_tokens"] = request["max_tokens"]
    if "system" in refused:
        body["messages"] = as_one_message(request["messages"])
    return body


def as_one_message(messages: list[dict[str, str]]) -> list[dict[str, str]]:
    """For a chat template that has no system role."""
    return [{"role": "user", "content": "\n\n".join(m["content"] for m in messages)}]
