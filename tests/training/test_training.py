"""The JAX models against the engines, and `arf train` and `arf evaluate` from end to end."""

import json
import subprocess
import sys

import cv2
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from arf_app.cli import main
from arf_core import Denoiser
from arf_core.engines.adaptive.network import STILL, read_network
from arf_core.engines.classic import LORENTZIAN
from arf_core.engines.model_file import load_model, shipped_model
from arf_core.kernels.classic.experts import BANK
from arf_core.kernels.runtime.batches import BATCH
from arf_core.training import classic
from arf_core.training.adaptive_model import restore
from arf_core.training.crops import Snapshot, stacked
from arf_core.training.noises import Example
from arf_core.training.rollout import Manner, Rehearsal
from arf_core.training.stage import experts_step
from core_pictures import decibels, noisy, pan, picture


def plain_step(x, weights):
    padded = jnp.pad(x, 4, "symmetric")[None, None]
    r = jax.lax.conv(padded, weights[:BANK].reshape(1, 5, 5, 13).transpose(3, 0, 1, 2), (1, 1), "VALID")[0]
    phi = r / (1 + LORENTZIAN * r**2)
    return (
        x - jax.lax.conv(phi[None], weights[BANK : 2 * BANK].reshape(1, 13, 5, 5).swapaxes(2, 3), (1, 1), "VALID")[0, 0]
    )


@pytest.mark.parametrize("size", [(7, 5), (16, 27)])
def test_the_hand_written_gradient_against_jax(size):
    rng = np.random.default_rng(0)
    operands = [jnp.float32(a) for a in (rng.normal(size=(2, *size)), rng.normal(0, 0.2, 2 * BANK))]
    ours, theirs = (
        jax.jit(jax.grad(lambda *a, step=step: jnp.sum(step(*a) ** 2), (0, 1)))(*operands)
        for step in (experts_step, jax.vmap(plain_step, (0, None)))
    )
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(a, b, atol=1e-4 * np.abs(b).max())


def test_the_classic_engine_is_the_trained_model():
    frame = noisy(picture(41, 57), 20).astype(np.float32)
    parameters = {name: array[2, 2] for name, array in shipped_model("classic").arrays.items()}
    expected = 20 * classic.denoise(parameters, jnp.asarray(frame[None] / 20), 3)[0]
    np.testing.assert_allclose(Denoiser("classic", 20, 3, peak=255)(frame), expected, atol=0.01)


@pytest.mark.parametrize(("iterations", "sigma", "side"), [(1, None, 160), (2, 15, 96), (3, 15, 64), (4, None, 96)])
@pytest.mark.parametrize("kind", ["", STILL])
def test_the_adaptive_engine_is_the_trained_model(iterations, kind, sigma, side):
    clean = [pan(3, size=(side, side), seed=seed) for seed in range(3)]
    planes = [noisy(plane, 15, seed) for seed, plane in enumerate(clean)]
    denoise = Denoiser(sigma=sigma, iterations=iterations)
    in_jax, quickest = (
        jax.jit(lambda crops, both=both: restore(both[1], both[0], crops))
        for both in (read_network(shipped_model("adaptive"), name) for name in (f"{iterations}{kind}", "1"))
    )
    compared = 0
    for manner in (Manner(), Manner(looks_ahead=True), Manner(as_large=True)):
        played = Rehearsal(shipped_model("adaptive"), iterations).play(Example(clean, planes, sigma), manner)
        for time, (results, inputs) in enumerate(played):
            if manner == Manner():
                assert np.array_equal(results, denoise.denoise_planes(tuple(plane[time] for plane in planes), 255))
            if bool(inputs[0].old) == (kind == STILL):
                continue
            crops = [Snapshot(each).crop(np.zeros(2, int), side) for each in inputs]
            batch = stacked((crops * BATCH)[:BATCH])
            expected = np.array(in_jax(batch)[..., :3])
            if manner.as_large and (iterations, kind) == (2, ""):  # colour then has another network
                expected[..., 1:] = quickest(batch)[..., 1:3]
            difference = np.stack([each.track.result[0] / 64 for each in inputs], axis=-1) - expected
            # The engine's sums are of 16 bits, which at a few pixels tips a gain or a share. σ is 15.
            assert np.abs(difference).max() < 5
            assert np.std(difference) < (0.15 if iterations > 2 or manner.as_large else 0.1)
            compared += 1
    assert compared >= 2


