"""A spectrum: y against x, with optional errors."""

import numpy as np
from numpy.typing import ArrayLike


class Spectrum:
    """Points in ascending order of x."""

    def __init__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        sigma: ArrayLike | None = None,
        *,
        x_unit: str = "",
        y_unit: str = "",
        notes: tuple[str, ...] = (),
    ) -> None:
        order = np.argsort(x, kind="stable")
        self.x = np.asarray(x, dtype=np.float64)[order]
        self.y = np.asarray(y, dtype=np.float64)[order]
        self.sigma = (
            None if sigma is None else np.broadcast_to(sigma, order.shape).astype(np.float64)[order]
        )
        self.x_unit, self.y_unit, self.notes = x_unit, y_unit, notes
