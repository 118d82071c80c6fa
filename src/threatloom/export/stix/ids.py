"""Ids drawn from content, as OpenCTI draws them, so that a second import adds nothing."""

import json
import uuid
from typing import Any

StixObject = dict[str, Any]

_NAMESPACE = uuid.UUID("00abedb4-aa42-466c-9c01-fed23315a9b7")  # STIX 2.1, section 2.9


def stix_id(type_: str, **keys: object) -> str:
    """UUIDv5 over canonical JSON (RFC 8785), which this is for ASCII keys and no fractions."""
    canonical = json.dumps(keys, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"{type_}--{uuid.uuid5(_NAMESPACE, canonical)}"


def keyed(type_: str, **keys: object) -> StixObject:
    """An object whose id comes from all of these properties."""
    return {"type": type_, "id": stix_id(type_, **keys), **keys}


def named(type_: str, name: str, **keys: object) -> StixObject:
    """An object whose id comes from its name, in any case, and from `keys`."""
    return {"type": type_, "id": stix_id(type_, name=name.lower(), **keys), "name": name}
