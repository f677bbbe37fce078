"""report.html, and its short form for notebooks."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from unsmear.base.errors import InputError
from unsmear.formats.results.record import LineRecord, NzRecord
from unsmear.formats.writing import check_destination, replacing
from unsmear.report.blocks import Table
from unsmear.report.page import lines, nz
from unsmear.report.page.sections import Page, Picture, reproduction

_TEMPLATES = Environment(
    loader=PackageLoader(__name__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.tests["table"] = lambda block: isinstance(block, Table)
_TEMPLATES.tests["picture"] = lambda block: isinstance(block, Picture)


def write_page(record: LineRecord | NzRecord, path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report's name must end in .html, unlike {path}.")
    check_destination(path)
    text = _TEMPLATES.get_template("report.html").render(
        page=_page(record), **record.provenance, reproduction=list(reproduction(record))
    )
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace")


def notebook_html(record: LineRecord | NzRecord) -> str:
    """The answer with its main figure and tables."""
    return _TEMPLATES.get_template("notebook.html").render(page=_page(record))


def _page(record: LineRecord | NzRecord) -> Page:
    return lines.page(record) if isinstance(record, LineRecord) else nz.page(record)
