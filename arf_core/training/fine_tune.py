"""Fitting the adaptive model to a user's own noise, and judging the result on frames that it has not seen."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from arf_core.engines.adaptive.network import STILL
from arf_core.engines.model_file import Model, load_model, save_model, shipped_model
from arf_core.errors import ModelError, TrainingError
from arf_core.measure.metrics import psnr
from arf_core.training import adaptive
from arf_core.training.noises import Example
from arf_core.training.output import checkpoint_for, with_run
from arf_core.training.progress import Parameters, Report
from arf_core.training.recordings import Recording
from arf_core.training.rollout import Rehearsal
from arf_core.training.run import Plan
from arf_core.training.transplant import Transplanter

STEPS = 2000
_STILL_SHARE = 4  # a network for frames without history gets one in so many as many steps
_LEAST_GAIN_DB = 0.02


@dataclass(frozen=True)
class Validation:
    """One network's PSNR on the validation frames."""

    iterations: int
    before_db: float
    """The default model's, or the starting model's if that is better."""
    after_db: float

    @property
    def is_better(self) -> bool:
        return self.after_db >= self.before_db + _LEAST_GAIN_DB

    def __str__(self) -> str:
        count = f"{self.iterations} iteration{'s' * (self.iterations > 1)}"
        return f"{count}: {self.before_db:.2f} dB before, {self.after_db:.2f} dB after"


def fine_tune(recordings: list[Recording], out: Path, plan: Plan, overwrite: bool, report: Report) -> list[Validation]:
    """A network that did not improve keeps its earlier weights. If none did, nothing is saved.

    A checkpoint of the same run, on the same frames, is taken up where it stopped.
    """
    checkpoint, steps, default = checkpoint_for(out, overwrite), plan.steps or STEPS, shipped_model("adaptive")
    start = plan.load_start() if plan.start else default
    learned, held_out = map(list, zip(*(each.split() for each in recordings), strict=True))
    footage = [{"frames": len(each.noisy[0]), "still": each.is_still} for each in learned]
    training = with_run(start, **plan.record(steps), own_footage=footage)
    identity = hashlib.sha256(repr(training).encode())
    for array in (*start.arrays.values(), *(each.noisy[0] for each in held_out), *(each.clean[0] for each in held_out)):
        identity.update(array.tobytes())
    arrays, done = _resume(checkpoint, identity.hexdigest()) or (start.arrays, 0)

    rng = np.random.default_rng((plan.seed, done))
    draw = Transplanter(learned, rng).draw
    before = 0
    for name in plan.networks:
        own = max(steps // _STILL_SHARE, 1) if name.endswith(STILL) else steps

        def keep(arrays: Parameters, own_steps: int, before: int = before) -> None:
            state = {"resume": {"run": identity.hexdigest(), "steps": before + own_steps}}
            save_model(Model("adaptive", arrays, training | state), checkpoint)

        if (first := max(done - before, 0)) < own:
            arrays = adaptive.train_network(
                draw, replace(start, arrays=arrays), name, range(first, own), rng, report, keep
            )
        before += own

    validations = []
    for iterations in plan.iterations:
        rivals = [default] + [start] * (start is not default and f"{iterations}/gate" in start.arrays)
        before_db, best = max(((_score(each, iterations, held_out), each) for each in rivals), key=lambda pair: pair[0])
        validations.append(
            Validation(iterations, before_db, _score(replace(start, arrays=arrays), iterations, held_out))
        )
        if not validations[-1].is_better:
            prefix = f"{iterations}/"
            arrays = {name: each for name, each in arrays.items() if not name.startswith(prefix)}
            arrays |= {name: each for name, each in best.arrays.items() if name.startswith(prefix)}
    if is_better := any(validation.is_better for validation in validations):
        training["runs"][-1]["validation_db"] = {
            v.iterations: [round(v.before_db, 2), round(v.after_db, 2)] for v in validations
        }
        save_model(Model("adaptive", arrays, training), out)
    checkpoint.unlink(missing_ok=True)
    if not is_better:
        raise TrainingError(
            f"training gained nothing on this footage, so no model was saved ({'; '.join(map(str, validations))})"
        )
    return validations


def _resume(checkpoint: Path, identity: str) -> tuple[Parameters, int] | None:
    try:
        model = load_model(str(checkpoint))
    except ModelError:
        return None
    state = model.training.get("resume", {})
    return (model.arrays, state["steps"]) if state.get("run") == identity else None


def _score(model: Model, iterations: int, recordings: list[Recording]) -> float:
    rehearsal = Rehearsal(model, iterations)
    scores = (
        psnr(tuple(results), tuple(plane[time] for plane in each.clean), 255)
        for each in recordings
        for time, (results, _) in enumerate(rehearsal.play(Example(each.clean, each.noisy)))
    )
    return float(np.mean(list(scores)))
