"""Recordings of files and of cameras, and what becomes of them when things go wrong."""

import errno
import queue
import threading

import numpy as np
import pytest

from arf_core.export import Job, export
from arf_core.run import reader
from arf_core.run.pipeline import Pipeline
from arf_core.run.player import player as player_module
from arf_core.run.writer import Output
from arf_core.sinks import SinkOptions
from arf_core.sinks.video import VideoSink
from arf_core.sinks.virtual_camera import VirtualCameraSink
from arf_core.sources import SourceOptions, camera
from fake_camera import FakeCamera
from made_media import decode, read, same_pixels

LOSSLESS = SinkOptions(lossless=True)


class Gate:
    """Holds up whoever calls a method, until it is opened."""

    def __init__(self, monkeypatch, owner, name):
        self.reached, self.open = threading.Event(), threading.Event()
        method = getattr(owner, name)

        def held(*arguments):
            self.reached.set()
            assert self.open.wait(30)
            return method(*arguments)

        monkeypatch.setattr(owner, name, held)


def record_once_through(driver, clip, recording):
    driver.player.set_loop(False)
    driver.player.set_speed(100)
    driver.open(clip)
    driver.rest_at(0)
    driver.player.record(recording)


def test_a_recording_has_the_same_pixels_and_times_as_an_export(driver, clip, tmp_path):
    record_once_through(driver, clip, Output(tmp_path / "recorded.mkv", options=LOSSLESS))
    assert driver.notice("Saved").text == "Saved recorded.mkv (30 frames, 1.2 s)."
    export(Job(clip, tmp_path / "exported.mkv", sink_options=LOSSLESS, look_ahead=0))
    recorded = read(tmp_path / "recorded.mkv")
    assert same_pixels(recorded, read(tmp_path / "exported.mkv"))
    assert [frame.timestamp_s for frame in recorded] == pytest.approx(np.arange(30) / 25)


def test_a_file_waits_for_a_stalled_encoder_and_loses_nothing(driver, clip, tmp_path, monkeypatch):
    encoder = Gate(monkeypatch, VideoSink, "_write")
    record_once_through(driver, clip, Output(tmp_path / "both.mkv", side_by_side=True, options=LOSSLESS))
    driver.until(lambda: driver.status.index == 9)  # one in the encoder, eight queued, and one in the worker's hand
    encoder.open.set()
    driver.notice("Saved")
    for both, source in zip(read(tmp_path / "both.mkv"), read(clip), strict=True):
        assert both.size == (128, 48)
        assert np.array_equal(both.planes[0][:, :64], source.planes[0])


def test_a_recording_runs_on_over_loops_and_is_whole_after_closing(driver, clip, tmp_path, stepped):
    driver.open(clip)
    driver.rest_at(0)
    driver.player.set_speed(100)
    stepped.clear()
    driver.player.record(Output(tmp_path / "out.mp4"))
    driver.until(lambda: len(stepped) > 70)
    driver.player.close()
    assert [frame.time for frame in decode(tmp_path / "out.mp4")] == pytest.approx(np.arange(1 + len(stepped)) / 25)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clip.mp4", "out.mp4"]


def test_outputs_start_fail_and_stop_each_on_its_own(driver, device, tmp_path):
    first, second, refused = (Output(tmp_path / name) for name in ("a.mkv", "b.tif", "nowhere/c.mp4"))
    for order, output, running in (
        (driver.player.record, first, (first,)),
        (driver.player.record, second, (first, second)),
        (driver.player.stop_recording, first, (second,)),
    ):
        order(output)
        driver.until(lambda running=running: driver.status.recording == running)
        shoot(driver, device)
    driver.player.record(refused)
    assert driver.notice("c.mp4").is_error
    shoot(driver, device)
    driver.player.stop_recording()
    driver.notice("Saved a.mkv (2 frames")
    driver.notice("Saved b.tif (3 frames")


def test_a_full_disk_ends_the_recording_and_says_what_was_kept(driver, clip, tmp_path, monkeypatch):
    write = VideoSink._write

    def filling(self, frame, time_s):
        if frame.index == 12:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(self, frame, time_s)

    monkeypatch.setattr(VideoSink, "_write", filling)
    record_once_through(driver, clip, Output(tmp_path / "out.mp4"))
    notice = driver.notice("No space left")
    assert notice.is_error
    assert "12 frames" in notice.text and "out.partial.mp4" in notice.text
    assert len(decode(tmp_path / "out.partial.mp4")) == 12
    driver.until(lambda: driver.status.index == 29 and not driver.status.recording)


