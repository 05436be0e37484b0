"""The writer thread, which takes results to one sink and closes it however the run ends."""

import os
import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from arf_core.errors import SettingsError
from arf_core.formats.source_info import SourceInfo
from arf_core.recipe import Recipe
from arf_core.run.pipeline import Result
from arf_core.run.presentation import Presentation
from arf_core.sinks import Saved, Sink, SinkOptions, open_sink
from arf_core.sinks.anonymous import has_burned_in_text

_QUEUED_FRAMES = 8
_BURNED_IN = "NOT yet anonymous: the file says that its pictures have text burned in, and none was blanked"


@dataclass(frozen=True)
class Output:
    """Where results are to go, and in what form."""

    target: str | os.PathLike[str]
    options: SinkOptions = field(default_factory=SinkOptions)
    side_by_side: bool = False
    presentation: Presentation = field(default_factory=Presentation)

    def __post_init__(self) -> None:
        if self.presentation.shown and os.fspath(self.target).lower().endswith(".dcm"):
            raise SettingsError("DICOM keeps the stored values and their geometry; save the picture as shown to video")


@dataclass(frozen=True)
class Written:
    """How far an output has come, and at last how it ended."""

    duration_s: float = 0.0
    size_bytes: int = 0
    dropped: int = 0
    """A live source's frames that are missing from it, for whatever cause."""
    saved: Saved | None = None
    """Once it is closed: the whole output, or what could be kept of it."""
    error: Exception | None = None


class Writer:
    """Fed by one thread. `ended` is called once, on the writer thread, when the sink is closed or has failed."""

    def __init__(
        self,
        output: Output,
        source: SourceInfo,
        recipe: Recipe,
        ended: Callable[["Writer"], object] = lambda _: None,
        *,
        queued: int = _QUEUED_FRAMES,
    ) -> None:
        self.output = output
        self.opened = threading.Event()
        """Set when the sink is open, or has been refused."""
        self._source, self._recipe, self._ended = source, recipe, ended
        self._results: queue.Queue[Result | None] = queue.Queue(queued)
        self._written, self._drained = Written(), False  # the writer thread's
        self._dropped = 0  # the feeding thread's, like the two values below
        self._last_index: int | None = None
        self._whole: bool | None = None  # None until `close`
        self._short = False
        self.thread = threading.Thread(target=self._run, name="arf-writer", daemon=True)
        self.thread.start()

    @property
    def written(self) -> Written:
        return replace(self._written, dropped=self._dropped)

    def write(self, result: Result, *, wait: bool = False) -> bool:
        """A file waits for the encoder. A live source's frame, unless told to `wait`, may be dropped: that is False."""
        if self._source.live and self._last_index is not None:
            self._dropped += result.denoised.index - self._last_index - 1
        self._last_index = result.denoised.index
        try:
            self._results.put(result, block=wait or not self._source.live)
        except queue.Full:
            self._dropped += 1
            return False
        return True

    def close(self, whole: bool = True, *, short: bool = False) -> None:
        """What is queued is still written; then the sink is finished if `whole`, and else abandoned.

        `short` says that the source broke off. The thread runs until this is called, even after a failure.
        """
        self._whole, self._short = whole, short
        self._results.put(None)

    def wait(self) -> Written:
        """After `close`."""
        self.thread.join()
        return self.written

    def _run(self) -> None:
        sink = None
        try:
            sink = self._open_sink()
            self.opened.set()
            self._write_all(sink)
            end = sink.abandon if not self._whole else sink.finish_short if self._short else sink.finish
            self._written = replace(self._written, saved=end())
        except Exception as error:
            self._written = replace(self._written, error=error)
            if sink:
                self._written = replace(self._written, saved=sink.abandon())
        finally:
            self.opened.set()
            self._ended(self)
            while self._next():  # the feeding thread must never be left waiting on a full queue
                pass

    def _open_sink(self) -> Sink:
        options, presentation = self.output.options, self.output.presentation
        source = presentation.describe_source(self._source)
        if options.anonymous and not presentation.blanks and has_burned_in_text(source):
            source = replace(source, notes=(*source.notes, _BURNED_IN))
        if presentation.subtraction:
            options = replace(options, subtraction=presentation.subtraction.describe())
        return open_sink(self.output.target, source, self._recipe, options)

    def _write_all(self, sink: Sink) -> None:
        while result := self._next():
            sink.write(self.output.presentation.frame_of(result, self.output.side_by_side))
            self._written = Written(sink.duration_s, sink.size_bytes)

    def _next(self) -> Result | None:
        result = None if self._drained else self._results.get()
        self._drained = result is None
        return result
