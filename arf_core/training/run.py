"""One training run, from folders of clean footage to a model file."""

import dataclasses
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import numpy as np

from arf_core.errors import SettingsError, TrainingError
from arf_core.model_file import Model, load_model, save_model
from arf_core.settings import ITERATIONS
from arf_core.training import adaptive, classic, noise
from arf_core.training.fit import Parameters, Report
from arf_core.training.scenes import read_material

_DEFAULT_STEPS = {"adaptive": adaptive.STEPS, "classic": classic.STEPS, "noise": noise.STEPS}


@dataclass(frozen=True)
class Plan:
    kind: str = "adaptive"
    steps: int | None = None
    """For each network."""
    seed: int = 0
    iterations: tuple[int, ...] = ITERATIONS
    """Which of the adaptive model's networks to fit."""
    start: str | None = None
    """An adaptive model to go on from. Its other networks are kept."""

    def __post_init__(self) -> None:
        if self.kind not in _DEFAULT_STEPS:
            raise SettingsError(f"the model to train must be one of {', '.join(_DEFAULT_STEPS)}, not {self.kind}")
        if (self.steps is not None and self.steps < 1) or self.seed < 0 or not set(self.iterations) <= set(ITERATIONS):
            raise SettingsError("steps must be 1 or more, the seed 0 or more, and iterations 1, 2, 3 or 4")
        if self.kind != "adaptive" and (self.start or self.iterations != ITERATIONS):
            raise SettingsError("only the adaptive model can go on from another, or be trained in part")


def train(folders: list[Path], out: Path, plan: Plan, overwrite: bool, report: Report) -> None:
    """Until it ends, the work so far is kept beside `out`, in a file that is marked as a checkpoint."""
    checkpoint = out.with_name(f"{out.stem}.checkpoint{out.suffix}")
    if out.exists() and not overwrite:
        raise TrainingError(f"{out} exists; give --overwrite to replace it")
    if not out.parent.is_dir() or out.is_dir():
        raise TrainingError(f"cannot write {out}: it must be a file in an existing folder")
    start = load_model(plan.start) if plan.start else Model(plan.kind, {}, {})
    if start.kind != plan.kind:
        raise TrainingError(f"{plan.start} is a {start.kind} model, not an adaptive one")
    material = read_material(folders)
    steps, rng = plan.steps or _DEFAULT_STEPS[plan.kind], np.random.default_rng(plan.seed)
    record = {
        **dataclasses.asdict(plan),
        "steps": steps,
        "start": plan.start and Path(plan.start).name,
        "pictures": len(material.pictures),
        "clips": len(material.clips),
        "version": metadata.version("arf-denoise"),
    }
    training = {"runs": [*start.training.get("runs", []), record]}

    def keep(arrays: Parameters, path: Path = checkpoint) -> None:
        save_model(Model(plan.kind, arrays, training), path)

    if plan.kind == "adaptive":
        arrays = adaptive.train_adaptive(material, start, plan.iterations, steps, rng, report, keep)
    else:
        fit_model = classic.train_classic if plan.kind == "classic" else noise.train_noise
        arrays = fit_model(material, steps, rng, report, keep)
    keep(arrays, out)
    checkpoint.unlink(missing_ok=True)
