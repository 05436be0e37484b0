"""`arf [SOURCE]`: the window."""

from typing import Annotated

import typer


def window(
    source: Annotated[str | None, typer.Argument(help="A file, a folder of frames, camera:N, or demo.")] = None,
) -> None:
    """Play a source in the window, noisy and denoised side by side. The word "window" may be left out."""
    from arf_app.gui import run

    raise typer.Exit(run(source))
