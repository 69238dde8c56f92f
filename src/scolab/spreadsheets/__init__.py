"""Read a table as people, spreadsheets and researchers' tools save it."""

from .cells import as_text, is_missing, is_number
from .files import LARGEST_FILE, decoded, file_content
from .formats import column_name, has_own_format, read_table, sheet_of
from .sheet import Sheet, read_sheet

__all__ = [
    "LARGEST_FILE",
    "Sheet",
    "as_text",
    "column_name",
    "decoded",
    "file_content",
    "has_own_format",
    "is_missing",
    "is_number",
    "read_sheet",
    "read_table",
    "sheet_of",
]
