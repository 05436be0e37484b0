"""Fitting the noise estimator to scenes whose noise is known."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from arf_core.engines.model_file import Model
from arf_core.engines.noise import network
from arf_core.engines.noise.estimator import OLDEST, PREFIX, estimator_weights
from arf_core.engines.noise.profile import BAND_SHARES
from arf_core.frame import Array
from arf_core.kernels.spectra import BANDS, PLATEAUS
from arf_core.measure.degrade import grain, to_uint8
from arf_core.training.fit import fit
from arf_core.training.noises import Example, draw_example, gain_by_place
from arf_core.training.progress import Keep, Parameters, Report
from arf_core.training.scenes import Material, Random, draw_scene, log_uniform

STEPS = 30_000
BATCH, STEPS_A_SCENE = 16, {network.STILL: 2, network.VIDEO: 4}
_FLOOR = 0.3
"""A variance, in 8-bit levels, below which errors do not matter: clean pictures hold about as much."""
_CAUTION = (0.03, 0.42)
"""An estimate that is too high costs so much more, and one that is too low so much less: in plain noise, and where the
picture's own detail is far stronger, so that there is much to lose and little to gain."""
_FAINT, _UNEVEN = 0.2, 0.14  # shares of scenes with just a little noise, and with noise that grows across the picture
_ENTERING = 0.2  # the share of examples with a part that has no past
_LOOSE = np.array([1e-4, 3e-3, 3e-4, 3e-3], np.float32)  # the stiffness with which the truth is fitted


def _scene(material: Material, rng: Random, length: int) -> Example:
    if (kind := rng.random()) > _FAINT + _UNEVEN:
        return draw_example(material, rng, length, known_share=0.1, clean_share=0.6)
    clean = draw_scene(material, rng, length, kind < _FAINT and rng.random() < 0.15)
    sigma = log_uniform(rng, 0.3, 5) if kind < _FAINT else log_uniform(rng, 3, 20) * gain_by_place(rng)
    blur = rng.choice((0, rng.uniform(0.35, 0.9)), p=(0.7, 0.3))
    return Example(clean, [to_uint8(plane + sigma * grain(rng, plane.shape, blur)) for plane in clean])


def _with_entry(frames: Array, share: float, age: int) -> list[Array]:
    """As in a fast pan: with each frame a `share` comes into view, which the earlier ones do not hold."""
    for frame, frames_back in zip(frames[1:], (1, age), strict=False):
        columns = round(min(share * frames_back, 1) * frame.shape[1])
        frame[:, :columns] = frame[::-1, ::-1][:, :columns].copy()
    return list(frames)


def _examples(material: Material, rng: Random, name: str) -> list[tuple[Any, ...]]:
    """For a few frames of a scene: (evidence, each tile's true log variance and weight, true log spectrum, floor)."""
    length = 1 if name == network.STILL else int(rng.choice((2, 3, 6, OLDEST + 1), p=(0.4, 0.2, 0.25, 0.15)))
    scene, examples = _scene(material, rng, length), []
    for age in {length // 3, length * 2 // 3, length - 1} - ({0} if length > 1 else set()):
        places, times = network.scatter_places(rng), [age, age - 1, 0] if age else [0]
        entering = log_uniform(rng, 0.03, 0.25) * (rng.random() < _ENTERING)
        planes = network.tile_records(places, [_with_entry(plane[times], entering, age) for plane in scene.noisy], age)
        noises = [[noisy[age] - clean[age]] for noisy, clean in zip(scene.noisy, scene.clean, strict=True)]
        for n, truth in enumerate(network.tile_records(places, noises)):
            if gathered := network.gather_evidence(planes, places, n, age):
                evidence, quiet, _ = gathered
                examples.append((evidence, *_summarise(truth, quiet, evidence), np.float32(_FLOOR / quiet)))
    return examples


def _summarise(truth: Array, quiet: float, evidence: network.Evidence) -> tuple[Array, Array, Array]:
    """Tiles that lie partly on a border, which has no noise, do not count."""
    bands = (truth[:, :BANDS] + _FLOOR / 100) / quiet
    weights = evidence.usable * np.where(truth[:, PLATEAUS] < 0.15, 1, 1e-3).astype(np.float32)
    levels = evidence.knots @ network.fit_surface(np, evidence.knots, np.log(bands @ BAND_SHARES), weights, _LOOSE)
    powers = weights @ (bands / np.exp(levels)[:, None]) / weights.sum()
    return levels.astype(np.float32), weights / weights.sum(), np.log(powers).astype(np.float32)


def _error(parameters: Any, evidence: network.Evidence, levels: Any, weights: Any, powers: Any, floor: Any) -> Any:
    """The mean error of log variance over tiles and bands; absolute, so that doubt does not raise the estimate."""
    surface, spectrum = network.infer(jnp, parameters, evidence)
    ours, true = ((level[:, None] + shape) for level, shape in ((evidence.knots @ surface, spectrum), (levels, powers)))
    error = jnp.logaddexp(ours, jnp.log(floor)) - jnp.logaddexp(true, jnp.log(floor))
    detail = weights @ (2 * evidence.features[:, :BANDS] - true).mean(axis=1)
    caution = jnp.interp(detail, np.array([0.8, 2.5]), np.array(_CAUTION))
    return weights @ (jnp.sqrt(error**2 + 0.003) + caution * error).mean(axis=1)


def _fresh_parameters(rng: Random) -> Parameters:
    start = {part: rng.normal(0, shape[0] ** -0.5, shape).astype(np.float32) for part, shape in network.SHAPES.items()}
    for part in ("answer", "stiffness"):
        start[part] *= 0.1
    return start


def _train_network(
    name: str, start: Parameters, material: Material, steps: int, rng: Random, report: Report
) -> Parameters:
    pool = [example for _ in range(min(steps, 500)) for example in _examples(material, rng, name)]
    turns = iter(range(steps))

    def next_batch() -> Any:
        if next(turns) % STEPS_A_SCENE[name] == 0:
            pool.extend(_examples(material, rng, name))
        return jax.tree.map(lambda *parts: np.stack(parts), *(pool[n] for n in rng.integers(len(pool), size=BATCH)))

    def loss(parameters: Any, batch: Any) -> jax.Array:
        return jnp.mean(jax.vmap(_error, (None, 0, 0, 0, 0, 0))(parameters, *batch))

    def progress(_: Parameters, share: float, value: float) -> None:
        report(f"noise estimator, {name}", share, value)

    return fit(loss, start, next_batch, steps, 0.003, progress, by_soap=True)


def train(material: Material, steps: int, rng: Random, report: Report, keep: Keep, start: Model) -> Parameters:
    """`start`'s arrays, with its estimator trained further, or with a new one if it has none."""
    arrays, has_one = dict(start.arrays), any(name.startswith(PREFIX) for name in start.arrays)
    for name in (network.VIDEO, network.STILL):
        first = estimator_weights(start)[name] if has_one else _fresh_parameters(rng)
        fitted = _train_network(name, first, material, steps, rng, report)
        arrays |= {f"{PREFIX}{name}/{part}": array for part, array in fitted.items()}
        keep(arrays)
    return arrays
