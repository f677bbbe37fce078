"""The exception that bad input raises, and the kinds of it that callers tell apart."""


class InputError(ValueError):
    """A file, array or option cannot be used. The message names the cause and the remedy."""


class BlankSpectrum(InputError):
    """A spectrum holds no measurement, as is usual at the edge of a cube."""


class SeveralSpectra(InputError):
    """One spectrum was asked of an array that holds several."""
