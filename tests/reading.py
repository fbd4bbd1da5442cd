"""What the readers' tests share."""

import io
import json
import zipfile

import docx
import xlsxwriter

from gistgrid.readers import read_stream
from gistgrid.readers.options import ReadOptions


def read(name, content, **options):
    """Bytes, text, or anything else as JSON."""
    content = content if isinstance(content, str | bytes) else json.dumps(content)
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return list(read_stream(name, file, ReadOptions(**options)))


def one(name, content, **options):
    (conversation,) = read(name, content, **options)
    return conversation


def said(conversation):
    return [(turn.speaker, turn.text) for turn in conversation.turns]


def starts(conversation):
    return [turn.start for turn in conversation.turns]


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content if isinstance(content, str | bytes) else json.dumps(content))
    return file.getvalue()


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd hh:mm", "strings_to_formulas": False}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(number, 0, row)
    return file.getvalue()


def document(*paragraphs, table=()):
    word, file = docx.Document(), io.BytesIO()
    for paragraph in paragraphs:
        word.add_paragraph(paragraph)
    for row in table:
        for cell, text in zip(word.add_table(1, len(row)).rows[0].cells, row, strict=True):
            cell.text = text
    word.save(file)
    return file.getvalue()
