"""Where a line's wings may lie, and how wide and large they may be."""

from unsmear.kernels.jit import routine
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.layout import Record

# A wing, in units of its line's FWHM and size. Away from the centre it is never much narrower than
# its line or than its offset, so it makes no peak of its own; and it is comparable in size only
# when it nearly coincides, so it cannot stand in for half of a blend.
OFFSET, FURTHEST = 0.7, 6.0
SHARPEST, NARROWEST, WIDEST = 0.3, 0.8, 5.6
COINCIDES, SHOULDER, FALL, SIZE_RANGE = 0.63, 0.25, 0.25, 50.0


@routine
def narrowest(line: Record, position: float) -> float:
    offset = abs(position - line.position)
    return float(min(NARROWEST * max(line.fwhm, offset), SHARPEST * line.fwhm + 1.5 * offset))


@routine
def largest(line: Record, position: float) -> float:
    offset = abs(position - line.position) / line.fwhm
    share = 1.0 if offset < COINCIDES else min(SHOULDER, FALL / offset**2)
    return float(share * abs(line.size))


@routine
def overshadows(line: Record, other: Record) -> bool:
    return bool(
        narrowest(line, other.position) <= other.fwhm
        and other.kind == at.LINE
        and line.size * other.size > 0.0
        and abs(other.size) < largest(line, other.position)
    )
