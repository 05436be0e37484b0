"""`arf train`: from folders of clean footage to a model file."""

import importlib.util
from pathlib import Path
from typing import Annotated

import typer

from arf_core.errors import SettingsError, TrainingError
from arf_core.settings import ITERATIONS


def train(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="FOLDER... OUT", help="Folders of clean pictures and clips, and the model file to make."
        ),
    ],
    model: Annotated[str, typer.Option(help="adaptive, classic, or noise for the estimator.")] = "adaptive",
    steps: Annotated[int | None, typer.Option(help="For each network.", show_default="by model")] = None,
    iterations: Annotated[list[int] | None, typer.Option(help="Fit only this network. May be repeated.")] = None,
    start: Annotated[str | None, typer.Option(metavar="MODEL", help="Go on from this adaptive model.")] = None,
    seed: Annotated[int, typer.Option(help="Of the first weights, the crops and the noise.")] = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an existing OUT.")] = False,
) -> None:
    """Train a model on clean footage."""
    *folders, out = paths
    if not folders:
        raise SettingsError("name a folder and a model file, as in: arf train pictures mine.arf")
    if not all(map(importlib.util.find_spec, ("jax", "optax"))):
        raise TrainingError('training needs the train extra: in the project\'s folder, run pip install ".[train]"')

    from rich.console import Console
    from rich.progress import Progress

    from arf_core.training import run

    plan = run.Plan(model, steps, seed, tuple(iterations or ITERATIONS), start)
    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("reading the footage", total=1)

        def report(label: str, share: float, loss: float) -> None:
            bar.update(task, description=f"{label}: loss {loss:.3f}", completed=share)
            if share == 1:
                bar.console.print(f"{label}: done, loss {loss:.3f}", highlight=False)
                bar.reset(task)

        run.train(folders, out, plan, overwrite, report)
    typer.echo(f"saved {out}", err=True)
