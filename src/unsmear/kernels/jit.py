"""Compiler options and the compilation cache, for every kernel."""

import hashlib
import inspect
import logging
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
import platformdirs
from numba.core import codegen, compiler, event
from numba.extending import register_jitable

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    # Sums may be reordered, so that they vectorise. Infinities and NaN keep their meaning.
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "no_cfunc_wrapper": True,
}


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls, and cache the machine code on disk."""
    folder = _cache_folder(Path(inspect.getfile(function)).parent)
    # Numba reads this setting when it decorates; other packages keep their own.
    theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        options = _OPTIONS | {"cache": folder is not None, "pipeline_class": _ForKernel}
        return cast(F, numba.njit(function, **options))
    finally:
        numba.config.CACHE_DIR = theirs


def routine[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only kernels call, and that allocates no arrays.

    Without Numba's runtime it counts no references, which would cost more than a short move.
    """
    return cast(F, register_jitable(_nrt=False, pipeline_class=_ForRoutine, **_OPTIONS)(function))


class _Routine(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Code that only notes which routines it calls.

    Numba would copy them in and optimise them again, at every level of a deep tree of calls.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.callees: dict[_Routine, None] = {}

    def add_linking_library(self, library: Any) -> None:
        if isinstance(library, _Routine):
            self.callees |= {library: None} | library.callees
        else:
            super().add_linking_library(library)

    def _optimize_final_module(self) -> None:
        pass


class _Kernel(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Machine code with its own copy of every routine under it, all optimised together."""

    def add_linking_library(self, library: Any) -> None:
        for each in (library, *getattr(library, "callees", ())):
            super().add_linking_library(each)

    def _optimize_final_module(self) -> None:
        # Otherwise the process that compiles would call the first copies that it built.
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        super()._optimize_final_module()


class _ForKernel(compiler.Compiler):  # type: ignore[misc]
    library_class: type = _Kernel

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        name = function.__qualname__
        self.state.library = self.library_class(self.state.targetctx.codegen(), name)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _ForRoutine(_ForKernel):
    library_class = _Routine


@cache
def _cache_folder(package: Path) -> Path | None:
    """A folder named after the kernels' source, or None where nothing can be written.

    Numba notices a change only in a kernel's own file, not in the files of its callees.
    """
    sources = sorted({*package.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir("unsmear")
    folder = Path(root) / f"{package.name}-{digest[:16]}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Says, once, why the first run is slow."""

    said = False

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("unsmear.") and not self.said:
            self.said = True
            logging.getLogger("unsmear").warning(
                "Compiling for this machine. It takes up to a minute, once; later runs reuse it."
            )

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
