"""The one place where the window meets the player."""

from dataclasses import dataclass, replace

from PyQt6.QtCore import QCoreApplication, QEvent, QObject, Qt, QTimer, pyqtSignal, pyqtSlot

from arf_app.gui.dialogs.benchmark import BenchmarkDialog
from arf_app.gui.dialogs.filters import FiltersDialog
from arf_app.gui.dialogs.opening import Opening
from arf_app.gui.shell.file_work import FileWork
from arf_app.gui.shell.preferences import Preferences
from arf_app.gui.shell.window import MainWindow
from arf_app.gui.tasks.adviser import Adviser
from arf_app.gui.tasks.background import Background
from arf_app.gui.tasks.dark_recording import DarkRecording
from arf_app.gui.tasks.microphone_menu import MicrophoneMenu
from arf_app.gui.tasks.quality_monitor import QualityMonitor
from arf_app.gui.tasks.settings_menu import SettingsMenu
from arf_app.gui.tasks.still_denoising import StillDenoising
from arf_app.gui.widgets.questions import confirm
from arf_core.dark import Dark
from arf_core.engines import MODEL_SUFFIX, is_for_stills
from arf_core.errors import ModelError
from arf_core.recipe import Recipe
from arf_core.run.player import Notice, Origin, Picture, Player, Readings, Status
from arf_core.run.player.advice import SPEEDS, Advice
from arf_core.run.writer import Output
from arf_core.settings import STILLS_MODEL, Settings
from arf_core.sources import SourceInfo

_TICK_MS = 500


@dataclass(frozen=True)
class Shutdown:
    notices: list[Notice]
    """What became of the recording and the export that were running."""
    threads_ended: bool