def test_the_source_is_never_recorded_over(driver, clip):
    before = clip.read_bytes()
    record_once_through(driver, clip, Output(clip, options=SinkOptions(overwrite=True)))
    assert driver.notice("never overwritten").is_error
    assert clip.read_bytes() == before


def test_closing_does_not_wait_for_the_compiler(monkeypatch):
    compiler = Gate(monkeypatch, player_module, "warm_up")
    player = player_module.Player(lambda: None)
    assert compiler.reached.wait(30)
    assert not player.close()
    compiler.open.set()
    monkeypatch.setattr(player_module, "_PATIENCE_S", 300)  # it may really have to compile
    assert player.close()


@pytest.fixture
def device(monkeypatch, driver):
    device = FakeCamera(gated=True).plug_in(monkeypatch)
    driver.open("camera:0", SourceOptions((32, 24)))
    yield device
    device.pictures, device.taken = 1, 1000  # it fails from now on, so that nothing waits for its shutter
    device.shutter.release(1000)


def shoot(driver, device):
    device.take(1)
    driver.until(lambda: driver.status.index == device.taken - 1)


def test_a_busy_denoiser_gets_the_newest_picture_and_the_recording_keeps_true_time(
    driver, device, tmp_path, monkeypatch
):
    assert driver.status.source.width == 32
    driver.player.record(Output(tmp_path / "out.mkv"))
    driver.until(lambda: driver.status.recording)
    denoiser, delivered = Gate(monkeypatch, Pipeline, "step"), threading.Event()
    device.take(1)
    assert denoiser.reached.wait(30)
    waiting = driver.player._playback.reader
    waiting._wake = lambda: delivered.set() if getattr(waiting.peek(), "index", 0) == 6 else None
    device.take(5)
    assert delivered.wait(30)
    waiting._wake = driver.player._rouse
    denoiser.open.set()
    driver.until(lambda: driver.status.index == 6)
    driver.player.pause()  # refused: it would leave a hole in time
    shoot(driver, device)
    driver.player.stop_recording()
    assert "4 of the camera's frames were dropped" in driver.notice("Saved").text
    assert driver.player.meter.read().camera_drops == 4
    assert [frame.time for frame in decode(tmp_path / "out.mkv")] == pytest.approx([0, 5 / 30, 6 / 30], abs=1e-3)


def test_a_camera_does_not_wait_for_a_stalled_encoder(driver, device, tmp_path, monkeypatch):
    encoder = Gate(monkeypatch, VideoSink, "_write")
    driver.player.record(Output(tmp_path / "out.mkv"))
    driver.until(lambda: driver.status.recording)
    shoot(driver, device)
    assert encoder.reached.wait(30)
    for _ in range(11):
        shoot(driver, device)
    driver.player.set_loop(False)  # obeyed only once the last frame has been offered to the recorder
    driver.until(lambda: not driver.status.loop)
    encoder.open.set()
    driver.player.stop_recording()
    assert "3 of the camera's frames were dropped" in driver.notice("Saved").text
    assert (driver.player.meter.read().recorder_drops, len(decode(tmp_path / "out.mkv"))) == (3, 9)


def test_an_unplugged_camera_closes_the_recording_and_is_reconnected(driver, device, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "RETRY_S", 0.01)
    driver.player.record(Output(tmp_path / "out.mp4"))
    driver.until(lambda: driver.status.recording)
    for _ in range(3):
        shoot(driver, device)
    monkeypatch.setattr(camera, "open_device", lambda index: FakeCamera(0))
    device.pictures = device.taken
    device.shutter.release()
    assert driver.notice("unplugged").is_error
    driver.notice("Saved out.mp4")
    assert len(decode(tmp_path / "out.mp4")) == 3
    assert driver.status.reconnecting

    again = FakeCamera(1, then="block").plug_in(monkeypatch)
    driver.notice("Front is back")
    driver.until(lambda: driver.status.playing and driver.picture.result.noisy.index == 0)
    assert driver.picture.result.noisy.size == (32, 24)
    again.unblocked.set()


def test_blanks_from_a_larger_picture_cover_what_they_can_of_the_virtual_cameras(driver, clip, loopback, monkeypatch):
    sent = queue.SimpleQueue()
    monkeypatch.setattr(VirtualCameraSink, "_write", lambda _, frame, __: sent.put(frame.planes[0]))
    driver.open(clip)
    driver.player.set_blanks(((50, 40, 100, 100), (200, 0, 9, 9)))
    driver.player.set_virtual_camera(True)
    picture = sent.get(timeout=30)
    assert not picture[40:, 50:].any() and picture[:40].all() and picture[:, :50].all()
