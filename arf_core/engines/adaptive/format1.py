"""Adaptive networks of model format 1, in plain NumPy: they still open, and run at a few frames a second.

Their gate is a small network on cells of 4x4 pixels. Their stages are classic ones with pooled energies.
"""

import itertools

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from arf_core.engines.adaptive.temporal import TemporalEngine
from arf_core.engines.adaptive.track import Mean, Track
from arf_core.engines.job import FrameJob
from arf_core.engines.model_file import Model
from arf_core.engines.noise.profile import NoiseProfile, lag_covariances
from arf_core.engines.stages import ATOMS, atoms
from arf_core.errors import ModelError
from arf_core.frame import Array
from arf_core.kernels.adaptive import samples
from arf_core.kernels.adaptive.pyramid import PIXEL_LIMIT, extend_rows
from arf_core.kernels.classic.experts import EXPERTS, SIDE
from arf_core.kernels.runtime import workers
from arf_core.kernels.runtime.passes import Pass
from arf_core.kernels.runtime.shorts import ONE
from arf_core.settings import ITERATIONS

_LEVELS, _CONDITIONS, _HIDDEN, _FEATURES, _LOGITS = 3, 10, 14, 10, 5
_PARTS = np.cumsum([EXPERTS * ATOMS, EXPERTS * ATOMS, EXPERTS, 4 * EXPERTS, 1])
"""Where a stage's analysis filters, synthesis filters, log thresholds, pooling roots and pull end."""


def _resized(plane: Array, factor: float) -> Array:
    return cv2.resize(
        plane, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR
    )


def _log(values: Array, floor: float) -> Array:
    """As read from a float's bits."""
    return np.asarray(
        (np.clip(values + floor, floor, 4096).astype(np.float32).view(np.int32) / 2**23 - 127) / 3, np.float32
    )


def _roughness(plane: Array) -> Array:
    return _resized((plane - _resized(plane, 1 / 4).repeat(4, 0).repeat(4, 1)) ** 2, 1 / 4)


