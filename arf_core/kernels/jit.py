"""How kernels are compiled and cached, and what the target CPU offers them."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numba
from numba.core.codegen import get_host_cpu_features

_FEATURES = (get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES).split(",")
LANES = 16 if "+avx512f" in _FEATURES else 8 if "+avx" in _FEATURES else 4
REGISTERS = 32 if "+avx512f" in _FEATURES or "+neon" in _FEATURES else 16
_HAS_PAIRS = ("+avx512bw" if LANES == 16 else "+avx2") in _FEATURES
PAIRED_PRODUCT = {16: "avx512.pmaddw.d.512", 8: "avx2.pmadd.wd"}.get(LANES) if _HAS_PAIRS else None
"""The x86 instruction that multiplies int16 pairs and adds each two, if the target has it."""

_SOURCES = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))
Result = TypeVar("Result")
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Result]) -> Callable[..., Result]:
    """Compile a function that Python calls. It releases the GIL, and its machine code is kept on disk."""
    # Numba names the cache file after the function and watches only that function's own file.
    function.__qualname__ += "_" + _SOURCES.hexdigest()[:12]
    compiled = numba.njit(**_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable, so each run compiles
        compiled.enable_caching()
    return compiled  # type: ignore[no-any-return]


def subroutine(function: Callable[..., Result]) -> Callable[..., Result]:
    """Compile a function that only kernels call, once, however many constants they pass to it."""
    return numba.extending.register_jitable(no_cpython_wrapper=True, **_OPTIONS)(function)  # type: ignore[no-any-return]
