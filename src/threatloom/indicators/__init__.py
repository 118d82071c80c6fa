"""Indicators: found by rule, refanged, and given a role with its reason."""

from threatloom.indicators.entities import add_indicators

__all__ = ["add_indicators"]
