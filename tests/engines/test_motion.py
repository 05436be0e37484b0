"""The way into 16 bits and out, the motion search and the warp, against known motion and plain NumPy."""

import numpy as np
import pytest

from arf_core.engines.adaptive.motion import Effort, effort_for
from arf_core.engines.adaptive.plan import Moving
from arf_core.engines.adaptive.track import Track
from arf_core.kernels.adaptive import samples
from arf_core.kernels.adaptive.pyramid import PIXEL_LIMIT, extend_rows
from arf_core.kernels.adaptive.samples import BYTE_SCALE
from arf_core.kernels.runtime import workers
from arf_core.kernels.runtime.passes import Pass
from core_pictures import noisy, pan

GAIN = BYTE_SCALE.gain


def ingest(frame, pyramid, scale=BYTE_SCALE):
    workers.run([Pass(samples.ingest, len(pyramid[0]), frame.size, frame, scale, pyramid, True, step=8)])


def track_of(before, after, luma=None):
    track = Track(after.shape, luma)
    ingest(before.astype(np.float32), track.past.pyramid)
    ingest(after, track.new)
    track.motion_variance[0], track.tolerance[0] = (10 * GAIN / 8) ** 2, 6 * GAIN
    return track


def test_ingest_mirrors_and_halves():
    frame = np.random.default_rng(0).integers(256, size=(37, 71), dtype=np.uint8)
    full, *coarser = track_of(frame, frame).new
    np.testing.assert_array_equal(full, (np.pad(frame, ((0, 27), (0, 9)), "symmetric") - 127.5) * GAIN)
    for level, plane in enumerate(coarser, 1):
        means = full.reshape(len(plane), 2**level, -1, 2**level).mean(axis=(1, 3))
        np.testing.assert_allclose(plane, means, atol=level)


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_a_range_too_wide_is_folded_and_a_correction_comes_back_with_its_sign(dtype):
    frame = np.random.default_rng(0).integers(100, 65_000, size=(40, 70)).astype(dtype)
    track, scale, target = Track(frame.shape, None), (30_000.0, 4.0), np.empty_like(frame)
    ingest(frame, track.new, scale)
    phase = np.pi / 2 * (frame - 30_000.0) * 4 / PIXEL_LIMIT
    np.testing.assert_allclose(track.new[0][:40, :70], np.arcsin(np.sin(phase)) * 2 / np.pi * PIXEL_LIMIT, atol=0.6)
    track.result[0][:] = track.new[0] + 20
    workers.run(
        [
            Pass(
                samples.export,
                40,
                0,
                target,
                frame,
                scale,
                (0.0, 65535.0, 1),
                track.new[0],
                track.result[0],
                np.int16([12, 12, 0, 0]),
            )
        ]
    )
    np.testing.assert_array_equal(target, frame + 3 * np.sign(np.cos(phase)))


@pytest.mark.parametrize("speed", [(0, 0), (0.3, -0.6), (-5.5, 2.25), (9, -27), (-3, 62)], ids=str)
@pytest.mark.parametrize(("size", "iterations"), [((192, 384), 2), ((1080, 1440), 1), ((1080, 1440), 2)], ids=str)
def test_a_pan_is_found_to_a_fraction_of_a_pixel(speed, size, iterations):
    before, after = pan(2, speed, size)
    track = track_of(before, noisy(after, 10))
    workers.run(Moving(track, effort_for(iterations, after.size)).search(track.past, False))
    field = np.stack([track.field[0::2], track.field[1::2]], axis=-1)
    errors = np.abs(field[3:-3, 5:-3] + speed)
    assert np.median(errors) < 0.15
    assert np.mean(errors < 1) > 0.9


@pytest.mark.parametrize("iterations", [2, 4])
def test_at_the_edge_of_a_mover_each_side_keeps_its_own_motion(iterations):
    ground, mover = pan(2, (0, 0), (768, 832)), pan(2, (0, 7), (768, 832), seed=1)
    frames = np.where(np.arange(768)[:, None] % 192 < 100, ground, mover)
    track = track_of(frames[0], noisy(frames[1], 10))
    track.typical_sigma[0], moving = 10 * GAIN, Moving(track, effort_for(iterations, frames[0].size))
    workers.run(moving.search(track.past, False) + moving.align(track.past, track.present))
    errors = (track.present.pyramid[0] / GAIN + 127.5 - frames[1])[:, 16:-16].std(axis=1)
    edges = np.abs(np.arange(768) % 192 - 100)
    assert errors[(edges > 3) & (edges < 16)].mean() < np.std(mover[1] - mover[0]) / 8


def test_chroma_moves_half_as_far():
    luma = Track((64, 160), None)
    luma.field[0::2], luma.field[1::2] = 4, -6
    chroma = track_of(*np.zeros((2, 64, 80), np.uint8), luma)
    workers.run(Moving(chroma, Effort((), (), 0.0)).align(chroma.past, chroma.present))
    assert chroma.field.shape == (10, 6)
    assert (chroma.field[0::2] == 4).all() and (chroma.field[1::2] == -3).all()


@pytest.mark.parametrize(("tolerance", "taps"), [(0.0, 6), (1.0, 4)])
@pytest.mark.parametrize("speed", [(1.25, -2.5), (0.03, -1.97)], ids=str)
def test_the_warp_moves_the_mean_and_its_variance_and_finds_the_exposure(tolerance, taps, speed):
    before, after = pan(2, speed, (128, 176))
    track = track_of(before, noisy(1.04 * after - 3, 2))
    track.past.variance[:] = np.arange(44)
    workers.run([Pass(extend_rows, 32, 0, track.past.variance)])
    track.field[0::2], track.field[1::2] = -speed[0], -speed[1]
    moved = track.present
    workers.run(Moving(track, Effort((), (), tolerance, taps)).align(track.past, moved))

    assert np.abs(moved.pyramid[0] / GAIN + 127.5 - after)[6:-6, 6:-6].mean() < 0.5
    assert (moved.variance == np.minimum(np.arange(44) + round(-speed[1] / 4), 43)).all()
    assert moved.exposure[0] / 2**15 == pytest.approx(0.04, abs=0.01)
    assert moved.exposure[2] / GAIN == pytest.approx(0.04 * 127.5 - 3, abs=0.3)
    assert moved.match > 0.9
