"""Streams, the virtual camera, the output window and automatic iterations, in the window."""

import av
import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QImage
from PyQt6.QtWidgets import QApplication, QLabel, QLineEdit

from arf_app.gui.shell.preferences import Preferences
from arf_app.gui.view.gestures import Tool
from arf_core.formats import v4l2
from arf_core.formats.display import to_display
from arf_core.run import keeping_up
from arf_core.settings import Settings
from arf_core.sinks.virtual_camera import VirtualCameraSink
from made_media import decode, numbered, picture, write_video
from stream_server import PASSWORD


def type_address(user, address):
    user.commands.open_stream.trigger()
    dialog = QApplication.activeModalWidget()
    dialog.findChild(QLineEdit).setText(address)
    dialog.accept()


def open_stream(user, server):
    type_address(user, server.address())
    user.until(lambda: user.status.live and user.view.picture)


def test_a_recording_with_sound_outlasts_an_outage_and_the_password_is_nowhere(user, server, null_microphone, tmp_path):
    type_address(user, server.address().removeprefix("http://"))
    assert user.notice("begins with rtsp://").is_error
    open_stream(user, server)
    menu = user.commands.microphone
    menu.aboutToShow.emit()
    user.until(lambda: len(menu.actions()) == 2)
    assert [(each.text(), each.isChecked()) for each in menu.actions()] == [("None", True), (null_microphone, False)]
    menu.actions()[1].trigger()
    user.choose(user.commands.record, tmp_path / "take.mp4")
    user.until(lambda: (written := user.controller._player.written) and written.duration_s)
    server.stop()
    user.until(lambda: "is lost" in user.window.readout.subject.text())
    before = user.result.noisy
    texts = [user.window.windowTitle(), *(each.text() for each in user.window.findChildren(QLabel))]
    server.start()
    user.until(lambda: not user.status.outage and user.result.noisy.index > before.index + 3)
    user.commands.record.trigger()
    user.notice("Saved take.mp4")
    assert max(np.diff([frame.time for frame in decode(tmp_path / "take.mp4")])) > 0.2
    with av.open(tmp_path / "take.mp4") as take:
        assert take.streams.audio
    assert PASSWORD not in f"{texts} {user.notices} {user.controller.preferences()}"


def test_iterations_follow_a_live_source_until_the_user_chooses(launch, server, clip, monkeypatch, tmp_path):
    for name, value in (("_TOO_SLOW", 0), ("_JUDGED_S", 0)):
        monkeypatch.setattr(keeping_up, name, value)
    user = launch()
    section = user.window.denoise
    open_stream(user, server)
    user.until(lambda: "auto: 1 iteration" in user.window.readout.rates.text())
    assert section.iterations.checkedAction().text() == "1" and user.controller.preferences().auto_iterations
    user.open(clip)
    assert user.result.recipe.settings == Settings()
    section.iterations.actions()[Settings().iterations - 1].trigger()
    open_stream(user, server)
    user.until(lambda: user.controller.readings().processed > 12)
    assert user.result.recipe.settings == Settings() and not section.auto_iterations.isChecked()
    user.controller.preferences().save(tmp_path / "window.json")
    assert not Preferences.load(tmp_path / "window.json").auto_iterations
    assert not Preferences(Settings(iterations=3)).auto_iterations
    section.auto_iterations.click()
    user.until(lambda: user.result.recipe.settings.iterations == 1)


def test_the_virtual_camera_outlasts_a_pause_and_a_change_of_source(user, clip, server, loopback):
    user.open(clip)
    user.commands.virtual_camera.trigger()
    user.until(lambda: "virtual camera on" in user.window.readout.rates.text() and loopback.exists())
    assert not user.status.playing and not user.status.recording
    open_stream(user, server)
    user.until(lambda: loopback.stat().st_size > 50_000)
    user.commands.virtual_camera.trigger()
    user.until(lambda: not user.status.virtual_camera)
    assert not user.notices


def test_a_blank_reaches_the_virtual_camera_whenever_it_is_drawn(user, clip, loopback, tmp_path, monkeypatch):
    sent = []
    monkeypatch.setattr(VirtualCameraSink, "_write", lambda _, frame, __: sent.append(frame.planes[0]))

    def blank(*corners):
        user.commands.tools[Tool.BLANK].trigger()
        user.drag(user.at(*corners[:2]), user.at(*corners[2:]))

    user.open(clip)
    blank(2, 2, 20, 12)
    user.commands.virtual_camera.trigger()
    user.until(lambda: sent)
    assert sent[0][30:44, 42:58].all()
    blank(40, 28, 60, 46)
    user.until(lambda: not sent[-1][30:44, 42:58].any())
    paused = len(sent)
    user.commands.play.trigger()
    user.until(lambda: len(sent) > paused + 5)
    assert not np.stack(sent)[:, 4:10, 4:18].any() and not np.stack(sent)[paused:, 30:44, 42:58].any()
    user.open(write_video(tmp_path / "small.mp4", [picture(numbered(index, (32, 24))) for index in range(9)]))
    user.until(lambda: sent[-1].shape == (24, 32) and sent[-1].all())
    assert user.status.virtual_camera and not user.notices


def test_without_a_virtual_camera_the_switch_goes_back_and_says_how_to_get_one(user, clip, loopback, monkeypatch):
    monkeypatch.setattr(v4l2, "loopback_indices", list)
    user.open(clip)
    user.commands.virtual_camera.trigger()
    assert user.notice("modprobe").is_error and not user.commands.virtual_camera.isChecked()


def painted(widget):
    image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
    pixels = np.frombuffer(image.constBits().asstring(image.sizeInBytes()), np.uint8)
    return pixels.reshape(image.height(), image.width(), 4)[..., :3]


def test_the_output_window_holds_the_denoised_picture_and_nothing_else(user, clip):
    commands, output = user.commands, user.window.output
    user.open(clip, pause_at=4)
    user.view.adjust(flipped=True, region=(4, 4, 20, 20))
    commands.output_window.trigger()
    assert np.array_equal(painted(output), to_display(user.result.denoised))
    commands.output_full_screen.trigger()
    user.until(lambda: output.size() == output.screen().size())
    assert commands.output_full_screen.isChecked() and not commands.output_window.isChecked()
    lit = painted(output).any(axis=2)
    assert abs(lit.any(axis=0).sum() / lit.any(axis=1).sum() - 64 / 48) < 0.01
    user.qtbot.keyClick(output, Qt.Key.Key_Escape)
    user.until(lambda: (output.width(), output.height()) == (64, 48) and commands.output_window.isChecked())
    output.close()
    assert not commands.output_window.isChecked()
    commands.output_window.trigger()
    assert user.window.close() and not output.isVisible()
