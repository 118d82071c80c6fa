"""STIX's timestamps (STIX 2.1, section 2.16)."""

import os
from datetime import UTC, datetime

from threatloom.export.statements import publication
from threatloom.graph import Report

UNDATED = "1970-01-01T00:00:00.000Z"  # where a date is required, and is part of an id


def export_time() -> str:
    """Now, or SOURCE_DATE_EPOCH if that is set. No id depends on it."""
    fixed = os.environ.get("SOURCE_DATE_EPOCH", "")
    now = datetime.fromtimestamp(int(fixed), UTC) if fixed.isdecimal() else datetime.now(UTC)
    return _timestamp(now)


def published(report: Report) -> str | None:
    moment = publication(report)
    return _timestamp(moment) if moment else None


def _timestamp(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
