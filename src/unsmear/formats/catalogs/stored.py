"""What every catalog format is turned into."""

from dataclasses import dataclass

from unsmear.formats.columns import Table
from unsmear.nz.catalog import Catalog


@dataclass
class Stored:
    """One file's PDFs."""

    catalog: Catalog
    beside: list[Table]  # Tables of the same galaxies, where groups, weights and IDs may be.
    notes: list[str]
