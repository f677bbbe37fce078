"""Pass a named tuple to routines by address.

Numba passes tuples field by field. For a dozen arrays that costs more than a move's arithmetic.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model


class _Reference(types.Type):  # type: ignore[misc]
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"Reference({target})")

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        return self.target.instance_class.__name__, ()


register_model(_Reference)(models.OpaqueModel)


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = _Reference

    def generic_resolve(self, reference: _Reference, name: str) -> Any:
        return reference.target[reference.target.fields.index(name)]


@lower_getattr_generic(_Reference)  # type: ignore[untyped-decorator]
def _load_field(context: Any, builder: Any, reference: _Reference, address: Any, name: str) -> Any:
    target = builder.bitcast(address, context.get_value_type(reference.target).as_pointer())
    index = reference.target.fields.index(name)
    return builder.load(cgutils.gep_inbounds(builder, target, 0, index))


@intrinsic  # type: ignore[untyped-decorator]
def by_reference(_typing: Any, fields: Any) -> Any:
    """Valid until the calling routine returns. Only for routines: it counts no references."""

    def store(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(cgutils.alloca_once_value(builder, arguments[0]), cgutils.voidptr_t)

    return _Reference(fields)(fields), store
