"""The real window off screen, with scripted answers in place of its modal dialogs."""

import os
import threading

import numpy as np
import pytest
from PyQt6.QtCore import QEvent, QPoint, QPointF, Qt
from PyQt6.QtGui import QImage
from PyQt6.QtWidgets import QApplication, QFileDialog, QLabel, QMessageBox

from arf_app import named_settings
from arf_app.gui.dialogs.export import ExportDialog
from arf_app.gui.shell.controller import Controller
from arf_app.gui.shell.preferences import Preferences
from arf_app.gui.widgets.theme import apply_theme
from arf_core.denoiser import warm_up
from arf_core.run.player import player
from made_media import write_video

os.environ["QT_QPA_PLATFORM"] = "offscreen"
if os.name == "nt":  # off screen, Qt finds no font there, and the boxes that it draws for letters widen the window
    os.environ.setdefault("QT_QPA_FONTDIR", os.environ["WINDIR"] + r"\Fonts")
PATIENCE_MS = 30_000


class User:
    """Works the window's own controls, and looks at what it paints."""

    def __init__(self, qtbot, monkeypatch, preferences):
        self.qtbot = qtbot
        self.path, self.agrees, self.questions = "", True, []
        for name in ("getOpenFileName", "getSaveFileName"):
            monkeypatch.setattr(QFileDialog, name, lambda *_, **__: (str(self.path), ""))
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(self.path))
        monkeypatch.setattr(QMessageBox, "question", self._answer)
        self.controller = Controller(preferences)
        self.window = self.controller.window
        self.commands, self.view = self.window.commands, self.window.view
        self.notices = list(self.window.banner.notices)
        self.window.banner.told.connect(self.notices.append)
        if not preferences.geometry:
            self.window.resize(1280, 720)
        self.window.show()
        self.window.activateWindow()
        self.until(lambda: self.window.isActiveWindow() and not self.status.compiling)

    @property
    def status(self):
        return self.controller.status

    @property
    def result(self):
        return self.view.picture.result

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def choose(self, action, path):
        assert action.isEnabled()
        self.path = path
        action.trigger()

    def export(self, path, preset=None, command=None, anonymous=None, **choices):
        """Through the dialog. `choices` are its boxes, each with the beginning of an entry's text."""
        self.choose(command or self.commands.export, path)
        dialog = self.dialog(ExportDialog)
        if preset:
            dialog.presets[preset].trigger()
        for name, text in choices.items():
            box = getattr(dialog, name)
            position = box.findText(text, Qt.MatchFlag.MatchStartsWith)
            assert position >= 0 and box.isEnabled()
            box.setCurrentIndex(position)
        if anonymous is not None:
            dialog.anonymous.setChecked(anonymous)
        dialog.accept()
        self.window.activateWindow()

    def dialog(self, kind):
        return next(dialog for dialog in self.window.findChildren(kind) if dialog.isVisible())

    def open(self, path, pause_at=0):
        self.choose(self.commands.open_file, path)
        self.until(lambda: self.status.origin and self.status.origin.spec == str(path) and self.view.picture)
        if pause_at is not None and self.status.playing:
            self.commands.play.trigger()
            self.until(lambda: not self.status.playing)
            self.seek(pause_at)

    def seek(self, index):
        self.renders(lambda: self.window.transport.timeline.sought.emit(index), index)

    def renders(self, action, index=None):
        """Do something, and wait for the true picture that follows."""
        old = self.view.picture
        action()
        self.until(
            lambda: (
                self.view.picture not in (None, old)
                and self.view.picture.settled
                and index in (None, self.result.noisy.index)
            )
        )
        return self.result

    def press(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        self.qtbot.keyClick(self.view, key, modifier)

    def at(self, x, y, pane=0):
        """The place in the view of a position in the picture."""
        return self.view.panes()[pane].topLeft() + QPointF(*self.view.viewport.to_pane((x, y))).toPoint()

    def drag(self, start, end, button=Qt.MouseButton.LeftButton, modifier=Qt.KeyboardModifier.NoModifier):
        self.qtbot.mousePress(self.view, button, modifier, start)
        self.qtbot.mouseMove(self.view, (start + end) / 2 + QPoint(1, 0))
        self.qtbot.mouseMove(self.view, end)
        self.qtbot.mouseRelease(self.view, button, modifier, end)

    def screen(self):
        """What the view paints, as HxWx3 RGB."""
        image = self.view.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
        pixels = np.frombuffer(image.constBits().asstring(image.sizeInBytes()), np.uint8)
        return pixels.reshape(image.height(), image.width(), 4)[..., :3]

    def sees(self, pane=0):
        """The painted colour at the middle of each of the picture's pixels."""
        width, height = self.view.viewport.picture
        columns = [self.at(x + 0.5, 0, pane).x() for x in range(width)]
        return self.screen()[np.ix_([self.at(0, y + 0.5, pane).y() for y in range(height)], columns)]

    def figures(self, name):
        """A row of the quality table, before and after. None while it is hidden."""
        cells = self.window.quality.findChildren(QLabel)
        at = [cell.text() for cell in cells].index(name)
        return None if cells[at].isHidden() else (cells[at + 1].text(), cells[at + 2].text())

    def banner_text(self):
        return self.window.banner.findChild(QLabel).text()

    def notice(self, words):
        self.until(lambda: any(words in notice.text for notice in self.notices))
        return next(notice for notice in self.notices if words in notice.text)

    def _answer(self, parent, title, question, *buttons):
        self.questions.append(question)
        return QMessageBox.StandardButton.Yes if self.agrees else QMessageBox.StandardButton.Cancel


@pytest.fixture(scope="session")
def _prepared(qapp):
    apply_theme(qapp)
    warm_up()


@pytest.fixture
def launch(_prepared, qtbot, monkeypatch, tmp_path):
    """Opens windows, and fails the test if one leaves a thread or a window behind.

    Unless a test brings preferences, nothing is denoised ahead, so that each new picture is the answer to an action.
    """
    monkeypatch.setattr(named_settings, "default_path", lambda: tmp_path / "named-settings.json")
    users = []
    monkeypatch.setattr(player, "_PATIENCE_S", PATIENCE_MS / 1000)

    def launch(preferences=None):
        users.append(User(qtbot, monkeypatch, preferences or Preferences(look_ahead=False)))
        return users[-1]

    yield launch
    for user in users:
        assert user.controller.shut_down().threads_ended
        user.window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    ours = ("arf-worker", "arf-reader", "arf-writer", "arf-background")
    assert not [thread.name for thread in threading.enumerate() if thread.name.startswith(ours)]
    assert not [widget for widget in QApplication.topLevelWidgets() if widget.isVisible()]


@pytest.fixture
def user(launch):
    return launch()


@pytest.fixture
def clip(tmp_path):
    return write_video(tmp_path / "clip.mp4", 30)
