"""`arf train`: from a user's own noisy footage, or from folders of clean footage, to a model file."""

import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from arf_app.cli import options
from arf_core.errors import SettingsError, TrainingError
from arf_core.settings import ITERATIONS

if TYPE_CHECKING:
    from arf_core.training.progress import Report

Sources = list[Path] | None


def train(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="[FOLDER...] OUT", help="The model file to make, after any folders of clean pictures and clips."
        ),
    ],
    still: Annotated[Sources, typer.Option(metavar="SOURCE", help="A noisy recording of something still.")] = None,
    noisy: Annotated[Sources, typer.Option(metavar="SOURCE", help="The noisy half of a pair.")] = None,
    clean: Annotated[Sources, typer.Option(metavar="SOURCE", help="The same frames without noise.")] = None,
    size: options.Size = None,
    raw: options.Raw = None,
    model: Annotated[
        str | None,
        typer.Option(
            help="adaptive, classic or dgcrf; or a part of adaptive: video, still or noise.", show_default="adaptive"
        ),
    ] = None,
    method: Annotated[str, typer.Option(help="adam, or coordinate for the classic model.")] = "adam",
    steps: Annotated[int | None, typer.Option(help="For each network.", show_default="by model")] = None,
    iterations: Annotated[list[int] | None, typer.Option(help="Fit only this count. May be repeated.")] = None,
    start: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Go on from this adaptive or classic model.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Of the first weights, the crops and the noise.")] = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an existing OUT.")] = False,
) -> None:
    """Fit the default model to your own noise (--still, or --noisy and --clean), or train one on clean footage."""
    *folders, out = paths
    still, noisy, clean = still or [], noisy or [], clean or []
    if bool(folders) == bool(still or noisy or clean):
        raise SettingsError("give your own footage, as in: arf train --still wall.mp4 mine.arf; or else clean folders")
    if len(noisy) != len(clean):
        raise SettingsError("give one --clean for each --noisy")
    if not folders and (model not in (None, "adaptive") or method != "adam"):
        raise SettingsError("your own footage fine-tunes the adaptive model, so leave out --model and --method")
    if out.exists() and any(source.exists() and out.samefile(source) for source in (*still, *noisy, *clean)):
        raise SettingsError(f"{out} is a source, and a source is never overwritten")
    reading = (options.parse_size(size), None, raw)

    from arf_core.sources import SourceOptions
    from arf_core.training import run

    kind = model or ("classic" if method == "coordinate" else "adaptive")
    plan = run.Plan(kind, steps, seed, tuple(sorted(set(iterations or ITERATIONS))), start, method)
    if method == "adam" and not all(map(importlib.util.find_spec, ("jax", "optax"))):
        raise TrainingError('training needs the train extra: in the project\'s folder, run pip install ".[train]"')
    with _progress_bar() as report:
        if folders:
            run.train(folders, out, plan, overwrite, report)
            verdicts = []
        else:
            from arf_core.training.fine_tune import fine_tune
            from arf_core.training.recordings import read_pair, read_still

            recordings = [read_still(path, SourceOptions(*reading)) for path in still]
            recordings += [read_pair(*pair, SourceOptions(*reading)) for pair in zip(noisy, clean, strict=True)]
            try:
                verdicts = fine_tune(recordings, out, plan, overwrite, report)
            except KeyboardInterrupt:
                typer.echo("Stopped. Run the same command again to go on from here.", err=True)
                raise
    for verdict in verdicts:
        typer.echo(f"Validation PSNR at {verdict}{'' if verdict.is_better else '; its earlier weights are kept'}")
    typer.echo(f"Saved {out}", err=True)


@contextmanager
def _progress_bar() -> Iterator["Report"]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("reading the footage", total=1)

        def report(label: str, share: float, loss: float) -> None:
            bar.update(task, description=f"{label}: loss {loss:.3f}", completed=share)
            if share == 1:
                bar.console.print(f"{label}: done, loss {loss:.3f}", highlight=False)
                bar.reset(task)

        yield report
