"""The one exception that bad input raises."""


class InputError(ValueError):
    """A file, array or option cannot be used. The message names the cause and the remedy."""