class Format1Engine(TemporalEngine):
    def __init__(self, model: Model, iterations: int) -> None:
        super().__init__(model, max(ITERATIONS))
        prefix = f"{iterations}/"
        self._arrays = {
            name.removeprefix(prefix): each for name, each in model.arrays.items() if name.startswith(prefix)
        }
        levels, dilations, head = (self._arrays.get(name, np.empty(0)) for name in ("levels", "dilations", "gate_head"))
        width = head.size // _LOGITS
        shapes = {
            "levels": (levels.size,),
            "dilations": (dilations.size,),
            "stages": (levels.size, _HIDDEN + 1, int(_PARTS[-1])),
            "gate_biases": (_HIDDEN + 1, dilations.size * width + _LOGITS),
            "gate_head": (width, _LOGITS),
            **dict.fromkeys(("stage_hidden", "gate_hidden"), (_CONDITIONS + 1, _HIDDEN)),
            **{f"gate_{layer}": (width if layer else _FEATURES, 3, 3, width) for layer in range(dilations.size)},
        }
        model.require({prefix + name: shape for name, shape in shapes.items()})
        sound_levels = set(levels) == set(range(_LEVELS)) and levels[-1] == 0 and np.diff(levels).min() >= -1
        if not (sound_levels and width and dilations.size and set(dilations) <= {1, 2, 3}):
            raise ModelError("this adaptive model is damaged: its scales or its gate's layers make no sense")
        self._levels, self._dilations = levels.astype(int).tolist(), dilations.astype(int).tolist()
        self._covariances = [atoms() @ lag_covariances(level, SIDE) @ atoms().T for level in range(_LEVELS)]

    def filters(self) -> list[Array]:
        banks = self._arrays["stages"][:, -1, : _PARTS[0]].reshape(-1, EXPERTS, ATOMS) @ atoms()
        return list(banks.reshape(-1, EXPERTS, SIDE, SIDE))

    def _restore(self, job: FrameJob, moved: list[Mean] | None) -> None:
        guides: list[Array] = []
        for plane, (track, noise) in enumerate(zip(self._history.tracks, self._fitted[0], strict=True)):
            workers.run([self._moving[plane].map_noise], job.threads)
            fused, variance, precisions, seen = self._fuse(track, moved[plane] if moved else None, noise, guides)
            result = self._run_stages(
                fused, precisions, noise, self._conditions(noise, plane > 0, bool(moved), variance.mean())
            )
            guides = guides or seen
            track.present.variance[:] = variance * ONE
            stores = ((fused, track.present.pyramid), (result, track.result))
            passes = [
                Pass(samples.ingest, len(each), 0, each.clip(-PIXEL_LIMIT, PIXEL_LIMIT), (0.0, 1.0), to, True)
                for each, to in stores
            ]
            passes.append(Pass(extend_rows, track.height // 4, 0, track.present.variance))
            workers.run([*passes, self._export(job, plane)], job.threads)

    def _conditions(self, noise: NoiseProfile, is_chroma: bool, has_history: bool, noise_left: float = 1.0) -> Array:
        renewal = 2 * (min(noise.renewal, 1.1) - 1) * has_history
        flags = (is_chroma, noise.measured, has_history, renewal, 2 * (1 - noise_left))
        return np.array([*np.log(noise.spectrum + 0.01) / 2, *flags], np.float32)

    def _shifted(self, hidden: str, name: str, conditions: Array) -> Array:
        units = np.tanh(0.3 * (conditions @ self._arrays[hidden][:-1] + self._arrays[hidden][-1]))
        return np.asarray(self._arrays[name][..., -1, :] + 0.25 * (units @ self._arrays[name][..., :-1, :]))

    def _fuse(
        self, track: Track, past: Mean | None, noise: NoiseProfile, guides: list[Array]
    ) -> tuple[Array, Array, Array, list[Array]]:
        """The fused frame, its variance, the precision at each scale, and the guides for colour planes."""
        new = old = track.new[0].astype(np.float32)
        sigma = np.maximum(track.sigma * np.float32(track.largest_sigma / ONE), 1)
        variance, precision = np.ones_like(sigma), sigma**-2
        if past:
            old = past.pyramid[0] * np.float32(1 + past.exposure[0] / ONE) + past.exposure[2]
            variance = past.variance.astype(np.float32).clip(1) / ONE
        change, means = new - old, np.pad(_resized(new, 1 / 4), 1, "edge")
        step, energy = _resized(change, 1 / 4), _resized(change**2, 1 / 4) * precision
        slopes = (means[2:, 1:-1] - means[:-2, 1:-1]) ** 2 + (means[1:-1, 2:] - means[1:-1, :-2]) ** 2
        shift, texture = (step / sigma).clip(-64, 64), _log(_roughness(new) * precision, 0.1)
        down, across = ((np.arange(own) << n) for own, n in zip(sigma.shape, track.halvings, strict=True))
        features = [
            *(texture, _log(slopes * precision, 0.2), _log(_roughness(old) * precision, 0.02), 2 * _log(energy, 0.1)),
            *(_log(4 * variance, 0.02), _log(4 * _resized(_resized(change, 1 / 2) ** 2, 1 / 2) * precision, 0.3)),
            *(_log(16 * shift**2, 0.7), 4 * shift / (np.abs(shift) + 1)),
            *([each.take(down, 0, mode="clip").take(across, 1, mode="clip") for each in guides] or [0 * step] * 2),
        ]
        hidden = np.stack(features, axis=-1)
        biases = self._shifted("gate_hidden", "gate_biases", self._conditions(noise, bool(guides), bool(past)))
        for layer, (d, bias) in enumerate(
            zip(self._dilations, biases[:-_LOGITS].reshape(len(self._dilations), -1), strict=True)
        ):
            windows = sliding_window_view(np.pad(hidden, ((d, d), (d, d), (0, 0)), "edge"), (2 * d + 1,) * 2, (0, 1))
            hidden = (np.tensordot(windows[..., ::d, ::d], self._arrays[f"gate_{layer}"], 3) + bias).clip(0, 64)
        odds = np.moveaxis(1 + (hidden @ self._arrays["gate_head"] + biases[-_LOGITS:]).clip(-12, 12) / 32, -1, 0) ** 32
        share, lift = odds[:2] / (odds[:2] + 1) * bool(past) / (1 + (energy.clip(0, 1e6) / 30) ** 2)
        share *= 0.98
        variance = share**2 * variance + (1 - share) ** 2
        fused = new + _resized(share, 4) * (_resized(lift * step, 4) - change)
        return fused, variance, odds[2:] * precision / variance, [share, texture]

    def _run_stages(self, fused: Array, precisions: Array, noise: NoiseProfile, conditions: Array) -> Array:
        anchors = [_resized(fused, 0.5**level) for level in range(_LEVELS)]
        current, before = list(anchors), list(anchors)
        stages = list(zip(self._levels, self._shifted("stage_hidden", "stages", conditions), strict=True))
        stages = stages[int(self._levels[0] == 0 and conditions[len(noise.spectrum)] > 0) :]
        for (last, _), (level, values) in itertools.pairwise([stages[0], *stages]):
            for coarser in range(last + 1, level + 1):
                current[coarser] = before[coarser] = _resized(current[coarser - 1], 1 / 2)
            x = current[level] + _resized(current[last] - before[last], 2) if last > level else current[level]
            analysis, synthesis, thresholds, pooling, pull = np.split(values, _PARTS[:-1])
            analysis, synthesis, pooling = (
                analysis.reshape(EXPERTS, -1),
                synthesis.reshape(EXPERTS, -1),
                pooling.reshape(2, 2, -1) ** 2,
            )
            covariance = np.tensordot(noise.spectrum + 0.01, self._covariances[level], 1)
            scales = (np.exp(thresholds) / np.sqrt((analysis @ covariance * analysis).sum(axis=1) + 1e-8))[:, None]
            there, back = (
                (bank @ atoms()).reshape(-1, SIDE, SIDE) for bank in (analysis * scales, synthesis / (4 * scales))
            )
            padded = np.pad(x, 4, "symmetric")
            r = np.array([cv2.filter2D(padded, -1, kernel)[2:-2, 2:-2] for kernel in there])
            energies = np.tensordot(np.eye(EXPERTS, dtype=np.float32) + pooling[1].T @ pooling[0], r * r, 1)
            r = r / (1 + energies * np.pad(_resized(precisions[level], 4 >> level), 2, "edge"))
            removed = sum(
                cv2.filter2D(each, -1, kernel[::-1, ::-1].copy())[2:-2, 2:-2]
                for each, kernel in zip(r, back, strict=True)
            )
            current[level] = x - removed + pull * (anchors[level] - x)
        return current[0]
