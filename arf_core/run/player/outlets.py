"""Where the frame on show goes besides the screen: into recordings, and to the virtual camera."""

from collections.abc import Callable
from dataclasses import replace

from arf_core.formats.geometry import blanked, upright_size, within
from arf_core.frame import Box
from arf_core.run.pipeline import Result
from arf_core.run.player.meter import Meter
from arf_core.run.writer import Output, Writer


class Outlets:
    """Owned by the worker thread. `report` takes the fields of the Status that have changed."""

    def __init__(self, report: Callable[..., None], meter: Meter) -> None:
        self.current: Result | None = None
        """The frame on show. None from a change of source, or the end of a seek, until the next one is."""
        self.writers: tuple[Writer, ...] = ()
        self.feed: Writer | None = None
        """Gets every picture that is shown, of whichever source."""
        self._report, self._meter = report, meter
        self._owed: tuple[Writer, ...] = ()  # those that have not had the current frame
        self._blanks: tuple[Box, ...] = ()

    def show(self, result: Result) -> None:
        """The feed gets it at once, and recordings with `record`."""
        self.current = result
        self._send()

    def owe(self) -> None:
        """Playback has come to another frame, which no recording has had."""
        self._owed = self.writers

    def record(self) -> None:
        """Write the frame on show, once. One that was only sought is written when playback leaves it."""
        if self.current:
            owed, self._owed = self._owed, ()
            self._meter.dropped("recorder", sum(not writer.write(self.current) for writer in owed))

    def start_recording(self, writer: Writer, with_current: bool) -> None:
        self.writers += (writer,)
        self._owed += (writer,) if with_current else ()
        self._report(recording=tuple(each.output for each in self.writers))

    def stop_recording(self, output: Output | None = None) -> None:
        """That output, or all."""
        if ending := [writer for writer in self.writers if output in (None, writer.output)]:
            self.record()
            for writer in ending:
                writer.close()
            self.writers = tuple(writer for writer in self.writers if writer not in ending)
            self._owed = tuple(writer for writer in self._owed if writer not in ending)
            self._report(recording=tuple(writer.output for writer in self.writers))

    def set_feed(self, feed: Writer | None) -> None:
        if self.feed:
            self.feed.close(whole=False)
        self.feed = feed
        self._send()
        self._report(virtual_camera=feed is not None)

    def set_blanks(self, blanks: tuple[Box, ...]) -> None:
        """For the feed. It gets the frame on show again, or a paused call would go on showing what is now hidden."""
        if blanks != self._blanks:
            self._blanks = blanks
            self._send(wait=True)

    def _send(self, wait: bool = False) -> None:
        if not (self.feed and (result := self.current)):
            return
        if self._blanks:  # drawn, perhaps, on the larger picture before this one
            boxes = within(self._blanks, upright_size(result.denoised))
            result = replace(result, denoised=blanked(result.denoised, boxes))
        self.feed.write(result, wait=wait)
