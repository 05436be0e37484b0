"""The main window's layout, and all that it can do without the player."""

import base64
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from PyQt6.QtCore import QEvent, Qt, pyqtSignal
from PyQt6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent, QKeySequence
from PyQt6.QtWidgets import QAbstractButton, QMainWindow, QScrollArea, QVBoxLayout, QWidget

from arf_app.gui.dialogs.help import show_about, show_shortcuts
from arf_app.gui.panels.banner import Banner
from arf_app.gui.panels.commands import Commands
from arf_app.gui.panels.denoise_section import AddedNoiseSection, DenoiseSection
from arf_app.gui.panels.display_section import DisplaySection
from arf_app.gui.panels.exports_section import ExportsSection
from arf_app.gui.panels.finish_section import FinishSection
from arf_app.gui.panels.quality_section import ProfileSection, QualitySection
from arf_app.gui.panels.readout import Readout
from arf_app.gui.panels.run_strip import RunStrip
from arf_app.gui.panels.subtraction_section import SubtractionSection
from arf_app.gui.panels.top_bar import TopBar
from arf_app.gui.panels.transport_bar import TransportBar
from arf_app.gui.shell.preferences import Preferences
from arf_app.gui.view.compare_view import FLIP_KEY, CompareView
from arf_app.gui.view.gestures import Gestures
from arf_app.gui.view.output_window import OutputWindow
from arf_app.gui.widgets.controls import row
from arf_core.run.player import Status

TITLE = "ARF Denoise"
_SCREEN_SHARE = 0.9


