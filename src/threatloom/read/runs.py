"""A PDF page's characters, gathered into runs: stretches of one line with no wide gap."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import pypdfium2
import pypdfium2.raw as pdfium

from threatloom.read.glyphs import Glyph

# In line heights. The widest spaces of justified text stay under the first. A gap over the second
# divides cells too, if no space is written in it and other lines have one at the same place.
CELL_GAP, TIGHT_CELL_GAP = 0.9, 0.3
_LIGATURES = {
    0xFB00 + n: text for n, text in enumerate(("ff", "fi", "fl", "ffi", "ffl", "st", "st"))
}
_LINE_END_HYPHENS = (0x02, 0xFFFE)
_SPACE: Glyph = (" ", 0.0)


@dataclass
class Run:
    """Distances are in points, from the left and from the top as the text reads."""

    left: float
    top: float
    right: float
    bottom: float
    text: str = ""
    order: int = 0  # its place in the file, which usually keeps a cell's lines together
    starts_cell: bool = False
    glyphs: list[Glyph] = field(default_factory=list)

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def is_level_with(self, other: "Run") -> bool:
        shared = min(self.bottom, other.bottom) - max(self.top, other.top)
        return shared > 0.5 * min(self.height, other.height)

    def words(self) -> Iterator[list[Glyph]]:
        start = 0
        for end, glyph in enumerate([*self.glyphs, _SPACE]):
            if glyph is _SPACE:
                yield self.glyphs[start:end]
                start = end + 1

    def spell(self, ligatures: Mapping[Glyph, str]) -> None:
        """Turn the glyphs into text. A symbol font's bullet, or a lost letter, is shown as such."""
        text = "".join(ligatures.get(glyph, glyph[0]) for glyph in self.glyphs)
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        words = []
        for word in text.translate(_LIGATURES).split():
            lost = [c < " " or "\ue000" <= c <= "\uf8ff" or c in "\ufffd\uffff" for c in word]
            marked = ("\ufffd" if gone else c for c, gone in zip(word, lost, strict=True))
            words.append("•" if all(lost) else "".join(marked) if any(lost) else word)
        self.text, self.glyphs = " ".join(words), []


def _quarter_turns(page: pypdfium2.PdfTextPage, index: int) -> float:
    angle = float(pdfium.FPDFText_GetCharAngle(page, index))
    return round(angle / (math.pi / 2), 1) % 4 if math.isfinite(angle) else 0


def runs_of(page: pypdfium2.PdfTextPage) -> tuple[list[Run], Run]:
    """The page's runs, and one more with all text at another angle, such as a watermark."""
    count = page.count_chars()
    angles = Counter(_quarter_turns(page, index) for index in range(0, count, count // 20 + 1))
    turns = round(angles.most_common(1)[0][0]) % 4 if angles else 0
    runs: list[Run] = []
    sideways, box, shapes = Run(0, 0, 0, 0), pdfium.FS_RECTF(), {_SPACE: _SPACE}
    run, space = sideways, 0.0
    for index in range(count):
        code = pdfium.FPDFText_GetUnicode(page.raw, index)
        character = "-" if code in _LINE_END_HYPHENS else chr(min(code, 0x10FFFF))
        if character in " \r\n\t\xa0":
            run.glyphs.append(_SPACE)
            if not pdfium.FPDFText_IsGenerated(page.raw, index):
                pdfium.FPDFText_GetLooseCharBox(page.raw, index, box)
                space += box.top - box.bottom if turns % 2 else box.right - box.left
            continue
        pdfium.FPDFText_GetLooseCharBox(page.raw, index, box)
        left, top, right, bottom = box.left, -box.top, box.right, -box.bottom
        if not math.isfinite(left + top + right + bottom):  # a damaged font or matrix
            sideways.glyphs.append((character, 0.0))
            continue
        for _ in range(turns):
            left, top, right, bottom = top, -right, bottom, -left
        height = max(bottom - top, 0.1)
        level = run.top < (top + bottom) / 2 < run.bottom
        widest = CELL_GAP * height + min(space, height) if space else TIGHT_CELL_GAP * height
        if run is sideways or not level or not -height < left - run.right < widest:
            # Slanted type shows a small angle too.
            if 0.35 < (_quarter_turns(page, index) - turns) % 4 < 3.65:
                run = sideways
            else:
                run = Run(left, top, right, top + height, order=len(runs))
                runs.append(run)
        glyph = character, round((right - left) / height, 2)
        run.glyphs.append(shapes.setdefault(glyph, glyph))
        run.right, space = max(run.right, right), 0.0
    edges = Counter(round(run.left * 4) for run in runs)
    for run in runs:
        run.starts_cell = edges[round(run.left * 4)] >= 4
    return runs, sideways
