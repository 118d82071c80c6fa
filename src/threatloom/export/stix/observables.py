"""An indicator as a cyber-observable object (STIX 2.1, section 6) and as a pattern (section 9)."""

import re
from urllib.parse import quote

import idna

from threatloom.export.stix.ids import StixObject, keyed
from threatloom.graph import Indicator

_HASHES = {"md5": "MD5", "sha1": "SHA-1", "sha256": "SHA-256", "sha512": "SHA-512"}
_HIVES = {
    "HKCC": "HKEY_CURRENT_CONFIG",
    "HKCR": "HKEY_CLASSES_ROOT",
    "HKCU": "HKEY_CURRENT_USER",
    "HKLM": "HKEY_LOCAL_MACHINE",
    "HKU": "HKEY_USERS",
}
# The types that have a `value`, and what STIX's schemas accept as one. Patterns take any text.
_VALUES = {
    "ipv4-addr": r"[\d.]+(/\d+)?",
    "ipv6-addr": r"[\da-f:.]+(/\d+)?",
    "domain-name": r".+",
    "email-addr": r"[\w.+-]+@[a-z0-9-]+\.[a-z0-9.-]+",
    "url": r"[a-z][a-z0-9+.-]*://([^/?#@\[\]]*@)?([^/?#@:\[\]]+)(:\d*)?([/?][^#]*)?(#[^#]*)?",
}
OBSERVABLE_TYPES = {*_VALUES, "file", "directory", "software"}
OBSERVABLE_TYPES |= {"autonomous-system", "windows-registry-key"}


def observable(indicator: Indicator) -> StixObject | None:
    """None if STIX has no such type, or its schema would refuse the value."""
    type_, value = indicator.type, indicator.value
    if type_ in _HASHES:
        return keyed("file", hashes={_HASHES[type_]: value})
    if type_ == "url":
        value = quote(re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", value), safe=":/?#@!$&'()*+,;=%")
    if type_ == "domain-name" and not _is_host_name(value):
        return None
    if type_ in _VALUES:
        fits = re.fullmatch(_VALUES[type_], value, re.IGNORECASE | re.ASCII)
        return keyed(type_, value=value) if fits else None
    if type_ == "file":
        return keyed(type_, name=value)
    if type_ == "directory":
        return keyed(type_, path=value)
    if type_ == "autonomous-system" and (number := re.fullmatch(r"\D*(\d+)", value)):
        return keyed(type_, number=int(number[1]))
    if type_ == "windows-registry-key":
        key = _full_key(value)
        return None if any(hive in key.upper() for hive in _HIVES) else keyed(type_, key=key)
    return None


def pattern(indicator: Indicator) -> str | None:
    """None if STIX has no such type."""
    type_, value = indicator.type, indicator.value
    if type_ in _HASHES:
        return f"[file:hashes.'{_HASHES[type_]}' = {_string(value)}]"
    if type_ in _VALUES:
        is_range = type_.startswith("ipv") and "/" in value
        return f"[{type_}:value {'ISSUBSET' if is_range else '='} {_string(value)}]"
    if type_ == "file" and (path := re.fullmatch(r"(.+)[\\/]([^\\/]+)", value)):
        # The name alone would match the system's own svchost.exe too.
        folder, name = map(_string, path.groups())
        return f"[file:name = {name} AND file:parent_directory_ref.path = {folder}]"
    if type_ == "windows-registry-key":
        return f"[{type_}:key = {_string(_full_key(value))}]"
    if found := observable(indicator):
        *_, (key, content) = found.items()
        return f"[{type_}:{key} = {_string(content) if isinstance(content, str) else content}]"
    return None


def _is_host_name(name: str) -> bool:
    try:
        return bool(idna.encode(name))
    except UnicodeError:
        return False


def _full_key(key: str) -> str:
    hive, slash, rest = key.partition("\\")
    return _HIVES.get(hive.upper().removesuffix(":"), hive) + slash + rest


def _string(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
