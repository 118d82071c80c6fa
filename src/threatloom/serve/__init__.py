"""Servers: the web page for review, and MCP."""
