"""Live video denoising with Active Random Fields."""

from typing import TYPE_CHECKING

from arf_core.errors import ArfError

if TYPE_CHECKING:
    from arf_core.denoiser import Denoiser

__all__ = ["ArfError", "Denoiser"]


def __getattr__(name: str) -> object:
    # Numba takes a third of a second to import, which `arf --help` and the window's start must not pay.
    if name == "Denoiser":
        from arf_core.denoiser import Denoiser

        return Denoiser
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
