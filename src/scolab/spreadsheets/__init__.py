"""Read a table as people, spreadsheets and researchers' tools save it."""

from .cells import as_text, is_missing, is_number
from .columns import Codes, Column, are_distinct, categorical, codes_of, first_rows
from .files import LARGEST_FILE, decoded, file_content
from .formats import column_name, has_own_format, read_table, sheet_of
from .sheet import Sheet, read_sheet

__all__ = [
    "LARGEST_FILE",
    "Codes",
    "Column",
    "Sheet",
    "are_distinct",
    "as_text",
    "categorical",
    "codes_of",
    "column_name",
    "decoded",
    "file_content",
    "first_rows",
    "has_own_format",
    "is_missing",
    "is_number",
    "read_sheet",
    "read_table",
    "sheet_of",
]
