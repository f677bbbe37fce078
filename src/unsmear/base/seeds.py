"""Seeds for random numbers."""

import secrets


def chosen_seed(seed: int | None) -> int:
    """A run without a seed gets one, so that it can be repeated."""
    return secrets.randbelow(2**31) if seed is None else seed
