"""Plain text. It stays as it is, but for line ends, running headers and hard wraps."""

import re
from collections.abc import Sequence

from threatloom.read.chunks import is_prose
from threatloom.read.document import Document
from threatloom.read.limits import Unreadable, check_length
from threatloom.read.running import without_running_lines
from threatloom.read.wraps import Joiner, is_new_item, reads_on
from threatloom.wordlists import word_list

_WIDEST_WRAP = 135  # longer lines are paragraphs
_NARROWEST_WRAP = 30
_LONGEST_LINK = 100
_ENDED = re.compile(r"[.!?:][\"”)*]*$")
_CLINGING = re.compile(r"(?:[,.;]|\)[,.]?|['’]s)(?: |$)")  # goes on from a word, with no space
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def decode(data: bytes) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=10, enable_fallback=False)
    # The library ranks valid UTF-8 below other readings if it holds icon glyphs, as web text does.
    for match in sorted(matches, key=lambda match: "utf_8" not in match.could_be_from_charset):
        text = str(match).rstrip("\0")
        if len(_CONTROL.findall(text)) <= max(2, len(text) / 50):
            return text.replace("\0", "")
    raise Unreadable("is not PDF, DOCX, HTML, mail or text; save it as one, or as UTF-8.")


def read_plain(text: str) -> Document:
    """Form feeds, as `pdftotext` writes them, divide pages."""
    check_length(len(text))
    text = re.sub(r"\r\r?\n|[\r\x85\u2028\u2029]", "\n", text.removeprefix("\ufeff"))
    if "\f" not in text.strip():
        joined, _, warnings = unwrap([text.split("\n")])
        return Document(joined, warnings=warnings)
    sheets = [page.strip("\n").split("\n") for page in text.rstrip().split("\f")]
    pages, margins = without_running_lines(sheets)
    joined, starts, warnings = unwrap(["\n".join(page).strip("\n").split("\n") for page in pages])
    return Document(joined, starts, tuple(margins), warnings=warnings)


def _is_wrapped(line: str, following: str, width: int) -> bool:
    if not following or not _NARROWEST_WRAP <= len(line) <= _WIDEST_WRAP:
        return False
    if "\t" in line.strip() or "   " in line.strip() or not reads_on(line, following):
        return False
    if _ENDED.search(line):  # a break here ends the sentence either way
        return bool(re.search(r"\b(?:[A-Za-z]\.){2}$", line)) and following[0].islower()
    words, glue = line.split(), word_list("read/data/function-words")
    if following.split()[0].rstrip(".,").isalpha() and following.split()[0].islower():
        return bool(glue.intersection(words + following.split())) or following.endswith(".")
    if words[-1] in glue or line.endswith(","):
        return True
    is_heading = sum(word[0].isupper() for word in words) > 0.6 * len(words)
    fills = width <= _WIDEST_WRAP and len(line) + len(following.split()[0]) >= 0.9 * width
    return fills and not is_heading and bool(glue.intersection(words))


def _is_interrupted(sentence: str, following: str, inside: bool) -> bool:
    """Text taken from a web page breaks around each link or bold word, at any width.

    `sentence` is the line with those joined to it; `inside` says that its last is such a link.
    """
    if not following or is_new_item(following) or _ENDED.search(sentence):
        return False
    if "|" in sentence or "\t" in sentence or sentence[:1].isspace() or not is_prose(sentence):
        return False
    words, first = sentence.split(), following.split()[0].rstrip(".,")
    if _CLINGING.match(following):
        return len(words) > 2 and (len(following) == 1 or is_prose(following))
    if words[-1].lower() in word_list("read/data/unfinished"):
        opens = first.istitle() and first.lower() in word_list("read/data/openers")
        return not opens and (len(words) > 2 or words[-1] == "The")
    # In a list of lower-case items, the last one has a stop too.
    goes_on = inside or (not words[0].islower() and bool(re.search(r"\.(?: |$)", following)))
    return goes_on and first.isalpha() and first.islower() and is_prose(following)


def unwrap(pages: Sequence[Sequence[str]]) -> tuple[str, tuple[int, ...], tuple[str, ...]]:
    """The text with each wrapped paragraph on one line, where each page starts, and warnings."""
    lines = [line for page in pages for line in page]
    bare = [line.rstrip() for line in lines]
    joiner = Joiner(bare)
    # Where paragraphs are whole lines, a short line is short on purpose.
    unbroken = sum(len(line) for line in bare if len(line) > _WIDEST_WRAP and line.count(" ") > 15)
    wraps = unbroken <= 0.25 * sum(map(len, bare))
    pieces: list[str] = []
    value = ""  # the start of a word or value that has run on from the lines above
    before = ""  # the end of the lines above that this one is joined to
    for index, line in enumerate(bare[:-1]):
        following = bare[index + 1].strip()
        near = bare[max(0, index - 4) : index + 5]
        width = max(map(len, near))
        # Only lines cut to one length show a break in mid-value: a list has a longest line too.
        cut = sum(len(other) >= width - 2 for other in near) > 1 or " " in line
        full = wraps and cut and _NARROWEST_WRAP < width <= _WIDEST_WRAP and len(line) >= width - 2
        if (mended := joiner.mend(value + line, following, full)) is not None:
            pieces.append(mended[len(value) :])
            value = mended.split()[-1][:_WIDEST_WRAP]
        elif (wraps and _is_wrapped(line, following, width)) or _is_interrupted(
            before + line, following, inside=bool(before) and len(line) <= _LONGEST_LINK
        ):
            pieces.append(line + " " * (not _CLINGING.match(following)))
            value = ""
        else:
            pieces.append(lines[index] + "\n")
            value = before = ""
            continue
        before = (before + pieces[-1])[-_WIDEST_WRAP:]
        lines[index + 1], bare[index + 1] = lines[index + 1].lstrip(), following
    pieces.append(lines[-1])
    starts, offset, first = [], 0, 0
    for page in pages:
        starts.append(offset)
        offset += sum(map(len, pieces[first : first + len(page)]))
        first += len(page)
    return "".join(pieces), tuple(starts), joiner.warnings()