def test_what_the_gate_did_earlier_reaches_the_result():
    """A change in an earlier frame comes through its fusion, along the motion, as it would in the engine."""
    clean, model = np.array([picture(128, 160)[:, 3 * t :][:, :128] for t in range(5)]), shipped_model("adaptive")
    frames, stripe = noisy(clean, 15).astype(np.float32), np.zeros(clean.shape, np.float32)
    stripe[3, :, 60:62] = 6
    layout, arrays = read_network(model, "2")

    def snapshots(frames):
        played = Rehearsal(model, 2).play(Example([clean], [frames], 15))
        return [(Snapshot(inputs[0]), results[0][32:96, 32:96]) for results, inputs in played]

    *_, (before, _), (last, plain) = snapshots(frames)
    crop = last.crop(np.array([32, 32]), 64, before=[before])
    (earlier,) = crop.earlier
    changed = earlier._replace(pair=earlier.pair._replace(new=earlier.pair.new + stripe[3, 32:96, 35:99]))
    results = restore(arrays, layout, stacked([crop, crop._replace(earlier=(changed,))] * (BATCH // 2)))
    ours, theirs = (
        each[4:-4, 25:27].mean()
        for each in (results[..., 1] - results[..., 0], snapshots(frames + stripe)[-1][1] - plain)
    )
    assert theirs > 0.3
    assert ours == pytest.approx(theirs, rel=0.25)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "clean/clip").mkdir(parents=True)
    for seed in range(3):
        cv2.imwrite(str(tmp_path / f"clean/{seed}.png"), noisy(picture(100, 120, seed), 0))
    for number, frame in enumerate(noisy(pan(5), 0)):
        cv2.imwrite(str(tmp_path / f"clean/clip/{number}.png"), frame)
    return tmp_path / "clean"


@pytest.mark.parametrize(
    ("options", "gain_db"), [(["--model", "classic", "--steps", "8"], 2), (["--iterations", "1", "--steps", "150"], 5)]
)
def test_arf_train_makes_a_model_that_denoises(folder, options, gain_db, monkeypatch):
    monkeypatch.setattr(classic, "_WARM_STARTS", ())  # each fit takes a second to compile
    out = folder.parent / "mine.arf"
    assert main(["train", str(folder), str(out), *options]) == 0
    assert sorted(path.name for path in out.parent.iterdir()) == ["clean", "mine.arf"]
    assert load_model(str(out)).training["runs"][-1]["pictures"] == 3
    clean = picture(seed=7)
    frame = noisy(clean, 25)
    assert decibels(Denoiser(out, 25, 1)(frame), clean) > decibels(frame, clean) + gain_db


def test_coordinate_ascent_needs_no_jax(folder):
    code = (
        "import sys; sys.modules['jax'] = None; from arf_core.training import coordinate; coordinate._CROPS_ACROSS = 4;"
        "from arf_app.cli import main; sys.exit(main())"
    )
    out = folder.parent / "mine.arf"
    subprocess.run(
        [sys.executable, "-c", code, "train", folder, out, "--method", "coordinate", "--steps", "150"], check=True
    )
    clean = picture(seed=7)
    frame = noisy(clean, 25)
    assert decibels(Denoiser(out, 25, 1)(frame), clean) > decibels(frame, clean) + 7
    np.testing.assert_allclose(Denoiser(out, 25, 1)(np.full((9, 9), 0.4)), 0.4, atol=1e-6)


def test_arf_train_fits_a_deep_gaussian_crf(folder):
    out = folder.parent / "mine.arf"
    assert main(["train", str(folder), str(out), "--model", "dgcrf", "--steps", "2"]) == 0
    assert out.stat().st_size < 10**7
    clean = picture(48, 48, seed=7)
    frame = noisy(clean, 25)
    assert decibels(Denoiser(out, 25)(frame), clean) > decibels(frame, clean) + 5


def test_arf_train_fits_the_noise_estimator(folder):
    out, shipped = folder.parent / "noise.arf", shipped_model("adaptive").arrays
    assert main(["train", str(folder), str(out), "--model", "noise", "--steps", "20"]) == 0
    changed = {name for name, array in load_model(str(out)).arrays.items() if not np.array_equal(array, shipped[name])}
    assert changed == {name for name in shipped if name.startswith("noise/")}
    denoise = Denoiser(out)
    denoise(noisy(picture(), 15))
    assert denoise.noise[0].sigma == pytest.approx(15, rel=0.3)


def test_arf_train_overwrites_nothing(folder, capsys):
    (out := folder.parent / "mine.arf").write_text("mine")
    assert main(["train", str(folder), str(out)]) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert out.read_text() == "mine"


@pytest.mark.parametrize(
    "options", [[], ["--blind"], ["--colour"], *(["--noise", kind] for kind in ("xray", "webcam", "h264"))], ids=str
)
def test_arf_evaluate_scores_pictures_and_clips(folder, capsys, options):
    assert main(["evaluate", str(folder), "--json", "--sigma", "20", *options]) == 0
    report = json.loads(capsys.readouterr().out)
    assert [item["name"] for item in report["items"]] == ["0.png", "1.png", "2.png", "clip"]
    assert report["mean"]["psnr_db"] > report["mean"]["noisy_psnr_db"] + 1.5
    assert 0.85 < report["mean"]["ssim"] < 1
    if "--noise" not in options:
        assert report["mean"]["noisy_psnr_db"] == pytest.approx(20 * np.log10(255 / 20), abs=0.1)


def test_arf_evaluate_names_an_empty_folder(tmp_path, capsys):
    assert main(["evaluate", str(tmp_path)]) == 1
    assert "holds no pictures" in capsys.readouterr().err