class MainWindow(QMainWindow):
    dropped = pyqtSignal(str)

    def __init__(self, may_close: Callable[[], bool]) -> None:
        super().__init__()
        self._may_close = may_close
        self.setWindowTitle(TITLE)
        self.setAcceptDrops(True)
        self.commands = Commands(self)
        self.view = CompareView()
        self.gestures = Gestures(self.view)
        self.output = OutputWindow(self.view)
        self.banner = Banner()
        self.denoise = DenoiseSection()
        self.quality = QualitySection()
        self.profile = ProfileSection()
        self.display = DisplaySection(self.view, self.commands)
        self.added_noise = AddedNoiseSection()
        self.finish = FinishSection()
        self.subtraction = SubtractionSection(self.commands)
        self.exports = ExportsSection()
        self.sections = (
            self.exports,
            self.denoise,
            self.finish,
            self.subtraction,
            self.display,
            self.quality,
            self.profile,
            self.added_noise,
        )
        self.runs = RunStrip()
        self.transport = TransportBar(self.commands)
        self.readout = Readout()
        self.panel = self._side_panel()
        self._top_bar = TopBar(self.commands, self.view)
        self.zoom = self._top_bar.zoom
        self._lay_out()
        self._connect()
        self.view.setFocus()

    def restore(self, preferences: Preferences) -> None:
        screen = self.screen()
        assert screen
        self.resize(screen.availableSize() * _SCREEN_SHARE)
        with suppress(ValueError):
            self.restoreGeometry(base64.b64decode(preferences.geometry))
        self.commands.full_screen.setChecked(self.isFullScreen())
        self.commands.panel.setChecked(preferences.panel)
        self.commands.loop.setChecked(preferences.loop)
        self.commands.mute.setChecked(preferences.muted)
        self.commands.look_ahead.setChecked(preferences.look_ahead)
        self.commands.loupe.setChecked(preferences.loupe)
        self.view.adjust(wants_loupe=preferences.loupe)
        for mode, action in self.commands.modes.items():
            if mode == preferences.view:
                action.trigger()
        for section in self.sections:
            section.fold.setChecked(section.key in preferences.unfolded)
        for model in preferences.models:
            self.denoise.offer_model(model)
        self._show_chrome()

    def layout_preferences(self) -> Preferences:
        return Preferences(
            models=self.denoise.own_models(),
            view=self.view.mode.value,
            panel=self.commands.panel.isChecked(),
            unfolded=tuple(section.key for section in self.sections if section.fold.isChecked()),
            loop=self.commands.loop.isChecked(),
            loupe=self.view.wants_loupe,
            muted=self.commands.mute.isChecked(),
            look_ahead=self.commands.look_ahead.isChecked(),
            geometry=base64.b64encode(self.saveGeometry().data()).decode(),
        )

    def show_status(self, status: Status) -> None:
        """All but the position, which `show_progress` follows frame by frame."""
        commands, ready = self.commands, status.source is not None and not status.compiling
        seekable, idle = ready and bool(status.last_index), not status.recording
        connected = ready and not status.reconnecting
        for enabled, actions in (
            (seekable, (commands.step_back, commands.to_start, commands.to_end, commands.loop)),
            (seekable, (commands.mark_in, commands.mark_out, commands.subtract, commands.pick_mask)),
            (status.marks != (None, None), (commands.clear_marks, commands.export_marked)),
            (ready and not status.live, (commands.step_forward, commands.slower, commands.faster)),
            (connected and status.last_index != 0 and (idle or not status.live), (commands.play,)),
            (connected and status.last_index != 0, (commands.record,)),
            (connected and status.last_index != 0 and idle, (commands.record_both,)),
            (ready and status.last_index is not None, (commands.export,)),
            (ready and status.last_index is not None and idle, (commands.load_reference,)),
            (bool(status.origin and status.origin.reference) and idle, (commands.drop_reference,)),
            (not status.compiling and idle, (commands.benchmark,)),
            (ready, (commands.virtual_camera,)),
        ):
            for action in actions:
                action.setEnabled(enabled)
        commands.virtual_camera.setChecked(status.virtual_camera)
        commands.microphone.setEnabled(status.live and idle)
        self.setWindowTitle(f"{status.source.name} — {TITLE}" if status.source else TITLE)
        self.view.adjust(message=_waiting_message(status))
        self.transport.show_status(status)
        self._top_bar.show_status(status)
        self.quality.show_moving(status.source is not None and status.last_index != 0)
        self.show_progress(status)

    def show_progress(self, status: Status) -> None:
        picture = self.view.picture
        self.commands.snapshot.setEnabled(picture is not None and picture.settled)
        self.commands.load_dark.setEnabled(picture is not None and not (status.recording or status.opening))
        self.commands.denoise_still.setEnabled(picture is not None and not status.recording)
        self.denoise.show_frame(picture.result.noisy if picture else None)
        self.transport.show_position(status, picture.result.noisy if picture else None)
        self.show_subject(status)

    def show_subject(self, status: Status) -> None:
        self.readout.show_subject(status, self.view.frames, self.gestures.pixel())

    def event(self, event: QEvent | None) -> bool:
        assert event
        if isinstance(event, QKeyEvent):
            self._on_key(event)
        elif event.type() == QEvent.Type.WindowDeactivate and self.view.flipped:  # the release will go elsewhere
            self.view.adjust(flipped=False)
        elif event.type() == QEvent.Type.WindowStateChange:
            self.commands.full_screen.setChecked(self.isFullScreen())
            self._show_chrome()
        return super().event(event)

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        if event and _local_path(event):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent | None) -> None:
        if event and (path := _local_path(event)):
            event.setDropAction(Qt.DropAction.CopyAction)  # a file manager deletes what it believes was moved
            event.accept()
            self.dropped.emit(path)

    def closeEvent(self, event: QCloseEvent | None) -> None:
        assert event
        event.setAccepted(self._may_close())
        if event.isAccepted():
            self.output.close()

    def _on_key(self, event: QKeyEvent) -> None:
        if event.type() == QEvent.Type.ShortcutOverride:
            if event.key() == Qt.Key.Key_Space and isinstance(self.focusWidget(), QAbstractButton):
                event.accept()  # whoever tabbed to a button means to press it
        elif event.key() == QKeySequence(FLIP_KEY)[0].key() and not event.isAutoRepeat():
            self.view.adjust(flipped=event.type() == QEvent.Type.KeyPress)
        elif event.key() == Qt.Key.Key_Escape and event.type() == QEvent.Type.KeyPress:
            if self.banner.isVisible():
                self.banner.dismiss()
            elif self.isFullScreen():
                self.commands.full_screen.trigger()

    def _side_panel(self) -> QScrollArea:
        content = QWidget()
        layout = QVBoxLayout(content)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        for section in self.sections:
            layout.addWidget(section)
        layout.addStretch(1)
        panel = QScrollArea()
        panel.setAccessibleName("Side panel")
        panel.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        panel.setWidget(content)
        panel.setWidgetResizable(True)
        panel.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        panel.setFixedWidth(self.fontMetrics().horizontalAdvance("Region noise 100.00 dB 100.00 dB") + 64)
        return panel

    def _lay_out(self) -> None:
        overlay = QVBoxLayout(self.view)
        overlay.setContentsMargins(12, 12, 12, 14)
        overlay.addWidget(self.banner, alignment=Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom)
        central = QWidget()
        layout = QVBoxLayout(central)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self._top_bar)
        layout.addWidget(row(self.view, self.panel, spacing=0), 1)
        layout.addWidget(self.runs)
        layout.addWidget(self.transport)
        self.setCentralWidget(central)
        self.setStatusBar(self.readout)

    def _connect(self) -> None:
        commands, view = self.commands, self.view
        for mode, action in commands.modes.items():
            action.triggered.connect(lambda _, mode=mode: view.adjust(mode=mode))
        for tool, action in commands.tools.items():
            action.triggered.connect(lambda _, tool=tool: self.gestures.choose(tool))
        commands.fit.triggered.connect(lambda: view.adjust(viewport=replace(view.viewport, chosen_zoom=None)))
        for zoom, action in commands.zooms.items():
            action.triggered.connect(lambda _, zoom=zoom: self.gestures.zoom_to(zoom))
        commands.loupe.triggered.connect(lambda on: view.adjust(wants_loupe=on))
        commands.clear_blanks.triggered.connect(lambda: view.present(replace(view.presentation, blanks=())))
        commands.zoom_in.triggered.connect(lambda: self.gestures.zoom_step(1))
        commands.zoom_out.triggered.connect(lambda: self.gestures.zoom_step(-1))
        commands.clear_region.triggered.connect(lambda: view.adjust(region=None, background=None, line=None))
        commands.panel.triggered.connect(self._show_chrome)
        commands.full_screen.triggered.connect(
            lambda: self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)
        )
        output = self.output
        commands.output_window.triggered.connect(lambda on: output.show_at_own_size() if on else output.close())
        commands.output_full_screen.triggered.connect(lambda on: output.show_full_screen() if on else output.close())
        for signal in (output.changed, commands.output_window.triggered, commands.output_full_screen.triggered):
            signal.connect(self._show_output_state)
        self.destroyed.connect(output.deleteLater)
        commands.shortcuts.triggered.connect(lambda: show_shortcuts(self, commands))
        commands.about.triggered.connect(lambda: show_about(self, TITLE))
        commands.quit.triggered.connect(self.close)

    def _show_output_state(self) -> None:
        self.commands.output_window.setChecked(self.output.isVisible() and not self.output.isFullScreen())
        self.commands.output_full_screen.setChecked(self.output.isVisible() and self.output.isFullScreen())

    def _show_chrome(self) -> None:
        windowed = not self.isFullScreen()
        for widget in (self.commands.bar, self._top_bar, self.readout):
            widget.setVisible(windowed)
        self.panel.setVisible(windowed and self.commands.panel.isChecked())
        self.commands.panel.setEnabled(windowed)


def _waiting_message(status: Status) -> str:
    if status.compiling:
        return "Preparing the denoiser for this processor…\nThe first time, that takes up to 20 seconds."
    return "Opening…" if status.opening or status.playing else "Drop a video, a DICOM run or a folder here."


def _local_path(event: QDropEvent) -> str | None:
    data = event.mimeData()
    return next((url.toLocalFile() for url in data.urls() if url.isLocalFile()), None) if data else None
