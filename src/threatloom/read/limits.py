"""What is refused as too large. Each limit is several times the largest real report."""

MEGABYTE = 1 << 20
MAX_BYTES = 200 * MEGABYTE
MAX_MARKUP_BYTES = 50 * MEGABYTE  # HTML, or a DOCX's XML: a parsed tree takes ten times as much
MAX_UNPACKED_BYTES = 500 * MEGABYTE
MAX_PAGES = 2_000
MAX_CHARACTERS = 5_000_000
MAX_OCR_PAGES = 200
MAX_ATTACHMENTS = 50
DOWNLOAD_SECONDS = 60


class Unreadable(Exception):
    """The cause and the remedy. `sources` adds the file's name and raises `ThreatloomError`."""


def check_size(size: int, limit: int = MAX_BYTES, what: str = "is") -> None:
    if size > limit:
        raise Unreadable(f"{what} over the limit of {limit // MEGABYTE} MB; split it into parts.")


def check_length(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise Unreadable(
            f"holds more than the limit of {MAX_CHARACTERS:,} characters; split it into parts."
        )
