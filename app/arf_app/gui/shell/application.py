"""The process around the window: Qt's start, signals, unexpected errors, and a prompt exit."""

import os
import signal
import socket
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import TracebackType
from typing import cast

import cv2
from PyQt6.QtCore import (
    QEvent,
    QMessageLogContext,
    QSocketNotifier,
    QStandardPaths,
    QTimer,
    QtMsgType,
    pyqtSignal,
    qInstallMessageHandler,
)
from PyQt6.QtGui import QFileOpenEvent
from PyQt6.QtWidgets import QApplication, QMessageBox

from arf_app.gui.shell.controller import Controller
from arf_app.gui.shell.preferences import Preferences
from arf_app.gui.shell.window import TITLE
from arf_app.gui.shell.window_benchmark import WindowBenchmark, raise_errors
from arf_app.gui.widgets.controls import literal
from arf_app.gui.widgets.theme import apply_theme
from arf_app.signals import STOP_SIGNALS
from arf_core.run.player import Notice, Origin
from arf_core.settings import Settings


class Application(QApplication):
    file_opened = pyqtSignal(str)
    """macOS gives the file of "Open with" as an event, where other systems give an argument."""

    def event(self, event: QEvent | None) -> bool:
        if event and event.type() == QEvent.Type.FileOpen:
            path = cast(QFileOpenEvent, event).file()
            if path not in sys.argv:  # from a terminal, macOS repeats each argument so, even the script's own name
                self.file_opened.emit(path)
        return super().event(event)


def start_qt() -> Application:
    said: list[str] = []

    def explain_abort(kind: QtMsgType, context: QMessageLogContext, message: str | None) -> None:
        if kind == QtMsgType.QtFatalMsg or (context.category or "").startswith("qt.qpa"):  # not a remark on the locale
            said.append((message or "").partition("\n")[0])
        if kind == QtMsgType.QtFatalMsg:  # Qt's first words name the cause; its last blame the installation
            print(f"arf: the window cannot open: {said[0]}", file=sys.stderr, flush=True)
            os._exit(1)

    qInstallMessageHandler(explain_abort)
    app = Application(["arf"])
    qInstallMessageHandler(None)
    app.setApplicationName("arf-denoise")
    apply_theme(app)
    cv2.setNumThreads(1)  # the cores are the denoiser's, and OpenCV's own threads would spin on them after each paint
    return app


def run_window(source: str) -> int:
    app = start_qt()
    path = Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.AppConfigLocation), "window.json")
    controller = Controller(Preferences.load(path))
    app.file_opened.connect(controller.window.dropped)
    controller.open(Origin(source))
    controller.window.show()
    with _guarded(controller):
        app.exec()
    shutdown = controller.shut_down()
    try:
        controller.preferences().save(path)
    except OSError as error:
        print(f"arf: the window's settings were not saved: {error.strerror}", file=sys.stderr)
    for notice in shutdown.notices:
        print(f"arf: {notice.text}", file=sys.stderr, flush=True)
    errors = [notice.text for notice in shutdown.notices if notice.is_error]
    if errors and not controller.window.isVisible():  # closed by hand, so perhaps with no terminal in sight
        QMessageBox.warning(None, TITLE, literal("\n".join(errors)))
    status = int(bool(errors))
    if not shutdown.threads_ended:
        os._exit(status)  # Python's own exit would pull LLVM from under a thread that is still compiling
    return status


def measure_window(
    source: str, settings: Settings, auto_iterations: bool, seconds: float, record: Path | None
) -> dict[str, object]:
    app = start_qt()
    # The user's own are left alone. With results made beforehand, there would be no denoising to time.
    controller = Controller(Preferences(settings, not auto_iterations, muted=True, look_ahead=False))
    try:
        with _guarded(controller):
            figures = WindowBenchmark(controller).run(Origin(source), seconds, record)
    finally:
        shutdown = controller.shut_down()
    raise_errors(shutdown.notices)
    return figures | {"platform": app.platformName()}


@contextmanager
def _guarded(controller: Controller) -> Iterator[None]:
    """Ctrl-C, termination and a hang-up end the event loop, and an error in a slot is shown where PyQt would abort."""

    def show_error(_: type[BaseException], error: BaseException, __: TracebackType | None) -> None:
        traceback.print_exception(error)
        controller.window.banner.tell(Notice.of_error(error))

    sys.excepthook = show_error
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: QTimer.singleShot(0, QApplication.exit))
    # Python runs a handler only between bytecodes, and a paused window runs none: this socket makes it run some.
    reading, writing = socket.socketpair()
    with reading, writing:
        writing.setblocking(False)
        signal.set_wakeup_fd(writing.fileno())
        notifier = QSocketNotifier(reading.fileno(), QSocketNotifier.Type.Read)  # type: ignore[call-overload]
        notifier.activated.connect(lambda: reading.recv(1))
        try:
            yield
        finally:
            notifier.setEnabled(False)
            signal.set_wakeup_fd(-1)
