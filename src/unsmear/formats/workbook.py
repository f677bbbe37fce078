"""Spreadsheets: xlsx, xls, xlsb and ods."""

from pathlib import Path

from unsmear.formats.columns import Table
from unsmear.formats.text.tables import text_tables


def workbook_tables(path: Path, decimal: str | None) -> list[Table]:
    """Each sheet is read as tab-separated text, since people lay both out in the same ways."""
    from python_calamine import CalamineWorkbook

    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    tables = []
    for sheet in book.sheet_names:
        rows = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(
            skip_empty_area=False
        )
        lines = ["\t".join(map(_as_text, row)) + "\t" for row in rows]
        found = text_tables(lines, f"{path}, sheet {sheet!r}", decimal, ["\t"])
        for table in found:
            table.name = sheet if len(found) == 1 else f"{sheet}, {table.name}"
        tables += found
    return tables


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        # With an exponent, no point can be taken for a thousands mark.
        return f"{cell:.0f}" if cell.is_integer() else f"{cell:.16e}"
    return " ".join(str(cell).replace('"', "").split())
