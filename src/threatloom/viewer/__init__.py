"""The page that shows a graph beside its report: one file, which can load nothing else."""

import base64
import hashlib
import json
from pathlib import Path
from string import Template

from xstatic.pkg import d3

_STATIC = Path(__file__).with_name("static")
_VIEW = ("dom", "layout", "labels", "graph", "text", "tables", "details", "filters", "view")
_SAVED = (*_VIEW, "saved")
_SERVED = (*_VIEW, "dialogs", "review", "workspace")


def saved_page(views: object) -> str:
    """A page that holds its reports."""
    return _page(_SAVED, views, "'none'")


def served_page(settings: object) -> str:
    """A page that asks its own server for reports, and sends it decisions."""
    return _page(_SERVED, settings, "'self'")


def _read(name: str) -> str:
    return (_STATIC / name).read_text(encoding="utf-8")


def _hash(content: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"


def _page(scripts: tuple[str, ...], data: object, connect: str) -> str:
    style = _read("viewer.css")
    library = _read("d3-notice.js") + Path(d3.BASE_DIR, "d3.js").read_text(encoding="utf-8")
    script = '"use strict";\n' + "\n".join(_read(f"{name}.js") for name in scripts)
    policy = (
        f"default-src 'none'; script-src {_hash(library)} {_hash(script)}; "
        f"style-src {_hash(style)}; img-src data:; connect-src {connect}; "
        "base-uri 'none'; form-action 'none'"
    )
    inert = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    parts = {"policy": policy, "style": style, "library": library, "script": script, "data": inert}
    return Template(_read("page.html")).substitute(parts)