class Controller(QObject):
    _woken = pyqtSignal()

    def __init__(self, preferences: Preferences) -> None:
        super().__init__()
        self.status = Status()
        self.recipe = Recipe()
        self.auto_iterations = preferences.auto_iterations
        self._woken.connect(self._collect, Qt.ConnectionType.QueuedConnection)
        self._player = Player(self._woken.emit)
        self._background = Background()
        self.window = MainWindow(self._may_close)
        self.filters = FiltersDialog(self.window)
        self.benchmark: BenchmarkDialog | None = None
        window, background = self.window, self._background
        self._opening = Opening(window, window.commands, background, preferences.recent)
        self.work = FileWork(window, self._open_chosen, background)
        self._named = SettingsMenu(
            window, window.commands.saved_settings, lambda: self.recipe, self._use_named, window.banner.tell
        )
        self._monitor = QualityMonitor(window.view, window.quality, window.profile, window.denoise, background)
        self._still = StillDenoising(window.view, window.readout.still, background)
        self._dark = DarkRecording(window.denoise, window.commands, self._use_dark, window.banner.tell, background)
        self._microphones = MicrophoneMenu(window.commands.microphone, background)
        self._adviser = Adviser(window.banner, self._take_advice)
        self._ticker = QTimer(self)
        self._ticker.setInterval(_TICK_MS)
        self._connect()
        self.window.restore(preferences)
        self.window.show_status(self.status)
        self._player.set_loop(preferences.loop)
        if not self.configure(preferences.recipe):
            self.configure(replace(preferences.recipe, settings=replace(preferences.settings, model=Settings().model)))

    def open(self, origin: Origin) -> None:
        self.work.studies.resolve(origin, self._player.open)

    def record(self, output: Output) -> None:
        self._player.record(output)

    def configure(self, recipe: Recipe) -> bool:
        """A model that cannot be loaded is reported, and one for stills does this frame. Both change nothing."""
        settings, old = recipe.settings, self.recipe.settings
        try:
            if (settings.model, settings.iterations) != (old.model, old.iterations):
                if is_for_stills(settings):
                    self._denoise_still(settings.model)
                    return False
                if self.filters.isVisible():
                    self.filters.show_model(settings)
            self.recipe = recipe
        except ModelError as error:
            self.window.banner.tell(Notice.of_error(error))
        self._player.configure(self.recipe, self.auto_iterations)
        self.window.denoise.show_settings(self.recipe.settings, self.auto_iterations)
        self.window.finish.show_recipe(self.recipe)
        self.work.follow(self.status, self.recipe)
        self._adviser.withdraw()
        return self.recipe == recipe

    def readings(self) -> Readings:
        return self._player.meter.read()

    def preferences(self) -> Preferences:
        layout = replace(self.window.layout_preferences(), recent=self._opening.recent)
        layout = replace(layout, grain=self.recipe.grain, sharpen=self.recipe.sharpen)
        return replace(layout, settings=self.recipe.settings, iterations_chosen=not self.auto_iterations)

    def shut_down(self) -> Shutdown:
        """Make every file whole and end the threads."""
        banner = self.window.banner
        self.work.stop()
        self._still.cancel()
        self._dark.stop()
        if self.benchmark:
            self.benchmark.stop()
        self.window.output.close()
        banner.dismiss()
        notices: list[Notice] = []
        banner.told.connect(notices.append)
        threads_ended = self._player.close()
        self._background.close()
        QCoreApplication.sendPostedEvents(self, QEvent.Type.MetaCall)  # the player's last wake-up
        self._ticker.stop()
        return Shutdown(notices, threads_ended)

    def _connect(self) -> None:
        window, commands, player = self.window, self.window.commands, self._player
        for action, respond in {
            commands.play: lambda: player.pause() if self.status.playing else player.play(),
            commands.step_back: lambda: player.step(forward=False),
            commands.step_forward: lambda: player.step(forward=True),
            commands.to_start: lambda: player.seek(self.status.marks[0] or 0),
            commands.to_end: self._go_to_end,
            commands.loop: lambda: player.set_loop(commands.loop.isChecked()),
            commands.mark_in: lambda: player.mark(self.status.index, self.status.marks[1]),
            commands.mark_out: lambda: player.mark(self.status.marks[0], self.status.index),
            commands.clear_marks: lambda: player.mark(None, None),
            commands.record: lambda: player.stop_recording() if self.status.recording else self._ask_recording(False),
            commands.record_both: lambda: self._ask_recording(True),
            commands.virtual_camera: lambda: player.set_virtual_camera(commands.virtual_camera.isChecked()),
            commands.load_reference: self._ask_reference,
            commands.drop_reference: lambda: self._use_reference(None),
            commands.denoise_still: lambda: self._denoise_still(STILLS_MODEL),
            commands.load_dark: self._ask_dark,
            commands.load_model: self._ask_model,
            commands.filters: self._show_filters,
            commands.benchmark: self._show_benchmark,
        }.items():
            action.triggered.connect(respond)
        for part in (self._opening, self._monitor, self._still):
            part.failed.connect(window.banner.tell)
        window.dropped.connect(self._opening.choose)
        self._opening.chosen.connect(self._open_chosen)
        self._still.finished.connect(self._show_picture)
        self._ticker.timeout.connect(self._tick)
        window.denoise.wanted.connect(self._use_settings)
        window.denoise.iterations_wanted.connect(self._use_iterations)
        window.finish.wanted.connect(
            lambda grain, sharpen: self.configure(replace(self.recipe, grain=grain, sharpen=sharpen))
        )
        self.work.looking_ahead.prepared.connect(lambda prepared: player.offer(prepared, not self._still.holds_picture))
        window.added_noise.wanted.connect(lambda sigma: self.configure(replace(self.recipe, added_sigma=sigma)))
        window.transport.timeline.sought.connect(player.seek)
        window.transport.speed.currentIndexChanged.connect(self._set_speed)
        window.view.adjusted.connect(lambda: player.set_blanks(window.view.presentation.blanks))
        window.view.painted.connect(self._painted)
        window.gestures.hovered.connect(lambda: window.show_subject(self.status))

    @pyqtSlot()
    def _collect(self) -> None:
        update, window = self._player.collect(), self.window
        old, self.status = self.status, update.status
        if update.status.origin != old.origin and update.status.origin and update.status.source:
            self._monitor.forget()
            if old.origin is None or replace(old.origin, reference=None) != replace(
                update.status.origin, reference=None
            ):
                self._begin(update.status.origin, update.status.source)
        if update.picture:
            self._show_picture(update.picture)
        self._still.follow(self.status)
        self.work.follow(self.status, self.recipe, update.picture)
        if replace(old, index=self.status.index) != self.status:
            window.show_status(self.status)
            self._ticker.start() if self.status.playing else self._ticker.stop()
            window.readout.show_readings(self.readings(), self.status, self._auto_count())
        window.show_progress(self.status)
        if self.status.outage and not old.outage:
            window.banner.tell(Notice(f"{self.status.outage}. Connecting again…"))
        for notice in update.notices:
            window.commands.virtual_camera.setChecked(self.status.virtual_camera)  # it may have failed at once
            window.banner.tell(notice)

    def _begin(self, origin: Origin, source: SourceInfo) -> None:
        self.window.view.start_afresh()
        self.work.studies.follow(origin)
        if source.files:
            study = self.work.studies.study
            self._opening.remember(Origin(str(study.path)) if study else origin)

    def _use_named(self, recipe: Recipe) -> None:
        self.auto_iterations = self.auto_iterations and recipe.settings.iterations == Settings().iterations
        self.configure(replace(recipe, added_sigma=self.recipe.added_sigma, dark=self.recipe.dark))

    def _use_dark(self, dark: Dark | None) -> None:
        self.configure(replace(self.recipe, dark=dark))

    def _use_settings(self, settings: Settings) -> None:
        self.configure(replace(self.recipe, settings=settings))

    def _use_iterations(self, count: int | None) -> None:
        self.auto_iterations = count is None
        self._use_settings(replace(self.recipe.settings, iterations=count or Settings().iterations))

    def _auto_count(self) -> int | None:
        """The iterations in use, where the player chooses them."""
        picture = self.window.view.picture
        chooses = self.auto_iterations and self.status.live
        return picture.result.recipe.settings.iterations if chooses and picture else None

    def _show_picture(self, picture: Picture) -> None:
        self.window.view.show_picture(picture)
        self.window.output.refresh()
        self.window.display.refresh()
        self.window.denoise.show_iterations(self._auto_count() or self.recipe.settings.iterations)
        self._monitor.refresh()

    def _denoise_still(self, model: str) -> None:
        if self.window.commands.denoise_still.isEnabled():
            self._player.pause()
            self._still.ask(model)
            self._still.follow(self.status)

    def _painted(self, picture: Picture) -> None:
        if picture.since_s is not None:
            self._player.meter.shown(picture.since_s)

    def _tick(self) -> None:
        readings = self.readings()
        self.window.readout.show_readings(readings, self.status, self._auto_count())
        self.window.transport.show_written(self._player.written)
        if readings.processed_fps:
            self.window.quality.show_rates(readings.processed_fps, readings.shown_fps)
        settings = replace(self.recipe.settings, iterations=self._auto_count() or self.recipe.settings.iterations)
        excused = self.work.busy or bool(self.status.outage) or (self._auto_count() or 1) > 1
        self._adviser.tick(readings, settings, self.status, excused)

    def _take_advice(self, advice: Advice) -> None:
        if advice.settings.iterations != (self._auto_count() or self.recipe.settings.iterations):
            self.auto_iterations = False
        count = self.recipe.settings.iterations if self.auto_iterations else advice.settings.iterations
        self._use_settings(replace(advice.settings, iterations=count))
        self.window.transport.speed.setCurrentIndex(SPEEDS.index(advice.speed))

    def _set_speed(self, position: int) -> None:
        self._player.set_speed(SPEEDS[position])
        self._adviser.withdraw()

    def _go_to_end(self) -> None:
        last = self.status.marks[1]
        self._player.pause()
        self._player.seek((self.status.last_index or 0) if last is None else last)

    def _open_chosen(self, origin: Origin) -> None:
        if not self.status.recording or confirm(
            self.window, "Open", "End the recording and open this? It will be saved."
        ):
            self.window.banner.dismiss()
            self._dark.remove()  # on another sensor's pictures it would add a pattern
            self.open(origin)

    def _ask_reference(self) -> None:
        if path := self._opening.ask_file("Load a clean reference"):
            self._use_reference(path)

    def _use_reference(self, path: str | None) -> None:
        if self.status.origin:
            self.open(replace(self.status.origin, reference=path))

    def _ask_dark(self) -> None:
        path, picture = self._opening.ask_file("Load a dark recording"), self.window.view.picture
        if path and picture and self.status.origin:
            self._dark.load(path, self.status.origin.options, picture.result.noisy)

    def _ask_model(self) -> None:
        if path := self._opening.ask_file("Load a model", f"Models (*{MODEL_SUFFIX});;All files (*)"):
            self._use_settings(replace(self.recipe.settings, model=path))

    def _show_filters(self) -> None:
        self.filters.show_model(self.recipe.settings)
        self.filters.show()

    def _show_benchmark(self) -> None:
        if self.benchmark is None:
            self.benchmark = BenchmarkDialog(self.window, self._background)
            self.benchmark.starting.connect(self._player.pause)
        self.benchmark.show()

    def _ask_recording(self, side_by_side: bool) -> None:
        source, microphone = self.status.source, self._microphones.chosen
        presentation = self.window.view.presentation
        if source and (output := self.work.saving.ask_recording(source, side_by_side, microphone, presentation)):
            self.record(output)

    def _may_close(self) -> bool:
        if self.status.recording:
            return confirm(self.window, "Quit", "End the recording and quit? It will be saved.")
        return not self.work.queue.busy or confirm(self.window, "Quit", "Cancel the export and quit?")
