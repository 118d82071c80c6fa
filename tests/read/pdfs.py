"""Small PDF files, written by hand."""

LOCK = b"/Encrypt <</Filter/Standard/V 1/R 2/P -4/O<%s>/U<%s>>> /ID[<00><00>]" % (
    b"1" * 64,
    b"2" * 64,
)


def column(lines, left=72, top=700):
    return [(left, top - 14 * number, line) for number, line in enumerate(lines)]


def make_pdf(*pages, trailer=b"", turned=False):
    """Each page is a list of (x, y, text), drawn in that order."""
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"",
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    kids = []
    for page in pages:
        stream = b"0 1 -1 0 792 0 cm\n" if turned else b""
        for x, y, text in page:
            stream += b"BT /F 11 Tf %d %d Td <%s> Tj ET\n" % (x, y, text.encode().hex().encode())
        objects.append(b"<</Length %d>>\nstream\n%s\nendstream" % (len(stream), stream))
        objects.append(
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 792 792]/Rotate %d/Contents %d 0 R"
            b"/Resources<</Font<</F 3 0 R>>>>>>" % (90 * turned, len(objects))
        )
        kids.append(b"%d 0 R" % len(objects))
    objects[1] = b"<</Type/Pages/Count %d/Kids[%s]>>" % (len(kids), b" ".join(kids))
    data, table = b"%PDF-1.4\n", b"0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    size = len(objects) + 1
    end = b"xref\n0 %d\n%strailer <</Size %d/Root 1 0 R%s>>\n" % (size, table, size, trailer)
    return data + end + b"startxref\n%d\n%%%%EOF\n" % len(data)
