"""The options that choose the model, shared by every command that denoises."""

from typing import Annotated

import typer

from arf_core.settings import SHIPPED_MODELS, Settings

DEFAULTS = Settings()

Model = Annotated[str, typer.Option(help=f"{', '.join(SHIPPED_MODELS)}, or the path of a model file.")]
Sigma = Annotated[
    float | None, typer.Option(help="Noise level, in 8-bit levels at any depth.", show_default="estimated")
]
Iterations = Annotated[int, typer.Option(help="1 is fastest, 4 cleanest.")]
Strength = Annotated[float, typer.Option(help="Below 1 keeps grain, above 1 smooths more.")]
ChromaStrength = Annotated[float, typer.Option(help="The same, for colour alone.")]
Temporal = Annotated[bool, typer.Option(help="Use earlier frames too.")]
