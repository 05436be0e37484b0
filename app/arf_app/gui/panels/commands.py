"""Every command of the window, with its menu, shortcut and tooltip."""

from PyQt6.QtGui import QAction, QActionGroup, QKeySequence
from PyQt6.QtWidgets import QMainWindow, QMenu, QMenuBar

from arf_app.gui.view.compare_view import FLIP_KEY, Mode
from arf_app.gui.view.gestures import Tool
from arf_app.gui.widgets.theme import icon


class Commands:
    def __init__(self, window: QMainWindow) -> None:
        self._window = window
        self.menus: list[QMenu] = []
        self.bar = QMenuBar()
        window.setMenuBar(self.bar)
        self._file_menu()
        self._view_menu()
        self._playback_menu()
        self._menu("&Tools")
        self.denoise_still = self._add(
            "&Denoise This Frame Slowly", "G", "Pause, and use DGCRF, the slow model for stills"
        )
        self._separate()
        self.subtract = self._add("&Subtract the Mask", "S", "Show only what differs from the mask", checkable=True)
        self.pick_mask = self._add(
            "&Use This Frame as the Mask", "Shift+S", "Subtract the frame on show from the others"
        )
        self.measure = self._add("M&easurements…", "Ctrl+M", "Plot the region over time, and the line's profile")
        self._separate()
        tip = "Take out hot pixels and the sensor's pattern, as a recording with no light shows them"
        self.load_dark = self._add("Load Dar&k Recording…", "", tip)
        self.drop_dark = self._add("&Remove Dark Recording", "", "Leave the sensor's pattern in")
        self._separate()
        self.saved_settings = QMenu("Saved Se&ttings", self.menus[-1])
        self.menus[-1].addMenu(self.saved_settings)
        self.load_model = self._add("Load &Model…", "Ctrl+Shift+M", "Use a model file of your own")
        self.filters = self._add("Model &Filters…", "Ctrl+Shift+F", "See the model's filters as pictures")
        self.benchmark = self._add("&Benchmark…", "Ctrl+B", "Time each model on this machine")
        self._menu("&Help")
        self.shortcuts = self._add("&Keyboard and Mouse", "F1", "List the shortcuts")
        self.about = self._add("&About", "", "Version and licence")

    def _file_menu(self) -> None:
        menu = self._menu("&File")
        self.open_file = self._add("&Open…", "Ctrl+O", "Open a video, a DICOM run or a picture", "open")
        self.open_folder = self._add("Open &Folder…", "Ctrl+Shift+O", "Open a study, or a folder of frames as one run")
        self.open_raw = self._add("Open Ra&w Frames…", "", "Open frames without a header")
        self.open_camera = self._add("Open &Camera…", "Ctrl+K", "Choose a camera and one of its modes")
        self.open_stream = self._add("Open Stre&am…", "Ctrl+U", "Play an IP camera or another live stream")
        self.open_demo = self._add("Open &Demo", "Ctrl+D", "Play a generated angiogram")
        self.recent = QMenu("Open Recen&t", menu)
        menu.addMenu(self.recent)
        self.previous_run = self._add("&Previous Run", "PgUp", "Open the study's run before this one")
        self.next_run = self._add("&Next Run", "PgDown", "Open the study's run after this one")
        menu.addSeparator()
        self.load_reference = self._add("&Load Clean Reference…", "", "Measure PSNR and SSIM against a clean file")
        self.drop_reference = self._add("Remove Reference", "", "Stop measuring against the clean file")
        menu.addSeparator()
        self.record = self._add("&Record…", "Ctrl+R", "Start or stop recording what is playing", "record")
        self.record_both = self._add("Record Side &by Side…", "Ctrl+Shift+R", "Record noisy and denoised together")
        self.microphone = QMenu("Microp&hone", menu)
        menu.addMenu(self.microphone)
        self.export = self._add("&Export…", "Ctrl+E", "Save the denoised file, in the background")
        self.export_marked = self._add("Export &Marked Range…", "Ctrl+Shift+E", "Denoise from mark to mark")
        self.snapshot = self._add("&Snapshot…", "Ctrl+S", "Save this denoised frame at full depth", "snapshot")
        self.lossless = self._add(
            "Lossless &Video", "", "Record video without loss, and offer that first for exports", checkable=True
        )
        menu.addSeparator()
        tip = "Offer the denoised picture to other programs, as a camera"
        self.virtual_camera = self._add("V&irtual Camera", "Ctrl+Shift+K", tip, checkable=True)
        menu.addSeparator()
        self.quit = self._add("&Quit", "Ctrl+Q", "Close the window")

    def _view_menu(self) -> None:
        menu = self._menu("&View")
        self.modes = {
            Mode.SIDE_BY_SIDE: self._add("&Side by Side", "1", "Noisy on the left, denoised on the right"),
            Mode.WIPE: self._add("&Wipe", "2", "One picture, split at a line that you drag"),
            Mode.FLIP: self._add("&Denoised Only", "3", f"Denoised, and noisy while you hold {FLIP_KEY}"),
            Mode.REMOVED: self._add("&Removed", "4", "What the denoiser took away, amplified"),
        }
        self._exclusive(*self.modes.values())
        menu.addSeparator()
        self.fit = self._add("F&it", "0", "Fit the picture to its pane")
        self.actual_size = self._add("Act&ual Size", "9", "One pixel of the picture to one of the screen")
        self.actual_size.setIconText("100%")
        self.zooms = {
            1.0: self.actual_size,
            2.0: self._add("&200%", "8", "Two pixels of the screen to one of the picture"),
            4.0: self._add("&400%", "7", "Four pixels of the screen to one of the picture"),
        }
        self.zoom_in = self._add("Zoom I&n", "+; =", "Magnify")
        self.zoom_out = self._add("Zoom &Out", "-", "Reduce")
        self.loupe = self._add("Lou&pe", "Z", "Magnify the spot under the cursor in a reduced picture", checkable=True)
        menu.addSeparator()
        self.tools = {
            Tool.PAN: self._add("P&an", "H", "Drag to pan", "pan"),
            Tool.WINDOW: self._add("Window and &Level", "W", "Drag across for width, down for level", "window-level"),
            Tool.REGION: self._add("Re&gion", "R", "Drag over an area to measure it", "region"),
            Tool.BACKGROUND: self._add(
                "&Background", "C", "Drag over a flat area, for the region's contrast to noise", "background"
            ),
            Tool.LINE: self._add("Line", "N", "Drag a line for its profile", "line"),
            Tool.BLANK: self._add(
                "Blan&k Out", "K", "Drag over burned-in text to hide it in all that you save or send", "blank"
            ),
        }
        self._exclusive(*self.tools.values())
        menu.addSeparator()
        self.invert = self._add("In&vert", "V", "Swap black and white", checkable=True)
        self.own_window = self._add("Reset Window and Level", "Shift+W", "Go back to the file's own values")
        self.auto_window = self._add("Auto Window and Level", "A", "Spread this frame's values from black to white")
        self.clear_region = self._add("Clear Regions and Line", "Shift+R", "Remove what is being measured")
        self.clear_blanks = self._add("Clear Blanks", "Shift+K", "Show the blanked areas again")
        menu.addSeparator()
        self.panel = self._add("Side Pan&el", "P", "Show or hide the side panel", "panel", checkable=True)
        self.full_screen = self._add("Full S&creen", "F11; F", "Give the pictures the screen", checkable=True)
        menu.addSeparator()
        tip = "The denoised picture alone, in a window that OBS can capture"
        self.output_window = self._add("Ou&tput Window", "U", tip, checkable=True)
        tip = "The denoised picture alone, over the whole of another monitor"
        self.output_full_screen = self._add("Output on Second &Monitor", "Shift+U", tip, checkable=True)

    def _playback_menu(self) -> None:
        menu = self._menu("&Playback")
        self.play = self._add("&Play or Pause", "Space", "Play or pause", "play")
        self.step_back = self._add("Step &Back", "Left", "One frame back", "step-back")
        self.step_forward = self._add("Step &Forward", "Right", "One frame forward", "step-forward")
        self.to_start = self._add("Go to &Start", "Home", "To the in mark, or the first frame")
        self.to_end = self._add("Go to &End", "End", "To the out mark, or the last frame")
        menu.addSeparator()
        self.slower = self._add("Slo&wer", "[", "Play more slowly")
        self.faster = self._add("Fas&ter", "]", "Play faster")
        self.loop = self._add("&Loop", "L", "Start again at the end", "loop", checkable=True)
        self.mute = self._add("&Mute", "M", "Silence the file's sound", "sound", checkable=True)
        self.mute.toggled.connect(lambda muted: self.mute.setIcon(icon("muted" if muted else "sound")))
        self.mute.setVisible(False)
        tip = "Show a file as it would be exported, with later frames too, as soon as that is ready"
        self.look_ahead = self._add("Look &Ahead", "", tip, checkable=True)
        menu.addSeparator()
        self.mark_in = self._add("Mark &In", "I", "Start playing and exporting at this frame", "mark-in")
        self.mark_out = self._add("Mark &Out", "O", "Stop playing and exporting after this frame", "mark-out")
        self.clear_marks = self._add("&Clear Marks", "X", "Play the whole file again")

    def _menu(self, title: str) -> QMenu:
        self.menus.append(QMenu(title, self.bar))
        self.bar.addMenu(self.menus[-1])
        return self.menus[-1]

    def _separate(self) -> None:
        self.menus[-1].addSeparator()

    def _add(self, text: str, keys: str, tip: str, icon_name: str = "", *, checkable: bool = False) -> QAction:
        action = QAction(text, self._window)
        action.setShortcuts(QKeySequence.listFromString(keys) if keys else [])
        action.setToolTip(f"{tip} ({shortcut_text(action)})" if keys else tip)
        action.setCheckable(checkable)
        if icon_name:
            action.setIcon(icon(icon_name))
            action.setIconVisibleInMenu(False)
        self.menus[-1].addAction(action)
        self._window.addAction(action)  # the shortcut must outlive the menu bar, which full screen hides
        return action

    def _exclusive(self, *actions: QAction) -> None:
        group = QActionGroup(self._window)
        for action in actions:
            action.setCheckable(True)
            group.addAction(action)
        actions[0].setChecked(True)


def shortcut_text(action: QAction) -> str:
    return action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
