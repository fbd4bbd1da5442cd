"""The text of a Word document."""

from collections.abc import Iterator
from typing import Any

from gistgrid.readers.archive import DAMAGE, Archive
from gistgrid.readers.faults import Fault
from gistgrid.readers.limits import MAX_WORD_BYTES

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


def text_of(archive: Archive) -> str:
    """A line for each paragraph, and for each row of a table, with tabs between its cells."""
    import docx
    from docx.opc.exceptions import OpcError

    archive.check_unpacked(archive.names)
    archive.check_unpacked((name for name in archive.names if name.endswith((".xml", ".rels"))), MAX_WORD_BYTES)
    for name in archive.names:
        archive.read(name)  # to find a part that is larger than it declares
    try:
        return "\n".join(_lines(docx.Document(archive.file).element.body))
    except (*DAMAGE, OpcError, SyntaxError, KeyError, AttributeError, TypeError) as error:
        raise Fault("the document is damaged. Open it and save it again.") from error


def _lines(element: Any) -> Iterator[str]:
    # python-docx's own paragraphs leave out tables, content controls and tracked insertions.
    for child in element:
        if child.tag == f"{_W}p":
            yield "".join(run.text for run in child.iter(f"{_W}r"))
        elif child.tag == f"{_W}tr":
            cells = ["\n".join(_lines(cell)) for cell in child.iterchildren(f"{_W}tc")]
            yield cells[0] if len(cells) == 1 else "\t".join(cell.replace("\n", " ") for cell in cells)
        else:
            yield from _lines(child)
