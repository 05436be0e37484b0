"""`arf train` on a user's own footage."""

import cv2
import numpy as np
import pytest
import tifffile

from arf_app.cli import main
from arf_core.engines.model_file import load_model, shipped_model
from arf_core.errors import TrainingError
from arf_core.sources import SourceOptions
from arf_core.training import adaptive, fine_tune
from arf_core.training.recordings import read_pair, read_still
from arf_core.training.run import Plan
from arf_core.training.transplant import Transplanter
from core_pictures import decibels, noisy, pan, picture, run

STILL, MOVING = pan(20, (0, 0)), pan(20)


def banded(clean, seed=0):
    rows = np.random.default_rng(seed).normal(0, 9, (*clean.shape[:2], 1))
    return noisy(clean + rows, 5, seed)


@pytest.fixture
def save(tmp_path):
    def save(name, frames):
        colour = "rgb" if frames.ndim == 4 else "minisblack"
        tifffile.imwrite(
            tmp_path / f"{name}.tif", frames if frames.dtype.kind == "u" else noisy(frames, 0), photometric=colour
        )
        return tmp_path / f"{name}.tif"

    return save


def test_a_still_recording_teaches_its_noise_for_other_footage(save, tmp_path, capsys):
    out = tmp_path / "mine.arf"
    assert (
        main(["train", "--still", str(save("wall", banded(STILL))), str(out), "--iterations", "1", "--steps", "300"])
        == 0
    )
    assert "Validation PSNR at 1 iteration:" in capsys.readouterr().out
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine.arf", "wall.tif"]
    assert "wall" not in str(load_model(str(out)).training)
    other = pan(8, seed=3)
    ours, default = (decibels(run(banded(other, 5), model=model, iterations=1), other) for model in (out, "adaptive"))
    assert ours > default + 0.5
    assert np.array_equal(run(banded(other[:2]), model=out), run(banded(other[:2])))  # the other networks are kept


def test_an_interrupted_run_goes_on_and_a_useless_one_is_not_saved(save, tmp_path, monkeypatch):
    recordings = [read_pair(save("noisy", banded(MOVING)), save("clean", MOVING), SourceOptions())]
    out, calls = tmp_path / "mine.arf", []

    def spoil(draw, start, network, steps, rng, report, keep):
        calls.append((network, steps.start, float(start.arrays["1/stage2/synthesis"].std())))
        arrays = start.arrays | {
            name: array * 0.5
            for name, array in start.arrays.items()
            if name.startswith(f"{network}/") and "synthesis" in name
        }
        keep(arrays, 20 if len(calls) == 3 else steps.stop)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return arrays

    monkeypatch.setattr(adaptive, "train_network", spoil)
    plan, spread = (
        Plan(steps=50, iterations=(1, 2)),
        float(shipped_model("adaptive").arrays["1/stage2/synthesis"].std()),
    )
    with pytest.raises(KeyboardInterrupt):
        fine_tune.fine_tune(recordings, out, plan, False, print)
    with pytest.raises(TrainingError, match=r"no model was saved.*dB before"):
        fine_tune.fine_tune(recordings, out, plan, False, print)
    later = [("1/still", 0), ("2", 0), ("2", 20), ("2/still", 0)]
    assert calls == [("1", 0, spread), *((*call, spread / 2) for call in later)]
    assert not list(tmp_path.glob("*.arf"))


@pytest.mark.parametrize(
    ("clean", "words"),
    [
        (MOVING[:, :100], "differs in size.*160x128.*160x100"),
        (MOVING[:18], "differs in length.*20 frames.*18 frames"),
        (MOVING[:5], "too short"),
        (np.roll(MOVING, (-2, 3), (1, 2)), "misaligned.*3 pixels across and -2 down"),
        (np.roll(MOVING, 1, 2), "misaligned.*1 pixel"),
        (pan(22)[2:], "misaligned.*2 frames ahead"),
        (pan(20, seed=4), "misaligned.*not show the same scene"),
        (noisy(MOVING, 10), "the same frames"),
        (noisy(MOVING, 25, seed=2), "wrong way round"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_pair_is_explained(save, clean, words):
    with pytest.raises(TrainingError, match=words):
        read_pair(save("noisy", noisy(MOVING, 10)), save("clean", clean), SourceOptions())


def test_a_still_recording_must_be_still_and_noisy(save):
    visited = STILL.copy()
    for time, frame in enumerate(visited):
        cv2.circle(frame, (20 + 6 * time, 60), 12, 240, -1)
    for frames, words in ((noisy(MOVING, 10), "moves"), (noisy(visited, 10), "moves"), (STILL, "no noise")):
        with pytest.raises(TrainingError, match=words):
            read_still(save("wall", frames), SourceOptions())


@pytest.mark.parametrize("scene", [MOVING, np.full_like(MOVING, 90)], ids=["scene", "wall"])
def test_a_pair_may_differ_in_exposure_depth_and_colour(save, scene):
    dim = save("noisy", noisy(0.5 * scene + 20, 6))
    for clean in (np.uint16(scene * 16 + 1000), np.stack([scene] * 3, axis=-1)):
        recording = read_pair(dim, save("clean", clean), SourceOptions())
        assert np.std(recording.noisy[0] - recording.clean[0]) == pytest.approx(6, abs=0.2)


def test_noise_that_follows_brightness_does_so_on_other_scenes(save):
    scene = np.broadcast_to(np.stack([picture() * tint for tint in (0.9, 1, 1.1)], axis=-1), (20, 128, 160, 3))
    rng = np.random.default_rng(0)
    recording = read_still(save("wall", noisy(scene + rng.normal(size=scene.shape) * scene / 12, 0)), SourceOptions())
    powers = []
    for example in map(Transplanter([recording], rng).draw, [1] * 40):
        clean, noise = example.clean[0], np.abs(example.noisy[0] - example.clean[0])
        if (seen := (clean > 70) & (clean < 180)).any() and clean[seen].std() > 15:
            powers.append(np.polyfit(np.log(clean[seen]), np.log(noise[seen] + 0.01), 1)[0])
    assert np.median(powers) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["out.arf"], "--still"),
        (["--noisy", "a.mp4", "out.arf"], "one --clean for each"),
        (["--still", "a.mp4", "out.arf", "--model", "classic"], "leave out"),
        (["--still", "gone.mp4", "out.arf"], "gone.mp4"),
        (["pictures", "out.arf", "--method", "coordinate", "--model", "dgcrf"], "only the classic"),
    ],
)
def test_a_bad_command_is_explained(arguments, words, capsys):
    assert main(["train", *arguments]) == 1
    assert words in capsys.readouterr().err
