"""What the terminal and the page both show: sentences, tables and the numbers in them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from unsmear.base.estimate import Estimate


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""


type Block = str | Table
type Summary = dict[str, Any]


def format_estimate(estimate: Estimate) -> str:
    """`value ± error`, with two significant digits in the error."""
    error = float(f"{(estimate.high - estimate.low) / 2:.2g}")
    if error <= 0:
        return f"{estimate.value:.6g}"
    last_digit = math.floor(math.log10(error)) - 1
    exponent = math.floor(math.log10(max(abs(estimate.value), error)))
    if -4 <= exponent <= 5:
        value, error = round(estimate.value, -last_digit), round(error, -last_digit)
        decimals = max(-last_digit, 0)
        return f"{value:z.{decimals}f} ± {error:.{decimals}f}"
    decimals, scale = max(exponent - last_digit, 0), 10.0**exponent
    return f"({estimate.value / scale:.{decimals}f} ± {error / scale:.{decimals}f})e{exponent}"


def format_entry(entry: Mapping[str, float]) -> str:
    """The same, of an estimate in a summary."""
    return format_estimate(Estimate(entry["value"], entry["sd"], entry["low"], entry["high"]))
