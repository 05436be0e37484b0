"""One training run, from folders of clean footage to a model file."""

import dataclasses
import importlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from arf_core.engines.adaptive.network import STILL
from arf_core.engines.model_file import Model, load_model, save_model
from arf_core.engines.noise.estimator import PREFIX
from arf_core.errors import SettingsError, TrainingError
from arf_core.settings import ITERATIONS
from arf_core.training.output import checkpoint_for, with_run
from arf_core.training.progress import Parameters, Report
from arf_core.training.scenes import read_material

_TRAINERS = {
    ("adaptive", "adam"): "adaptive",
    ("video", "adam"): "adaptive",
    ("still", "adam"): "adaptive",
    ("classic", "adam"): "classic",
    ("classic", "coordinate"): "coordinate",
    ("dgcrf", "adam"): "dgcrf",
    ("noise", "adam"): "noise",
}
"""The module for each kind and method. It is imported when needed, since all but one need JAX."""
_PARTS_OF_ADAPTIVE = ("video", "still", "noise")


@dataclass(frozen=True)
class Plan:
    kind: str = "adaptive"
    steps: int | None = None
    """For each network."""
    seed: int = 0
    iterations: tuple[int, ...] = ITERATIONS
    """The counts to fit."""
    start: str | None = None
    """A model of the same kind to go on from. Its other counts are kept."""
    method: str = "adam"

    def __post_init__(self) -> None:
        kinds, methods = (dict.fromkeys(names) for names in zip(*_TRAINERS, strict=True))
        for what, name, known in (("model to train", self.kind, kinds), ("method", self.method, methods)):
            if name not in known:
                raise SettingsError(f"the {what} must be one of {', '.join(known)}, not {name}")
        if (self.kind, self.method) not in _TRAINERS:
            raise SettingsError("coordinate ascent trains only the classic model")
        if (self.steps is not None and self.steps < 1) or self.seed < 0 or not set(self.iterations) <= set(ITERATIONS):
            raise SettingsError("steps must be 1 or more, the seed 0 or more, and iterations 1, 2, 3 or 4")
        if not self.has_parts and self.iterations != ITERATIONS:
            raise SettingsError("only adaptive, and classic by Adam, can be trained in part")
        if self.start and not (self.has_parts or self.kind == "noise"):
            raise SettingsError("only adaptive, noise, and classic by Adam, can go on from a model")
        if self.kind == "classic" and self.iterations != ITERATIONS and not self.start:
            raise SettingsError("a classic model has every iteration count, so training some of them needs --start")

    @property
    def has_parts(self) -> bool:
        return _TRAINERS[self.kind, self.method] in ("adaptive", "classic")

    @property
    def networks(self) -> list[str]:
        """Of an adaptive model: the names of those to fit."""
        endings = {"video": [""], "still": [STILL]}.get(self.kind, ["", STILL])
        return [f"{count}{ending}" for count in self.iterations for ending in endings]

    def load_start(self) -> Model:
        """A part is trained into an adaptive model, and a new adaptive model gets the default one's estimator."""
        kind = "adaptive" if self.kind in _PARTS_OF_ADAPTIVE else self.kind
        if not self.start and kind != "adaptive":
            return Model(kind, {}, {})
        start = load_model(self.start or kind)
        if start.kind != kind:
            raise TrainingError(f"{self.start} holds a model of kind {start.kind}, not {kind}")
        if self.start or self.kind in _PARTS_OF_ADAPTIVE:
            return start
        return Model(kind, {name: array for name, array in start.arrays.items() if name.startswith(PREFIX)}, {})

    def record(self, steps: int) -> dict[str, object]:
        private = {"iterations": list(self.iterations), "start": self.start and Path(self.start).name}
        return dataclasses.asdict(self) | private | {"steps": steps}


def train(folders: list[Path], out: Path, plan: Plan, overwrite: bool, report: Report) -> None:
    """Until it ends, the work so far is kept beside `out`, in a file that is marked as a checkpoint."""
    checkpoint, start = checkpoint_for(out, overwrite), plan.load_start()
    trainer = importlib.import_module(f"arf_core.training.{_TRAINERS[plan.kind, plan.method]}")
    material, steps = read_material(folders), plan.steps or trainer.STEPS
    training = with_run(start, **plan.record(steps), pictures=len(material.pictures), clips=len(material.clips))

    def keep(arrays: Parameters, path: Path = checkpoint) -> None:
        save_model(Model(start.kind, arrays, training), path)

    parts = plan.networks if start.kind == "adaptive" else plan.iterations
    more = (start, parts) if plan.has_parts else (start,) if plan.kind == "noise" else ()
    keep(trainer.train(material, steps, np.random.default_rng(plan.seed), report, keep, *more), out)
    checkpoint.unlink(missing_ok=True)
