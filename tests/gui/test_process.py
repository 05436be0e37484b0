"""The window as a process: its start, its end, and a system that lacks something."""

import ctypes
import json
import os
import signal
import subprocess
import sys

import pytest

from arf_app import gui
from arf_core.errors import ArfError
from made_media import decode

ARF = "import sys; from arf_app.cli import main; sys.exit(main())"
RECORDING_THE_DEFAULT_SOURCE = """
import sys
from pathlib import Path
from PyQt6.QtCore import QStandardPaths
from arf_app.cli import main
from arf_app.gui.shell.controller import Controller
from arf_core.run.writer import Output

def painted(self, picture):
    if picture.result.noisy.index >= 3 and self.status.recording:
        print(self.status.source.kind, flush=True)
    elif not hasattr(self, "asked"):
        self.asked = self.record(Output(Path("out.mp4")))

QStandardPaths.writableLocation = lambda _: "config"
Controller._painted = painted
sys.exit(main([]))
"""
COMPILING_FOR_EVER = """
import sys, threading
from PyQt6.QtCore import QStandardPaths, QTimer
from arf_app.cli import main
from arf_app.gui.shell.window import MainWindow
from arf_core.run.player import player

def spin():
    while True:
        pass

QStandardPaths.writableLocation = lambda _: "config"
player.warm_up = spin
MainWindow.showEvent = lambda self, _: QTimer.singleShot(0, self.close)
sys.exit(main([]))
"""
OPENED_WITH = """
import sys
from PyQt6.QtCore import QEvent, QStandardPaths
from PyQt6.QtWidgets import QApplication
from arf_app.cli import main
from arf_app.gui.shell.controller import Controller
from arf_app.gui.shell.window import MainWindow

class FileOpen(QEvent):  # PyQt cannot make a QFileOpenEvent
    def __init__(self, path):
        super().__init__(QEvent.Type.FileOpen)
        self.file = lambda: path

def shown(self, _):
    for path in ("clip.mp4", sys.argv[0]):
        QApplication.sendEvent(QApplication.instance(), FileOpen(path))

def painted(self, picture):
    if self.status.source and self.status.source.kind != "demo":
        print(self.status.source.name, len(self.window.banner.notices))
        QApplication.exit()

QStandardPaths.writableLocation = lambda _: "config"
MainWindow.showEvent, Controller._painted = shown, painted
sys.exit(main([]))
"""
ACTUAL_SIZE_AT_HIGH_DPI = """
from dataclasses import replace
import numpy as np
from PyQt6.QtWidgets import QApplication
from arf_app.gui.view.compare_view import CompareView
from arf_core.frame import Frame
from arf_core.run.pipeline import Result
from arf_core.run.player import Picture
from arf_core.recipe import Recipe

app, view = QApplication([]), CompareView()
frame = Frame((np.random.default_rng(0).integers(0, 256, (151, 101), np.uint8),), 255, 0, 0)
view.resize(401, 301)
view.show_picture(Picture(Result(frame, frame, (), Recipe())))
view.adjust(viewport=replace(view.viewport, chosen_zoom=1.0))
image = view.grab().toImage()
reds = image.constBits().asstring(image.sizeInBytes())[2::4]
print(image.devicePixelRatio(), {reds.count(row.tobytes()) for row in frame.planes[0][80:]})
"""


def start(code, folder, *arguments, **options):
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no signal for one process that it may catch")
def test_plain_arf_plays_the_demo_and_ctrl_c_keeps_the_recording(_prepared, tmp_path):
    with start(RECORDING_THE_DEFAULT_SOURCE, tmp_path) as process:
        assert process.stdout.readline() == "demo\n"
        process.send_signal(signal.SIGINT)
        _, messages = process.communicate(timeout=60)
    assert process.returncode == 0
    assert f"arf: Saved out.mp4 ({len(decode(tmp_path / 'out.mp4'))} frames" in messages
    assert json.loads((tmp_path / "config" / "window.json").read_text())["version"] == 1


def test_quitting_does_not_wait_for_the_compiler(tmp_path):
    with start(COMPILING_FOR_EVER, tmp_path) as process:
        process.communicate(timeout=60)
    assert process.returncode == 0


def test_a_file_that_macos_hands_over_is_opened_but_not_the_script_itself(_prepared, clip):
    with start(OPENED_WITH, clip.parent) as process:
        output, messages = process.communicate(timeout=60)
    assert output.splitlines()[:1] == ["clip.mp4 0"], messages


def test_actual_size_is_one_for_one_in_both_panes_at_high_dpi(tmp_path, monkeypatch):
    monkeypatch.setenv("QT_SCALE_FACTOR", "1.5")
    with start(ACTUAL_SIZE_AT_HIGH_DPI, tmp_path) as process:
        output, messages = process.communicate(timeout=60)
    assert output == "1.5 {2}\n", messages


def test_bench_window_plays_records_and_reports(_prepared, clip, tmp_path):
    options = ["--json", "--seconds", "2", "--iterations", "1", "--record", "out.mp4"]
    with start(ARF, tmp_path, "bench", "--window", str(clip), *options) as process:
        output, messages = process.communicate(timeout=60)
    assert process.returncode == 0, messages
    figures = json.loads(output)
    assert (figures["source_fps"], figures["size"]) == (25, "64x48") and "iterations=1" in figures["settings"]
    assert 0 < figures["shown_fps"] * 2 <= len(decode(tmp_path / "out.mp4"))


def test_a_platform_that_qt_cannot_start_is_one_plain_line(tmp_path, monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "nonsense")
    monkeypatch.setenv("LC_ALL", "C")  # Qt remarks on it first
    # On Windows, Qt tells a program that has no console in a box, and waits for a click.
    with start(ARF, tmp_path, creationflags=getattr(subprocess, "CREATE_NEW_CONSOLE", 0)) as process:
        _, messages = process.communicate(timeout=60)
    (line,) = messages.splitlines()
    assert process.returncode == 1 and line.startswith("arf: the window cannot open") and "nonsense" in line


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have all that Qt needs")
def test_a_missing_library_or_display_is_one_plain_line(monkeypatch):
    def refuse(path):
        raise OSError("libxcb-cursor.so.0: cannot open shared object file: No such file or directory")

    monkeypatch.setattr(ctypes, "CDLL", refuse)
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    with pytest.raises(ArfError, match=r"libxcb-cursor\.so\.0.*apt install libxcb-cursor0"):
        gui.run(None)
    for variable in ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(variable, raising=False)
    with pytest.raises(ArfError, match="no display"):
        gui.run(None)
