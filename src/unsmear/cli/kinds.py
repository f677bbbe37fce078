"""The kinds of option that several commands have."""

from typing import Annotated

from cyclopts import Parameter

_SEVERAL = Parameter(consume_multiple=True, negative="")

Flag = Annotated[bool, Parameter(negative="")]
Words = Annotated[list[str] | None, _SEVERAL]
Numbers = Annotated[list[float] | None, _SEVERAL]
Pairs = Annotated[list[tuple[float, float]] | None, _SEVERAL]
