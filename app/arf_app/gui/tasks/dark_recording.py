"""Reading a dark recording for the source that is open, behind the window."""

import threading
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path

from arf_app.gui.panels.commands import Commands
from arf_app.gui.panels.denoise_section import DenoiseSection
from arf_app.gui.tasks.background import Background
from arf_app.gui.tasks.latest import Latest
from arf_core.dark import Dark
from arf_core.export.batch import open_dark
from arf_core.frame import Frame
from arf_core.run.player import Notice
from arf_core.sources import SourceOptions


class DarkRecording:
    """`use` is given each new pattern, and None when there is none any more."""

    def __init__(
        self,
        section: DenoiseSection,
        commands: Commands,
        use: Callable[[Dark | None], object],
        tell: Callable[[Notice], object],
        background: Background,
    ) -> None:
        self._section, self._removal, self._use = section, commands.drop_dark, use
        self._work = Latest(background, self._failed)
        self._tell, self._name = tell, ""
        self._removal.triggered.connect(self.remove)
        self._show("")

    def load(self, path: str, options: SourceOptions, sample: Frame) -> None:
        """One that does not fit `sample`, a frame of the source, is refused and changes nothing."""

        def work(cancel: threading.Event) -> Dark:
            with open_dark(path, options) as source:
                dark = Dark.of(takewhile(lambda _: not cancel.is_set(), source.frames()))
            dark.check_fits(sample.planes, sample.peak)
            return dark

        self._show("Reading…")
        self._work.run(work, lambda dark: self._take(Path(path).name, dark))

    def remove(self) -> None:
        self._work.cancel()
        if self._name:
            self._take("", None)
        self._show("")

    def stop(self) -> None:
        self._work.cancel()

    def _take(self, name: str, dark: Dark | None) -> None:
        self._name = name
        self._show(name)
        self._use(dark)

    def _failed(self, notice: Notice) -> None:
        self._show(self._name)
        self._tell(notice)

    def _show(self, text: str) -> None:
        self._section.show_dark(text)
        self._removal.setEnabled(bool(text))
