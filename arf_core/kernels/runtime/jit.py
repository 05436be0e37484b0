"""How kernels are compiled and cached, and what the target CPU offers them."""

import contextlib
import functools
import hashlib
import platform
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import llvmlite.binding
import numba
import numba.core.ccallback
from numba.core.codegen import JITCodeLibrary, get_host_cpu_features
from numba.core.compiler import Compiler
from numba.core.runtime import rtsys

_NAMED = get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES
FEATURES = frozenset(name[1:] for name in _NAMED.split(",") if name.startswith("+"))
IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
IS_ARM = platform.machine().lower() in ("aarch64", "arm64")
LANES = 16 if "avx512bw" in FEATURES else 8 if "avx" in FEATURES else 4
"""Floats in a vector."""
REGISTERS = 32 if LANES == 16 or IS_ARM else 16

_SOURCES = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))))
Result = TypeVar("Result")
_OPTIONS = {"nogil": True, "error_model": "numpy"}


def _load(cache: Any, signature: Any, context: Any) -> Any:
    """Numba's own first imports all that it could compile, which takes a quarter of a second."""
    rtsys.initialize(context)
    with cache._guard_against_spurious_io_errors():
        return cache._load_overload(signature, context)


def _cached(compile_lazily: Callable[[Any], Any], function: Callable[..., Any]) -> Any:
    # Numba names the cache file after the function and watches only that function's own file.
    function.__qualname__ += "_" + _SOURCES.hexdigest()[:12]
    compiled = compile_lazily(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable, so each run compiles
        compiled.enable_caching()
        compiled._cache.load_overload = functools.partial(_load, compiled._cache)
    return compiled


def kernel(function: Callable[..., Result]) -> Callable[..., Result]:
    """Compile a function that Python calls. It releases the GIL, and its machine code is kept on disk."""
    return _cached(numba.njit(no_cfunc_wrapper=True, **_OPTIONS), function)  # type: ignore[no-any-return]


def callback(function: Callable[..., None], arguments: int) -> Any:
    """Compile, now, a function of so many integers that machine code calls by its `address`."""
    signature = ((numba.int64,) * arguments, numba.void)
    compiled = _cached(lambda body: numba.core.ccallback.CFunc(body, signature, {}, {"error_model": "numpy"}), function)
    compiled.compile()
    return compiled


class _Piece(JITCodeLibrary):  # type: ignore[misc]
    """Code that is only ever inlined. Numba would optimise it, and make machine code of it, by itself as well."""

    _final_module: Any

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # which keeps its own copy
        names = (each.name for each in self._final_module.global_variables if "NumbaEnv" in each.name)
        self._final_module = llvmlite.binding.parse_assembly(
            "\n".join(f'@"{n}" = common global ptr null' for n in names)
        )
        super()._finalize_final_module()


class _PieceCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _Piece(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


def subroutine(function: Callable[..., Result]) -> Callable[..., Result]:
    """Compile a function that only kernels call, once, however many constants they pass to it."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True, **_OPTIONS}
    return numba.extending.register_jitable(pipeline_class=_PieceCompiler, **options)(function)  # type: ignore[no-any-return]
