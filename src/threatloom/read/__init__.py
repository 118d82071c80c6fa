"""From a file, a folder, standard input or a URL to a report's text."""

from threatloom.read.language import NOT_ENGLISH
from threatloom.read.sources import Source, find_sources, read_file, read_text

__all__ = ["NOT_ENGLISH", "Source", "find_sources", "read_file", "read_text"]
