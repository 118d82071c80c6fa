"""Where a role's requests go, with which key, and which reports may go there."""

import ipaddress
import os
from typing import Any
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, field_validator

from threatloom.errors import ThreatloomError, UsageError
from threatloom.graph import Report

KEY_VARIABLE = "THREATLOOM_API_KEY"
# A provider's usual variable goes to that provider alone.
_PROVIDER_KEYS = {"api.openai.com": "OPENAI_API_KEY", "api.anthropic.com": "ANTHROPIC_API_KEY"}
_RESTRICTED = ("amber", "amber+strict", "red")
# About 500 tokens. With the instructions and a full reply it fits Ollama's default of 4,096.
CHUNK_SIZE = 2000


class Endpoint(BaseModel):
    """One role's settings. The field names are the keys of a team file."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    url: str
    model: str = Field(min_length=1)
    adapter: str | None = Field(None, min_length=1)
    key_env: str | None = Field(None, pattern=r"^[A-Z_][A-Z0-9_]*$")
    chunk_size: int = Field(CHUNK_SIZE, ge=200)  # characters
    max_tokens: int = Field(2048, ge=16)  # of a reply, reasoning apart
    concurrency: int = Field(4, ge=1, le=256)
    timeout: float = Field(300, gt=0)  # seconds
    cache: bool = True
    extra: dict[str, Any] = {}  # added to each request

    @field_validator("url")
    @classmethod
    def _base_url(cls, url: str) -> str:
        parts = urlsplit(url := url.strip())
        if parts.username or parts.password or parts.query or parts.fragment:
            raise ValueError(f"must hold no password or query; put a key in {KEY_VARIABLE}")
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("must look like http://localhost:11434/v1")
        return url.rstrip("/").removesuffix("/chat/completions")

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def is_loopback(self) -> bool:
        """Judged by spelling: what a name resolves to can change between check and use."""
        try:
            address = ipaddress.ip_address(self.host)
        except ValueError:
            return self.host == "localhost"
        return address.is_loopback or address.is_unspecified

    def key(self, shared: bool) -> str | None:
        """The key, if any. `shared` says whether THREATLOOM_API_KEY is meant for this server."""
        names = [_PROVIDER_KEYS.get(self.host), KEY_VARIABLE if shared else None]
        for name in [self.key_env] if self.key_env else names:
            if key := os.environ.get(name or "", "").strip():
                if not (key.isascii() and key.isprintable()):
                    raise UsageError(f"{name}: holds characters that no key has. Set it again.")
                return key
        if self.key_env:
            raise UsageError(f"{self.url}: the variable that key_env names is empty. Set it.")
        return None

    def check_marking(self, report: Report) -> None:
        """Refuse a restricted report unless it stays on this machine."""
        relayed = self.model.endswith((":cloud", "-cloud"))  # a local Ollama forwards these
        if report.tlp in _RESTRICTED and (relayed or not self.is_loopback):
            raise ThreatloomError(
                f"{report.source}: marked TLP:{str(report.tlp).upper()}, so it was not sent to "
                f"{self.model} at {self.url}, which runs off this machine. "
                "Use a local model, or pass --send-restricted."
            )
