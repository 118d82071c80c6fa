"""Threat reports in, grounded knowledge graphs out."""

from threatloom.api import extract, extract_text, render, rerun
from threatloom.errors import ThreatloomError
from threatloom.graph import Entity, Fact, Graph, Indicator, Rejected, Report, Span
from threatloom.graph_json import load_graph
from threatloom.settings import Settings

__all__ = [
    "Entity",
    "Fact",
    "Graph",
    "Indicator",
    "Rejected",
    "Report",
    "Settings",
    "Span",
    "ThreatloomError",
    "extract",
    "extract_text",
    "load_graph",
    "render",
    "rerun",
]
